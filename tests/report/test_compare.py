import json
import re
import statistics

import pytest

import mtpipe
from tests.projects import WORKFLOW, made, report_of, run_args

VARIANTS = "[variants]\ngood = {}\nsame.evaluate = {}\nbad.decode.weights = { word_count = 40, lm = 0 }\n"


@pytest.fixture
def workdir(project, cli):
    (project / "workflow.toml").write_text(WORKFLOW + VARIANTS)
    assert cli(*run_args(project)).status == 0
    return project / "work"


def test_rows_agree_with_the_report_and_tell_a_loss_from_a_tie(workdir, cli):
    good, same, bad = rows = mtpipe.compare(workdir)
    for row, (name, report) in zip(rows, report_of(workdir)["variants"].items(), strict=True):
        assert row["system"] == name and row["words_per_s"] == report["decode"]["words_per_s"]
        assert all(row[key] == report["grammar"][key] for key in ("rules", "labels", "x_share"))
        for metric in ("bleu", "chrf"):
            assert row[metric]["score"] == pytest.approx(report["scores"]["test"][metric])
            assert row[metric]["low"] < row[metric]["score"] < row[metric]["high"]
    assert good["bleu"]["p_value"] is None and same["bleu"]["p_value"] == 1 and bad["bleu"]["p_value"] < 0.05
    assert json.loads(cli("compare", workdir, "--json").out) == {"systems": rows}

    header, rule, *lines = (line.split("|")[1:-1] for line in cli("compare", workdir).out.splitlines())
    assert all(re.fullmatch(r" -+:? ", cell) for cell in rule) and {len(line) for line in lines} == {len(header)}
    assert [cell.strip() for cell in lines[2][:2]] == ["bad", f"{bad['bleu']['score']:.2f}"]

    first, second = mtpipe.compare(f"{workdir}:bad", f"{workdir}:good", lowercase=True)
    assert first["system"] == f"{workdir}:bad" and first["bleu"]["p_value"] is None
    assert second["bleu"]["score"] == pytest.approx(report_of(workdir)["scores"]["test"]["bleu_uncased"])


def test_seeds_give_mean_and_spread(project, cli):
    assert cli(*run_args(project), "--set", "tune.rounds=4").status == 0
    outcome = cli("compare", project / "work", "--seeds", 3)
    assert outcome.status == 0 and "±" in outcome.out and len(outcome.out.splitlines()) == 3
    runs = report_of(project / "work")["variants"].values()
    assert [made(run) - {"decode", "evaluate"} for run in runs] == [set(), {"tune"}, {"tune"}]
    assert all(len(run["tune"]["dev_bleu"]) > 2 for run in runs)  # the last run's --set still holds
    scores = [run["scores"]["test"]["bleu"] for run in runs]
    (row,) = mtpipe.compare(f"{project}/work:main")
    assert row["seeds"] == 3
    assert (row["bleu"]["score"], row["bleu"]["spread"]) == pytest.approx(
        (statistics.mean(scores), statistics.stdev(scores))
    )
    assert mtpipe.compare(f"{project}/work:main@1")[0]["bleu"]["score"] == pytest.approx(scores[1])


@pytest.mark.parametrize(
    ("variant", "words"),
    [
        ('data.test.references = ["other.en"]', "different test sets"),
        ("evaluate.lowercase = true", "case:lc"),
    ],
)
def test_scores_that_do_not_compare_are_refused(project, cli, variant, words):
    (project / "other.en").write_bytes((project / "test.en").read_bytes().replace(b"the", b"teh"))  # of equal lengths
    (project / "workflow.toml").write_text(f"{WORKFLOW}[variants]\none = {{}}\ntwo.{variant}\n")
    assert cli(*run_args(project)).status == 0
    assert cli("compare", project / "work").refused(words)


def test_a_system_without_scores_is_refused(project, cli):
    assert cli("compare").refused("at least one")
    assert cli("compare", project / "work", "--html", ".").refused("--html")
    assert cli("compare", project).refused("not a work directory")
    assert cli(*run_args(project), "--set", "data.test=").status == 0
    assert cli("compare", project / "work").refused("data.test")
    assert cli(*run_args(project), "--set", "lm.order=2", "--until", "lm").status == 0
    assert cli("compare", project / "work").refused("evaluate")
