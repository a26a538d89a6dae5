"""Unknown words and glossaries, through a whole run."""

import json
import random

import pytest
import regex

import mtpipe
from mtpipe.text.tokens import Tokenizer
from mtpipe.unknown.glossary import Entry, Glossary, read_glossary
from tests.unknown.language import cyrillic, words

NAMES = words(random.Random(0), 420)
SOURCES, NOUNS = [cyrillic(word) for word in words(random.Random(1), 40)], words(random.Random(2), 40)
WORKFLOW = """\
source = "xx"
target = "en"
data = { train = [{ source = "train.xx", target = "train.en" }], monolingual = ["mono.en"] }
grammar.kind = "hiero"
"""


@pytest.fixture(scope="module")
def work(tmp_path_factory, client):
    """The verb comes last. The last 20 names are unknown, as is the last noun's plural."""
    pairs = [(cyrillic(name), name.title()) for name in NAMES[:400]] + list(zip(SOURCES, NOUNS, strict=True))
    pairs += [(f"{source}ый", f"{noun}s") for source, noun in zip(SOURCES[:-1], NOUNS, strict=False)]
    pairs += [(f"я {source} вижу .", f"we see {target} .") for source, target in pairs] + [("шум", "шум")] * 3
    texts = {"train.xx": [source for source, _ in pairs], "train.en": [target for _, target in pairs]}
    texts |= {"mono.en": [f"we see {NOUNS[-1]}s .", f"we see Mc{NAMES[-1]} ."], "workflow.toml": [WORKFLOW]}
    folder = tmp_path_factory.mktemp("unknown")
    for name, lines in texts.items():
        (folder / name).write_text("\n".join(lines), encoding="utf-8")
    mtpipe.run(folder / "workflow.toml", folder / "work", cluster=client)
    return folder / "work"


@pytest.fixture(scope="module")
def translator(work):
    return mtpipe.Translator.load(work)


def test_spells_new_names_and_reorders_around_them(translator):
    found = translator.translate([f"я {cyrillic(name)} вижу." for name in NAMES[400:]])
    assert sum(text == f"We see {name.title()}." for text, name in zip(found, NAMES[400:], strict=True)) >= 18


def test_inflects_the_translation_of_a_stem(translator):
    assert translator.translate(f"я {SOURCES[-1]}ый вижу.") == f"We see {NOUNS[-1]}s."


def test_leaves_no_source_script_but_in_addresses(translator):
    assert translator.translate("шум") == "Shum"  # which a rule copies
    for found in translator.nbest("щёлк 北京 ъ ४२ Zürich " + "ж" * 99, 20):
        assert not regex.search(r"[\p{Cyrillic}\p{Han}]", found.text + found.tree)
        assert "42" in found.text and "Zürich" in found.text
        assert found.score == pytest.approx(sum(translator.weights[k] * x for k, x in found.features.items()), abs=0.01)
    assert mtpipe.Translator(translator.model, translator.weights | {"dropped": 99}).translate("北京") == "Beijing"
    assert translator.translate("https://example.org/щёлк") == "https://example.org/щёлк"


def test_offers_can_be_switched_off(work):
    plain = mtpipe.Translator.load(work, ["decode.unknown=copy"])
    assert plain.translate("я щёлк вижу.") == "We see щёлк." and "spelling" not in plain.weights


@pytest.mark.parametrize(("target", "expected"), [("кіт", "Кіт мышь 5."), ("cat", "Cat mysh 5.")])
def test_a_tiny_corpus_romanises_only_for_another_script(client, tmp_path, target, expected):
    texts = {"train.xx": "кот .", "train.en": f"{target} .", "mono.en": target, "workflow.toml": WORKFLOW}
    for name, text in texts.items():
        (tmp_path / name).write_text(text, encoding="utf-8")
    mtpipe.run(tmp_path / "workflow.toml", tmp_path / "work", cluster=client)
    assert mtpipe.Translator.load(tmp_path / "work").translate("кот мышь ५.") == expected


def test_an_exported_model_spells_alike(work, translator, tmp_path):
    mtpipe.export(work, "model", tmp_path / "model")
    line = f"я {cyrillic(NAMES[-2])} вижу."
    assert mtpipe.Translator.load(tmp_path / "model").nbest(line, 3) == translator.nbest(line, 3)


def test_minimum_risk_reorders_the_same_list(work, translator):
    line = " ".join(f"я {cyrillic(name)} вижу ." for name in NAMES[400:404])
    cautious = mtpipe.Translator.load(work, ["decode.mbr=30", "decode.mbr_scale=0.01"])
    one, other = ([found.text for found in system.nbest(line, 30)] for system in (translator, cautious))
    assert one != other and sorted(one) == sorted(other) and cautious.translate(line) == other[0]


@pytest.mark.parametrize("term", ["iPhone", "de  Vries , jr.", '"C++" (v2)', "шум", "it 's", "|||", r"\1 [X]", "%"])
@pytest.mark.parametrize("settings", [[], ["decode.unknown=copy", "decode.pass_through=all", "decode.max_length=4"]])
def test_terms_come_out_as_given(work, term, settings):
    translator = mtpipe.Translator.load(work, settings, glossary={f"{SOURCES[0]} щёлк": term})
    found = translator.translate([f"я {SOURCES[0]} щёлк вижу.", f"{SOURCES[0].title()} щёлк"])
    assert found == [f"We see {term}.".replace(" %", "%"), term]
    assert all(term in one.text for one in translator.nbest(f"я вижу я вижу {SOURCES[0]} щёлк вижу", 5))


@pytest.mark.parametrize(
    ("language", "terms", "line", "expected"),
    [
        ("de", ["a b", "b c d", "a"], "a b c d", ["A", "B C D"]),
        ("de", ["a b", "b c"], "a b c", ["A B", "c"]),
        ("de", ["US", "rat"], "us US Rat Ratte", ["us", "US", "RAT", "Ratte"]),
        ("de", ["c++"], "(c++),", ["(", "C++", ")", ","]),
        ("tr", ["iki"], "İki", ["IKI"]),
        ("zh", ["北京大学", "北京"], "在北京大学和北京", ["在", "北京大学", "和", "北京"]),
        ("ja", ["テレビ"], "カラーテレビを", ["カラー", "テレビ", "を"]),
        ("th", ["ไทย"], "ภาษาไทยง่าย", ["ภาษา", "ไทย", "ง่าย"]),
        ("ur", ["كراچي"], "کراچی،", ["كراچي", "،"]),
    ],
)
def test_matching(language, terms, line, expected):
    tokenizer = Tokenizer(language)
    whole = Glossary([Entry(term, term.upper()) for term in terms], tokenizer)
    for glossary in (whole, whole.for_lines([line])):
        (tokens,) = glossary.apply([line], tokenizer.tokens([line]).to_pylist())
        assert [token.terms[0] if token.terms else token.text for token in tokens] == expected


def test_reads_a_glossary_as_people_save_it(tmp_path):
    (tmp_path / "terms").write_bytes("\ufeff# ours\r\n a b \t\tC  d\t\r\n\t\r\n\r\n#1\tfirst".encode())
    assert read_glossary(tmp_path / "terms") == [("a b", "C  d"), ("#1", "first")]
    (tmp_path / "terms").write_text('"a"\t"b, c"\nd\t"5"" disk"\ne\t"f"\n')
    assert read_glossary(tmp_path / "terms") == [("a", "b, c"), ("d", '5" disk'), ("e", '"f"')]


@pytest.mark.parametrize("line", ["a,b", "a\t", "a\tb\tc", "a\tb\x01"])
def test_refuses_a_bad_line(work, cli, tmp_path, line):
    (tmp_path / "terms").write_text(f"x\ty\n{line}\n")
    assert cli("translate", work, tmp_path / "terms", "--glossary", tmp_path / "terms").refused("terms, line 2")


def test_the_command_in_every_format_and_place(work, cli, client, tmp_path):
    (tmp_path / "terms").write_text("щёлк\teBay (UK)\n", encoding="utf-8")
    (tmp_path / "input").write_text("я щёлк вижу.\n" * 40, encoding="utf-8")
    command = "translate", work, tmp_path / "input", "--glossary", tmp_path / "terms"
    for where in ([], ["--workers", 2], ["--cluster", client.scheduler.address]):
        assert cli(*command, *where).out == "We see eBay (UK).\n" * 40
    (best,) = json.loads(cli(*command, "--format", "json").out.splitlines()[0])["translations"]
    assert best["text"] == "We see eBay (UK)." and "(X eBay -LRB-UK-RRB-)" in best["tree"]


@pytest.mark.parametrize("mode", ["case=smart", "case=lower", "speech=true"])
def test_in_the_latin_script_relatives_compete_with_a_copy_and_names_are_copied(tmp_path, client, mode):
    stems = words(random.Random(1), 40)
    pairs = [*zip(stems, NOUNS, strict=True), ("ana", "Ana")]
    pairs += [(f"{stem}lar", f"{noun}s") for stem, noun in pairs[:39]]
    pairs += [(f"biz {source} görürüz .", f"we see {target} .") for source, target in pairs]
    texts = {"train.xx": [source for source, _ in pairs], "train.en": [target for _, target in pairs]}
    texts |= {"mono.en": [f"we see {NOUNS[-1]}s .", "we see McQueen ."], "workflow.toml": [WORKFLOW]}
    for file, lines in texts.items():
        (tmp_path / file).write_text("\n".join(lines), encoding="utf-8")
    mtpipe.run(tmp_path / "workflow.toml", tmp_path / "work", cluster=client, overrides=[f"text.{mode}"])
    translator, plural = mtpipe.Translator.load(tmp_path / "work"), f"{stems[-1]}lar"
    found = translator.translate([f"biz {word} görürüz." for word in (plural, "qwyx", plural.title(), "mcqueen")])
    expected = {
        "case=smart": [f"{NOUNS[-1]}s", "qwyx", plural.title(), "mcqueen"],
        "case=lower": [plural, "qwyx", plural, "McQueen"],
        "speech=true": [f"{NOUNS[-1]}s", "Qwyx", f"{NOUNS[-1]}s", "McQueen"],
    }
    assert found == [f"We see {word}." for word in expected[mode]]
