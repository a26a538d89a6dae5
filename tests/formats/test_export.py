import bz2
import gzip
import lzma
import math
import shutil
from itertools import product

import kenlm
import pandas as pd
import pytest

import mtpipe
from mtpipe.grammar.formats.spelling import read_label, read_word
from tests.formats.corpus import DROPPED, INPUT, best

TOOLKITS = {"cdec": "cdec.ini", "moses": "moses.ini", "joshua": "joshua.config"}


def exported(workdir, what, path, **options):
    mtpipe.export(workdir, what, path, **options)
    return path.read_text().splitlines()


def assert_same(found, expected):
    """Of n-best lists. Translations whose scores tie may come in either order."""
    for one, other in zip(found, expected, strict=True):
        assert [t.score for t in one] == pytest.approx([t.score for t in other], abs=1e-3)
        assert one[0].text in [t.text for t in other if t.score > other[0].score - 1e-3]


@pytest.mark.parametrize("what", ["alignments", "trees"])
def test_each_input_pair_has_a_line(awkward, tmp_path, what):
    given = (awkward / what).read_text().splitlines()
    expected = ["" if number in DROPPED else line for number, line in enumerate(given)]
    assert exported(f"{awkward}/work:samt", what, tmp_path / what) == expected


def test_files_are_compressed_by_suffix(awkward, tmp_path):
    mtpipe.export(awkward / "work", "lm", tmp_path / "lm")
    assert kenlm.Model(str(tmp_path / "lm")).order == 3
    for suffix, module in {"gz": gzip, "bz2": bz2, "xz": lzma}.items():
        mtpipe.export(awkward / "work", "lm", tmp_path / f"lm.{suffix}")
        assert module.decompress((tmp_path / f"lm.{suffix}").read_bytes()) == (tmp_path / "lm").read_bytes()
    assert len(list(tmp_path.iterdir())) == 4


def test_an_open_file_is_written_to_and_not_replaced(awkward, tmp_path):
    with (tmp_path / "log").open("a") as log:
        print("earlier", file=log, flush=True)
        mtpipe.export(awkward / "work", "weights", f"/dev/fd/{log.fileno()}")
    assert (tmp_path / "log").read_text().splitlines() == [
        "earlier",
        *exported(awkward / "work", "weights", tmp_path / "w"),
    ]


def test_weights_are_those_that_translate_uses(awkward, tmp_path):
    lines = exported(awkward / "work", "weights", tmp_path / "weights")
    found = {name: float(value) for name, value in map(str.split, lines)}
    assert found == pytest.approx(mtpipe.Translator.load(awkward / "work").weights)


def test_the_grammar_is_the_rule_table_in_every_format(awkward, tmp_path):
    system = f"{awkward}/work:samt"
    table = pd.concat(mtpipe.read_rules(system))
    assert {",", "%2C", "S[dcl]\\NP", "GOAL"} <= set(table.label) and any("+," in label for label in table.label)
    cdec = [line.split("|||") for line in exported(system, "grammar", tmp_path / "cdec")]
    moses = [line.split("|||") for line in exported(system, "grammar", tmp_path / "moses", format="moses")]
    assert len({tuple(fields[:3]) for fields in cdec}) == len({tuple(f[:2] + f[3:4]) for f in moses}) == len(table)
    for rule, (lhs, source, _, features, links), fields in zip(table.to_dict("records"), cdec, moses, strict=True):
        assert read_label(lhs.strip()[1:-1]) == rule["label"] and links.strip() == rule["links"]
        values = {name: float(value) for name, value in (feature.split("=") for feature in features.split())}
        assert values.pop("Count") == rule["count"] == int(fields[4].split()[-1])
        assert all(math.isclose(value, rule[name], rel_tol=1e-6) for name, value in values.items())
        del values["word_count"]
        logs = [math.log(float(score)) for score in fields[2].split()]
        assert max(abs(log - value) for log, value in zip(logs, values.values(), strict=True)) < 1e-5
        if "[" not in source:
            words = [read_word(word, "cdec") for word in source.split()]
            assert words == [read_word(word, "moses") for word in fields[0].split()[:-1]]


def test_a_phrase_based_grammar_is_moses_two_tables(awkward, tmp_path):
    system = f"{awkward}/work:phrase"
    table = pd.concat(mtpipe.read_rules(system))
    totals = {side: table.groupby(side)["count"].sum() for side in ("source", "target")}
    files = ([line.split("|||") for line in exported(system, w, tmp_path / w)] for w in ("grammar", "reordering"))
    for pair, fields, (*sides, orientations) in zip(table.itertuples(), *files, strict=True):
        assert sides == fields[:2] and fields[3].strip() == pair.links
        assert fields[4].split() == ["0", "0", str(pair.count)]
        scores, chances = (list(map(float, field.split())) for field in (fields[2], orientations))
        assert [scores[0], scores[2]] == pytest.approx(list(map(math.exp, (pair.given_target, pair.given_source))))
        by_total = scores[0] * totals["target"][pair.target], scores[2] * totals["source"][pair.source]
        assert by_total[0] == pytest.approx(by_total[1], rel=1e-5) and by_total[0] <= pair.count + 1e-3  # discounted
        assert [sum(chances[:3]), sum(chances[3:])] == pytest.approx([1, 1], rel=1e-5)


@pytest.mark.parametrize("variant", ["samt", "phrase"])
@pytest.mark.parametrize("filtered", [False, True])
def test_a_model_of_its_own_can_be_moved(awkward, tmp_path, filtered, variant):
    system = f"{awkward}/work:{variant}"
    mtpipe.export(system, "model", tmp_path / "a", filter=awkward / "input" if filtered else None)
    assert_same(best((tmp_path / "a").rename(tmp_path / "b"), overrides={}, n=3), best(system, overrides={}, n=3))


def test_further_lms_go_with_a_model_of_its_own_and_other_exports_name_what_they_lack(
    awkward, tmp_path, client, caplog
):
    work = shutil.copytree(awkward / "work", tmp_path / "work", symlinks=True)
    changes = ["lm.classes=4", "decode.sparse=9", "decode.mbr=5"]
    mtpipe.run(awkward / "workflow.toml", work, cluster=client, until="tune", overrides=changes)
    system = f"{work}:phrase"
    mtpipe.export(system, "model", tmp_path / "own")
    assert best(tmp_path / "own", overrides={}) == best(system, overrides={})
    mtpipe.export(system, "model", tmp_path / "moses", format="moses")
    assert all(text in caplog.text for text in ("lm_class", "sparse features", "transliteration", "MBR"))
    mtpipe.export(system, "lm", tmp_path / "lm")
    assert "main language model" in caplog.text


@pytest.mark.parametrize(("toolkit", "variant"), [*product(TOOLKITS, ["hiero", "samt"]), ("moses", "phrase")])
def test_export_then_import_translates_the_same(awkward, tmp_path, toolkit, variant, monkeypatch):
    monkeypatch.setattr("mtpipe.grammar.formats.columns.BLOCK_LINES", 300)
    monkeypatch.setattr("mtpipe.grammar.formats.sorting.RULES_PER_BUCKET", 200)
    system, lines = f"{awkward}/work:{variant}", [*INPUT, "cat [unseen] so"]
    mtpipe.export(system, "model", tmp_path / "a", format=toolkit)
    config = (tmp_path / "a").rename(tmp_path / "b") / TOOLKITS[toolkit]
    wide = {"decode.pop_limit": 5000, "decode.beam": 1e9}
    assert_same(best(config, lines, wide, 3), best(system, lines, n=3))


def test_filtering_and_one_score_change_no_translation(awkward, tmp_path, caplog):
    system, few = f"{awkward}/work:samt", tmp_path / "few"
    few.write_text("\n".join(INPUT[-6:]) + "\n")
    mtpipe.export(system, "model", tmp_path / "m", format="moses", filter=few, one_score=True)
    assert all(text in caplog.text for text in ("mismatch", "labels must match", "lone gap", "decode.preset=plain"))
    rules = (tmp_path / "m" / "grammar").read_text().splitlines()
    assert len(rules) < len(exported(system, "grammar", tmp_path / "all")) / 2
    assert {len(rule.split("|||")[2].split()) for rule in rules} == {1}
    assert (tmp_path / "m" / "input.txt").read_text().startswith("&#124;&#124;&#124; &#91;X&#93; ")
    assert_same(best(tmp_path / "m" / "moses.ini", INPUT[-6:], n=3), best(system, INPUT[-6:], n=3))


def test_a_raw_text_model_keeps_its_tokeniser(project, tmp_path):
    mtpipe.export(project / "work", "model", tmp_path / "m", format="cdec")
    lines = (project / "test.tr").read_text().splitlines()[:3]
    assert_same(best(tmp_path / "m", lines, n=3), best(project / "work", lines, n=3))


def test_nothing_of_the_user_is_lost(awkward, tmp_path):
    work, folder = awkward / "work", tmp_path / "model"
    folder.mkdir()
    mtpipe.export(work, "model", folder)
    (folder / "notes.txt").write_text("mine")
    mtpipe.export(work, "model", folder, format="cdec")
    assert (folder / "notes.txt").read_text() == "mine" and not (folder / "model.json").exists()
    (folder / "moses.ini").write_text("mine")
    before = sorted(tmp_path.rglob("*"))
    for what, output, options, message in [
        ("model", folder, {"format": "moses"}, "would be lost"),
        ("model", tmp_path, {}, "not empty"),
        ("model", folder / "notes.txt", {}, "is a file"),
        ("lm", folder, {}, "is a folder"),
        ("lm", folder / "notes.txt" / "lm", {}, "cannot be written"),
        ("alignments", awkward / "alignments", {}, "one of the inputs"),
        ("lm", work / "run.json", {}, "belongs to the work directory"),
        ("reordering", tmp_path / "r", {}, "Only a phrase-based"),
        ("lm", "memory://bucket/lm", {}, "local path"),
        ("trees", tmp_path / "t", {"format": "cdec"}, "does not apply"),
        ("grammar", tmp_path / "g", {"filter": tmp_path / "absent"}, "does not exist"),
    ]:
        with pytest.raises(mtpipe.InputError, match=message):
            mtpipe.export(work, what, output, **options)
    assert sorted(tmp_path.rglob("*")) == before and (folder / "moses.ini").read_text() == "mine"


def test_each_export_needs_only_its_own_stage(awkward, tmp_path, cli):
    work = shutil.copytree(awkward / "work", tmp_path / "work", symlinks=True)
    shutil.rmtree(work / "artifacts" / "pack")
    shutil.rmtree(work / "artifacts" / "tune")
    for what in ("alignments", "trees", "lm", "grammar"):
        assert cli("export", work, what, "-o", tmp_path / what).status == 0
    outcome = cli("export", work, "model", "--format", "cdec", "-o", tmp_path / "model")
    assert outcome.status == 2 and "--until tune" in outcome.err and not (tmp_path / "model").exists()
