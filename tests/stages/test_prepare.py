import gzip
import logging
import random
import tomllib
import unicodedata
from collections import Counter

import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from mtpipe.core.errors import InputError
from mtpipe.core.files import read_json, shards_in
from mtpipe.core.settings.base import InputPath
from mtpipe.core.settings.workflow import Settings
from mtpipe.stages import prepare_ids
from mtpipe.syntax.trees import Trees
from mtpipe.text.holdout import hold_out
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT, Pairs, read_links
from mtpipe.text.pipeline import TextPipeline
from mtpipe.text.vocabulary import decode, read_words
from tests.stage_runner import run_stage
from tests.workflow.test_inputs import SAME

PARTS = ("pairs", "vocab", "links", "trees", "text")
FILES = ("source", "target", "alignments", "trees", "supertags", "entities")


@pytest.fixture
def write(tmp_path):
    def write(name, lines):
        path = tmp_path / name
        path.write_bytes(lines if isinstance(lines, bytes) else "".join(f"{line}\n" for line in lines).encode())
        return str(path)

    return write


@pytest.fixture
def prepare(tmp_path, write):
    """Runs the stage on corpora that are given as the lines of their files."""

    def prepare(*corpora, language="fr", case="smart", speech=False, **data):
        train = [
            {key: write(f"{key}{number}", value) if key in FILES else value for key, value in corpus.items()}
            for number, corpus in enumerate(corpora)
        ]
        settings = {"source": language, "target": "en", "data": {"train": train, **data}}
        settings["text"] = {"case": case, "speech": speech}
        return run_stage("prepare", Settings.model_validate(settings), tmp_path)

    return prepare


@pytest.fixture
def sample(shared, tmp_path):
    def sample(name):
        folder = shared / "inputs" / name
        workflow = tomllib.loads((folder / "workflow.toml").read_text())
        return run_stage("prepare", Settings.model_validate(workflow, context={"root": str(folder)}), tmp_path)

    return sample


def digests(artifact, parts=PARTS):
    return [artifact.digest(part) for part in parts]


def sentences(artifact, side):
    words = read_words(artifact.path / "vocab" / f"{side}.parquet")
    shards = [getattr(Pairs.read(path), side) for path in shards_in(artifact.path / "pairs")]
    return [" ".join(row) for shard in shards for row in decode(shard, words).to_pylist()]


def links(artifact):
    rows = [row for path in shards_in(artifact.path / "links") for row in read_links(path).to_lists()]
    return [" ".join(f"{link >> LINK_SHIFT}-{link & LINK_MASK}" for link in row) for row in rows]


def places(artifact, reason):
    return [place.rpartition("/")[2] for place in artifact.summary["examples"][reason]]


@pytest.mark.parametrize("name", SAME)
def test_samples_that_are_the_same_as_the_clean_one(sample, name):
    clean, other = sample("clean"), sample(name)
    assert digests(other) == digests(clean)
    assert other.summary == clean.summary
    assert clean.summary["pairs_kept"] == 36


@pytest.mark.parametrize(
    ("name", "reason", "place"),
    [
        ("empty-side", "empty", "train.en:5"),
        ("failed-parse", "failed_trees", "train.trees:3"),
        ("one-link-out-of-range", "bad_links", "train.align:7"),
    ],
)
def test_samples_that_are_counted(sample, caplog, name, reason, place):
    with caplog.at_level(logging.INFO):
        artifact = sample(name)
    assert (artifact.summary | artifact.summary["dropped"])[reason] == 1
    assert list(artifact.summary["examples"]) == [reason] and places(artifact, reason) == [place]
    assert place in caplog.text


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("latin-1", r"train\.fr, line 2: .*data\.encoding"),
        ("links-from-one", r"train\.align, line 1: the links seem to count from 1\. Set links_from = 1"),
        ("unequal-lengths", "36 and 35 lines"),
    ],
)
def test_samples_that_are_refused(sample, name, message):
    with pytest.raises(InputError, match=message):
        sample(name)


def test_reserved_tokens_are_words(sample):
    artifact, line = sample("reserved-tokens"), "[X] ||| <s> ( &amp;"
    assert line in sentences(artifact, "source") and line in sentences(artifact, "target")
    assert artifact.summary["failed_trees"] == 0
    pipeline = TextPipeline.load(artifact.path / "text")
    assert pipeline.output(pipeline.source_tokens([line]).to_pylist()) == [line]


@pytest.mark.parametrize("tokenized", [False, True])
def test_urdu_in_other_forms_is_the_same(prepare, tokenized):
    clean = "یہ کتاب آئی ہے ۔"
    forms = [
        clean.replace("ی", "ي").replace("ک", "ك"),
        clean.replace("کتاب", "ﮐﺘﺎﺏ"),
        unicodedata.normalize("NFD", clean),
        f"\u200f {clean.replace(' ', chr(0x200E) + chr(0))}\u202c",
        clean.replace(" ", "\r", 1).replace(" ", "\x0b", 1).replace(" ", "\x0c", 1),
    ]
    artifact = prepare({"source": forms, "target": ["a book"] * 5}, language="ur", tokenized=tokenized)
    assert sentences(artifact, "source") == [clean] * 5


CASED = {
    "source": ["Le chat voit Paris.", "Paris voit le chat. Le chat dort.", "Jean dort.", "Chien", "chien"],
    "target": ["The cat sees Paris.", '"Paris" sees the cat. The cat sleeps.', "John doesn't.", "Dog", "dog"],
}


@pytest.mark.parametrize(
    ("options", "second", "output"),
    [
        ({}, '" Paris " sees the cat . the cat sleeps .', "The cat sees Paris."),
        ({"case": "lower"}, '" paris " sees the cat . the cat sleeps .', "The cat sees Paris."),
        ({"case": "true"}, '" Paris " sees the cat . The cat sleeps .', "The cat sees Paris."),
        ({"tokenized": True}, CASED["target"][1], "The cat sees Paris."),
    ],
)
def test_the_pipeline_treats_text_as_training_did(prepare, options, second, output):
    artifact = prepare(CASED, **options)
    pipeline = TextPipeline.load(artifact.path / "text")
    assert sentences(artifact, "target")[1] == second
    for side, tokens in (("source", pipeline.source_tokens), ("target", pipeline.target_tokens)):
        assert [" ".join(row) for row in tokens(CASED[side]).to_pylist()] == sentences(artifact, side)
        assert tokens([]).to_pylist() == [] and tokens([""]).to_pylist() == [[]]
    assert pipeline.output([sentences(artifact, "target")[0].split(), []]) == [output, ""]


def test_a_word_seen_only_first_keeps_its_case_unless_it_is_also_seen_in_lower(prepare):
    assert sentences(prepare(CASED), "target")[2:] == ["John doesn 't .", "dog", "dog"]


def test_shards_of_any_size_hold_the_same_pairs(prepare, write, monkeypatch):
    monkeypatch.setattr(prepare_ids, "_ROWS_BETWEEN_SUMS", 5)
    rng = random.Random(1)
    source, target = ([" ".join(rng.choices("abcdefg", k=rng.randint(0, 7))) for _ in range(5000)] for _ in range(2))
    source[-1] = target[-1] = source[99] = target[99] = "a"
    corpora = [{"source": source[:100], "target": target[:100]}, {"source": source[100:], "target": target[100:]}]
    sizes = [sorted((len(a.split()), len(b.split()))) for a, b in zip(source, target, strict=True)]
    kept = [line for line, (short, long) in enumerate(sizes) if short and long <= min(6, 3 * short)]
    for shard_words, count in ((3000, 13), (100_000, 2)):
        artifact = prepare(*corpora, shard_words=shard_words, max_length=6, max_ratio=3)
        shards = [Pairs.read(path) for path in shards_in(artifact.path / "pairs")]
        assert len(shards) == count
        assert [line for shard in shards for line in shard.line] == kept
        assert [set(shard.corpus) for shard in shards] == [{0}] + [{1}] * (count - 1)
        assert sentences(artifact, "source") == [source[line] for line in kept]
        vocabulary = pq.read_table(artifact.path / "vocab/target.parquet").to_pydict()
        words = Counter(word for line in kept for word in target[line].split())
        assert list(zip(*vocabulary.values(), strict=True)) == sorted(
            words.items(), key=lambda item: (-item[1], item[0])
        )
        assert artifact.summary["target_words"] == words.total()
        assert artifact.summary["dropped"] == {
            "empty": sum(not short for short, _ in sizes),
            "too_long": sum(short > 0 and long > 6 for short, long in sizes),
            "ratio": sum(0 < 3 * short < long <= 6 for short, long in sizes),
        }
    listed = read_json(artifact.path / "corpora/corpora.json")
    assert [(corpus["first_line"], corpus["lines"]) for corpus in listed] == [(0, 100), (100, 4900)]


def test_links_and_trees_go_with_a_dropped_pair_and_no_shard_is_empty(prepare):
    corpus = {
        "source": ["a b c d", "a, b", "", "A \u200f b"],
        "target": ["x", "x, y", "y", "x"],
        "alignments": ["3-0", "1-1 0-0 1-1", "", "2-0"],
        "trees": ["(A x)", "(S (B x,) (B y))", "", "(C X)"],
    }
    artifact = prepare({"source": ["a,b"], "target": ["x"]}, corpus, max_length=3, shard_words=1)
    assert sentences(artifact, "source") == ["a , b", "a, b", "a \u200f b"]
    assert links(artifact) == ["0-0 1-1", "2-0"]
    assert [path.stem for path in shards_in(artifact.path / "trees")] == ["00001", "00002"]
    assert [Trees.read(path).labels[-1] for path in shards_in(artifact.path / "trees")] == ["B", "C"]
    assert artifact.summary["dropped"] == {"empty": 1, "too_long": 1}
    assert artifact.summary["failed_trees"] == artifact.summary["bad_links"] == 0


def test_other_files_leave_the_training_data_alone(prepare, write):
    corpus = {"source": ["Le chat", "un chat"], "target": ["The cat", "a cat"], "alignments": ["0-0", "1-1"]}
    trees = ["(NP (D The) (N cat))", "(NP (D a) (N cat))"]
    plain = prepare(corpus | {"trees": trees})
    dev = {"source": write("dev", ["neuf", "LE  chat", ""]), "references": [write("ref", ["", "A", "", ""])]}
    mono = [write("mono.gz", gzip.compress(b"A dog sees the cat.\n\n")), write("blank", ["\u200f"])]
    full = prepare(corpus | {"trees": trees}, dev=dev, test=dev, monolingual=mono)
    assert digests(full) == digests(plain)
    assert digests(prepare(corpus | {"trees": [trees[0], ""]}), PARTS[:3]) == digests(plain, PARTS[:3])

    assert pq.read_table(full.path / "test/set.parquet").to_pydict() == {
        "source": ["neuf", "LE  chat"],
        "references": [[""], ["A"]],
    }
    assert full.summary["dev_in_train"] == full.summary["test_in_train"] == 1
    assert places(full, "dev_in_train") == ["dev:2"]
    words = [
        word
        for name in ("vocab/target", "mono/vocab")
        for word in read_words(full.path / f"{name}.parquet").to_pylist()
    ]
    [shard] = shards_in(full.path / "mono")
    assert [[words[i] for i in row] for row in pq.read_table(shard)["target"].to_pylist()] == [
        ["a", "dog", "sees", "the", "cat", "."]
    ]
    assert len(set(words)) == len(words) and len(read_words(plain.path / "mono/vocab.parquet")) == 0


UNEVEN = {"source": ["a b c"] * 60, "target": ["x y"] * 60}


@pytest.mark.parametrize(
    ("line", "setting", "message"),
    [
        ("1-1 3-2", {"links_from": 1}, "count from 1. Set links_from = 1"),
        ("0-0 1-2", {"links_swapped": True}, "swapped. Set links_swapped = true"),
        ("1-1 2-3", {"links_from": 1, "links_swapped": True}, "links_from = 1 and links_swapped = true"),
    ],
)
def test_other_conventions_are_refused_until_set(prepare, line, setting, message):
    with pytest.raises(InputError, match=message):
        prepare(UNEVEN | {"alignments": [line] * 60})
    assert links(prepare(UNEVEN | {"alignments": [line] * 60} | setting)) == ["0-0 2-1"] * 60
    with pytest.raises(InputError, match="the links seem to"):
        prepare(UNEVEN | {"alignments": ["0-0 2-1"] * 60} | setting)


def test_a_few_bad_links_and_unlinked_pairs_are_counted(prepare):
    artifact = prepare(UNEVEN | {"alignments": ["0-0 1-2 0-70000", *["0-0"] * 58, ""]})
    assert (artifact.summary["bad_links"], artifact.summary["unlinked"]) == (2, 1)
    assert links(artifact)[0] == "0-0" and places(artifact, "unlinked") == ["alignments0:60"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"alignments": ["1-1"] * 60}, "count from 1"),
        ({"alignments": ["0-0 9-9"] * 60}, "60 of 60 pairs have links out of range"),
        ({"alignments": ["0-0"] * 59 + ["0-0 1:1"]}, "alignments0, line 60: '1:1' is not a link"),
        ({"alignments": [""] * 60}, "alignments0 has no link at all"),
        ({"alignments": ["0-0"] * 59}, "alignments0 have 60 and 59 lines"),
        ({"trees": ["(S (A x) (A y))"] * 61}, "trees0 have 60 and 61 lines"),
        ({"trees": ["(S (A x) (A y))"] * 29 + ["(S (A x) (A z))"] * 31}, "trees0, line 30: the trees of 31 of 60"),
        ({"trees": ["(A " * 100_000 + "x" + ")" * 100_000] * 2}, "trees0, line 1: .* deep"),
        ({"supertags": ["x|N|N"] * 60}, "the supertags of 60 of 60"),
        ({"target": [""] * 60}, "no pair to train on .*empty side: 60"),
        ({"source": [], "target": []}, "no pair to train on"),
    ],
)
def test_files_that_do_not_go_together_are_refused(prepare, change, message):
    with pytest.raises(InputError, match=message):
        prepare(UNEVEN | change)


def test_bad_dev_sets_are_refused(prepare, write):
    with pytest.raises(InputError, match="ref have 2 and 1 lines"):
        prepare(UNEVEN, dev={"source": write("dev", "ab"), "references": [write("ref", "a")]})
    with pytest.raises(InputError, match="dev has no sentences"):
        prepare(UNEVEN, dev={"source": write("dev", []), "references": [write("ref", [])]})


def test_leaves_may_differ_in_case_normal_form_and_escapes(prepare):
    target = ['Café " 1/2', "-LRB- (", "a b", "a b", "a b"]
    trees = [
        "(S (N cafe\u0301) (Q ``) (C 1\\/2))",
        "(S (L -LRB-) (L -LRB-))",
        "(S\n (N a)\n (N b))",
        "(S (N a) (N c))",
        "(())",
    ]
    tags = ["café|N|N ''|Q|Q 1/2|C|N", "(|L|L -LRB-|L|L", "a|N|N/N b|N|N", "a|N|N", ""]
    artifact = prepare({"source": ["x"] * 5, "target": target, "trees": trees, "supertags": tags})
    assert places(artifact, "failed_trees") == ["trees0:6", "trees0:7"]
    assert Trees.read(artifact.path / "trees/00000.parquet").nodes.offsets.tolist() == [0, 5, 9, 13, 13, 13]
    assert artifact.summary["failed_supertags"] == 2
    assert pq.read_table(artifact.path / "supertags/00000.parquet")["supertags"].to_pylist()[2:] == [
        ["N/N", "N"],
        [],
        [],
    ]


def test_the_encoding_is_a_setting(prepare):
    corpus = {"source": "été\n".encode("utf-16"), "target": "summer\n".encode("utf-16")}
    assert sentences(prepare(corpus, encoding="utf-16"), "source") == ["été"]
    with pytest.raises(ValidationError, match="not an encoding"):
        prepare(corpus, encoding="gzip")


def test_held_out_lines_are_neither_read_nor_dropped(prepare, write, tmp_path):
    lines = [f"word {number}" for number in range(200)]
    sets = hold_out(write("all.fr", lines), write("all.en", [*lines[:-1], ""]), tmp_path / "sets")
    corpus = {side: sets[f"train.{side}"].read_bytes() for side in ("source", "target")}
    artifact = prepare(corpus, dev={"source": str(sets["dev.source"]), "references": [str(sets["dev.target"])]})
    assert (artifact.summary["pairs_read"], artifact.summary["dev_in_train"]) == (180, 0)
    assert places(artifact, "empty") == ["target0:200"]


@pytest.mark.parametrize(
    "entities",
    [
        ["Ali B-PER", "left O", "", "", "dropped B-X", "", "other O", "words O", "three O", "", "Rome B-LOC"],
        ["B-PER O", "", "B-X", "O O O", "B-LOC"],
        ["Ali/B-PER left/O", "", "dropped/B-X", "other/O words/O", "Rome/B-LOC"],
    ],
)
def test_entity_tags_follow_their_lines(prepare, entities):
    corpus = {"source": ["a", "b", "", "d", "e"], "target": ["Ali left", "", "dropped", "we go", "Rome"]}
    artifact = prepare(corpus | {"entities": entities})
    tags = pq.read_table(shards_in(artifact.path / "entities")[0])["entities"].to_pylist()
    assert tags == [["B-PER", "O"], [], ["B-LOC"]]
    assert artifact.summary["failed_entities"] == 1
    with pytest.raises(InputError, match="have 5 and 1 lines"):
        prepare(corpus | {"entities": ["B-PER O"]})


def test_speech_mode_moves_marks_with_their_links_trees_and_tags(prepare, write):
    corpus = {
        "source": ["Oui , Jean . Qui dort ?", "..."],
        "target": ["yes John . who sleeps ?", "well"],
        "alignments": ["0-0 2-1 3-2 4-3 5-4 6-5", "0-0"],
        "trees": ["( (S (UH yes) (NNP John) (. .)) (SQ (WP who) (VBZ sleeps) (. ?)))", "(UH well)"],
        "entities": ["O B-PER O O O O", "O"],
    }
    artifact = prepare(corpus, speech=True, monolingual=[write("mono", ["who sleeps?"])])
    assert sentences(artifact, "source") == ["oui jean qui dort"]
    assert sentences(artifact, "target") == [". yes John ? who sleeps"]
    assert links(artifact) == ["0-1 1-2 2-4 3-5"]
    (trees,), (tags,), (mono,) = (shards_in(artifact.path / part) for part in ("trees", "entities", "mono"))
    assert Trees.read(trees).to_arrow()["label"].to_pylist() == [
        ["ROOT", "S", ".", "UH", "NNP", "SQ", ".", "WP", "VBZ"]
    ]
    assert [tag != "O" for tag in pq.read_table(tags)[0][0].as_py()] == [False, False, True, False, False, False]
    words = read_words(artifact.path / "vocab" / "target.parquet")
    assert words.take(pq.read_table(mono)["target"][0].values).to_pylist() == ["?", "who", "sleeps"]


def test_a_dev_set_may_be_lattices(prepare, write):
    lattices, references = ["((('le',-2,1),('un',-0.1,1),),(('chat',0,1),),)", "()"], [write("ref", ["a cat", "um"])]
    artifact = prepare(CASED, dev={"source": write("dev.plf", lattices), "references": references})
    table = pq.read_table(artifact.path / "dev" / "set.parquet")
    assert table["source"].to_pylist() == ["un chat", ""] and table["lattice"].to_pylist() == lattices
    with pytest.raises(InputError, match=r"dev\.plf, line 2"):
        prepare(CASED, dev={"source": write("dev.plf", ["()", "((('a',0,2),),)"]), "references": references})


def test_columns_of_one_file_under_an_odd_name_are_the_same_as_separate_files(prepare, write, tmp_path):
    path = write('it\'s a "$HOME" #1.tsv', map("\t".join, zip(*CASED.values(), strict=True)))
    data = {"train": [{"source": f"{path}#1", "target": f"{path}#2"}]}
    settings = Settings.model_validate({"source": "fr", "target": "en", "data": data})
    assert isinstance(settings.data.train[0].source, InputPath)  # so that its content is part of the stage's key
    assert digests(run_stage("prepare", settings, tmp_path)) == digests(prepare(CASED))


def test_speech_mode_parses_sentences_as_they_were_written(write, tmp_path):
    corpus = {"source": write("source", ["qui dort"]), "target": write("target", ["who sleeps?"])}
    document = {"source": "fr", "target": "en", "data": {"train": [corpus]}, "text": {"speech": True}}
    settings = Settings.model_validate(document)
    prepared = run_stage("prepare", settings, tmp_path).path
    (shard,) = shards_in(run_stage("parse", settings, tmp_path, prepare=prepared).path)
    labels = Trees.read(shard).to_arrow()["label"][0].as_py()
    assert labels[2] == "." and "WP" in labels[3:]
