"""Today's code opens the models and work directories of every format, in a folder where they were not made."""

import json
import shutil
from pathlib import Path

import pytest

import mtpipe
from mtpipe.core.store import FORMAT
from tests.projects import contents, made

STORED = Path(__file__).parent / "stored"
RERUN = {"format-1": set()}  # the stages whose keys have changed since


@pytest.fixture(params=RERUN)
def stored(request, tmp_path):
    return shutil.copytree(STORED / request.param, tmp_path / request.param)


def translations(stored):
    return json.loads((stored / "translations.json").read_text(encoding="utf-8"))


def check(model, expected):
    for (best,), (text, score) in zip(mtpipe.Translator.load(model).nbest(expected, 1), expected.values(), strict=True):
        assert (best.text, best.score) == (text, pytest.approx(score, abs=0.01))


def test_every_format_is_stored_and_has_no_path_of_its_maker():
    assert list(RERUN) == [f"format-{number + 1}" for number in range(FORMAT)]
    for name in RERUN:
        files = contents(STORED / name)
        assert sum(map(len, files.values())) < 500_000
        assert [file for file, data in files.items() if name.encode() in data] == []


def test_the_model_translates_alone(stored):
    shutil.rmtree(stored / "work")
    check(stored / "model", translations(stored)["samt"])


def test_the_work_directory_translates_and_exports(stored, tmp_path):
    for variant, expected in translations(stored).items():
        system = f"{stored / 'work'}:{variant}"
        check(system, expected)
        for what in ("model", "grammar", "alignments", "lm", "weights"):
            mtpipe.export(system, what, tmp_path / what)
        check(tmp_path / "model", expected)
        assert " ||| " in (tmp_path / "grammar").read_text(encoding="utf-8")
        assert len((tmp_path / "alignments").read_text().splitlines()) == 12


def test_it_explains_and_compares(stored):
    for variant, expected in translations(stored).items():
        sentence, (text, _) = next(iter(expected.items()))
        found = mtpipe.explain(f"{stored / 'work'}:{variant}", sentence)
        assert found.translation.text == text and not found.note
        assert {line.source_file for rule in found.rules for line in rule.lines} == {f"{stored}/work/text/train.tr"}
    assert len(mtpipe.compare(stored / "work")) == len(translations(stored))


def test_status_looks_at_the_copy(stored):
    for stages in mtpipe.status(stored / "work").values():
        assert RERUN[stored.name] or {(found.state, found.detail) for found in stages.values()} == {("done", "")}
    (stored / "work/text/test.en").write_text("Tea.\nBread.\n")
    assert mtpipe.status(stored / "work")["samt"]["prepare"].state == "stale"


def test_a_run_reuses_every_stage(stored, client):
    assert mtpipe.clean(stored / "work") == []
    report = mtpipe.run(stored / "work/workflow.toml", cluster=client)
    assert set().union(*map(made, report["variants"].values())) == RERUN[stored.name]
    assert "Ali drank tea" in (stored / "work/latest/decode/test.txt").read_text()
