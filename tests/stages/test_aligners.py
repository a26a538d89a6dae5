import random
import sys

import pytest
from pydantic import ValidationError

from mtpipe.core.errors import InputError
from mtpipe.core.files import shard_name, shards_in
from mtpipe.core.ragged import Ragged
from mtpipe.stages import align
from mtpipe.syntax.penn import read_trees
from mtpipe.text.pairs import LINK_SHIFT, read_links, write_links
from tests.prepared import settings_with, write_prepared
from tests.stage_runner import run_stage

PAIRS, SHARD_PAIRS = 300, 100


def clause(rng, depth):
    """A head and the phrases after it: its tree, and the places of its words when heads come last."""
    children = [clause(rng, depth - 1) for _ in range(rng.randint(0, 2) if depth else 0)]
    head = f"t{rng.randrange(12)}"
    words, order = [head], []
    for _, own, places in children:
        words, order = words + own, order + [len(words) + place for place in places]
    return f"(P (H {head}) {' '.join(child[0] for child in children)})", words, [*order, 0]


@pytest.fixture
def corpus(tmp_path):
    rng = random.Random(1)
    trees, targets, orders = zip(*(clause(rng, 3) for _ in range(PAIRS)), strict=True)
    sources = [[words[j].replace("t", "s") for j in order] for words, order in zip(targets, orders, strict=True)]
    write_prepared(tmp_path / "prepare", sources, targets, shard_pairs=SHARD_PAIRS)
    write_trees(tmp_path, [f"(ROOT {tree})" for tree in trees])
    return tmp_path, [[i << LINK_SHIFT | j for i, j in enumerate(order)] for order in orders]


def write_trees(folder, texts):
    for index, start in enumerate(range(0, PAIRS, SHARD_PAIRS)):
        read_trees(texts[start : start + SHARD_PAIRS])[0].write(folder / "parse" / shard_name(index))


def run(folder, **settings):
    return run_stage("align", settings_with(align=settings), folder, prepare=folder / "prepare", parse=folder / "parse")


def rows_of(folder):
    return [row for shard in shards_in(folder) for row in read_links(shard).to_lists()]


def program(code, **more):
    return {"command": [sys.executable, "-Sc", f"import sys\n{code}"], **more}


def writing(links):
    return program(f"for line in sys.stdin: print({links!r})")


def test_trees_give_the_links_that_an_hmm_misses(corpus, monkeypatch):
    folder, truth = corpus
    monkeypatch.setattr(align, "CELLS_PER_BATCH", 3000)
    assert rows_of(run(folder, members=["tree"]).path) == truth != rows_of(run(folder, members=["hmm"]).path)


def test_without_trees_the_tree_aligner_is_the_hmm(corpus):
    write_trees(corpus[0], [""] * PAIRS)
    assert rows_of(run(corpus[0], members=["tree"]).path) == rows_of(run(corpus[0], members=["hmm"]).path)


def test_pooled_members_keep_their_own_links_and_the_given_ones(corpus):
    folder, names = corpus[0], ["hmm-2", "hmm-0", "tree"]
    write_links(folder / "prepare/links" / shard_name(1), Ragged.from_lists([[0]] * SHARD_PAIRS))
    pooled, voted = (run(folder, members=names, combine=how).path for how in ("pool", "vote"))
    alone = [rows_of(run(folder, **s).path) for s in ({"stem_length": 2}, {"stem_length": 0}, {"members": ["tree"]})]
    assert [rows_of(pooled / "members" / name) for name in names] == alone
    assert alone[0] != alone[1] != alone[2]
    assert rows_of(pooled) == rows_of(voted)
    assert not (voted / "members").exists()


@pytest.mark.parametrize(("threshold", "expected"), [(0.3, [0, 1, 2]), (0.35, [0, 1]), (0.9, [0])])
def test_a_link_needs_its_share_of_the_votes(tmp_path, threshold, expected):
    write_prepared(tmp_path / "prepare", [["a"]] * 4, [["x", "y", "z"]] * 4, shard_pairs=2)
    external = {"a": writing("0-0"), "b": writing("0-1 0-0"), "c": writing("0-0 0-1 0-2")}
    artifact = run(tmp_path, members=list(external), external=external, threshold=threshold, external_words=8)
    assert rows_of(artifact.path) == [expected] * 4


def test_a_command_reads_pairs_in_which_bars_are_words(tmp_path):
    write_prepared(tmp_path / "prepare", [["|||", "a"], ["b"]], [["x"], ["y", "|||", "z"]])
    last_words = program("for l in sys.stdin: print('%d-%d' % tuple(len(s.split()) - 1 for s in l.split('|||')))")
    assert rows_of(run(tmp_path, members=["last"], external={"last": last_words}).path) == [[1 << LINK_SHIFT], [2]]


@pytest.mark.parametrize(
    ("aligner", "message"),
    [
        (program("sys.exit('no memory')"), "status 1, and said 'no memory'"),
        (program("print('0-0')"), "wrote 1 lines for 2 pairs"),
        (program("import time; time.sleep(60)", timeout=0.2), "align.external.mine.timeout"),
        (writing("1-1"), r"beyond the words of 'a \|\|\| x'"),
        (writing("0:0"), "line 1: '0:0' is not a link"),
        (writing(""), "no link at all"),
        ({"command": ["no-such-aligner"]}, "align.external.mine.command cannot start"),
    ],
)
def test_a_command_that_fails_is_named(tmp_path, aligner, message):
    write_prepared(tmp_path / "prepare", [["a"], ["b"]], [["x"], ["y"]])
    with pytest.raises(InputError, match=message):
        run(tmp_path, members=["mine"], external={"mine": aligner})


def test_eflomal_links_words_that_translate_each_other(tmp_path):
    pytest.importorskip("eflomal")
    rng = random.Random(1)
    sentences = [rng.sample(range(10), 3) for _ in range(60)]
    sources, targets = [[f"s{n}" for n in s] for s in sentences], [[f"t{n}" for n in s[1:] + s[:1]] for s in sentences]
    write_prepared(tmp_path / "prepare", sources, targets, shard_pairs=30)
    found = rows_of(run(tmp_path, members=["eflomal"]).path)
    assert found.count([2, 1 << LINK_SHIFT, 2 << LINK_SHIFT | 1]) > 30  # it samples, and has no seed


@pytest.mark.parametrize(
    "settings", [{"members": []}, {"members": ["giza"]}, {"members": ["hmm"] * 2}, {"external": {"../a": writing("")}}]
)
def test_bad_members_are_refused(settings):
    with pytest.raises(ValidationError):
        settings_with(align=settings)
