"""Reuse, the options of `run`, and `status`, on a finished project."""

import json
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import mtpipe
from mtpipe.stages.graph import NAMES
from tests.projects import WORKFLOW, contents, made, report_of, run_args

SENTENCE = "Öğretmen kitabı okudu."


def states(workdir):
    return {stage: found.state for stage, found in mtpipe.status(workdir)["main"].items()}


def test_a_first_run_reports_every_stage(project):
    report = report_of(project / "work")
    assert list(report["stages"]) == list(NAMES) and made(report) == set(NAMES)
    assert all(entry["peak_mb"] > 0 and entry["cpu_s"] >= 0 for entry in report["stages"].values())
    assert report["data"]["pairs_kept"] == 160 and report["grammar"]["labels"] > 1
    assert report["scores"]["test"]["bleu"] > 5 and "nrefs:1" in report["scores"]["test"]["signature"]


def test_a_second_run_reuses_every_stage_and_starts_no_cluster(project, cli):
    before = contents(project / "work" / "artifacts")
    status, out, err = cli(*run_args(project), "--cluster", "local")
    assert status == 0 and out.startswith("test: BLEU") and "Dask" not in err
    assert made(report_of(project / "work")) == set()
    assert contents(project / "work" / "artifacts") == before


def test_a_decoder_setting_reruns_only_what_follows_and_the_old_result_is_kept(project, cli):
    assert cli(*run_args(project), "--set", "decode.pop_limit=3").status == 0
    assert {"tune", "decode"} <= made(report_of(project / "work")) <= {"tune", "decode", "evaluate"}
    assert set(states(project / "work").values()) == {"done"}
    assert cli(*run_args(project)).status == 0
    assert made(report_of(project / "work")) == set()


def test_an_input_edited_in_place_is_noticed(project, cli):
    path = project / "test.en"
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(b"the", b"teh"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    found = json.loads(cli("status", project / "work", "--json").out)["stages"]
    assert found["prepare"]["state"] == "stale" and "test.en" in found["prepare"]["detail"]
    assert "prepare" in found["align"]["detail"]
    bleu = report_of(project / "work")["scores"]["test"]["bleu"]
    assert cli(*run_args(project)).status == 0
    report = report_of(project / "work")
    assert {"prepare", "evaluate"} <= made(report) <= {"prepare", "decode", "evaluate"}
    assert report["scores"]["test"]["bleu"] < bleu


def test_status_says_which_setting_changed(project, cli):
    assert cli("status", project / "work").out.split() == [word for name in NAMES for word in (name, "done")]
    (project / "workflow.toml").write_text(WORKFLOW + "[lm]\norder = 3\n")
    assert {stage for stage, state in states(project / "work").items() if state == "stale"} == {"lm", *NAMES[-3:]}
    assert "lm.order changed" in cli("status", project / "work").out
    (project / "workflow.toml").unlink()
    assert "cannot be checked" in cli("status", project / "work").out
    assert cli("status", project).refused("not a work directory")


def test_until_and_only(project, cli):
    shutil.rmtree(project / "work")
    assert cli(*run_args(project), "--only", "lm").refused("prepare", "--until lm")
    assert cli(*run_args(project), "--until", "align").status == 0
    assert made(report_of(project / "work")) == {"prepare", "align"}
    assert cli("translate", project / "work", project / "test.tr").refused("tune")
    assert cli(*run_args(project), "--only", "lm").status == 0
    assert made(report_of(project / "work")) == {"lm"}
    assert [stage for stage, state in states(project / "work").items() if state == "done"] == ["prepare", "align", "lm"]
    assert cli(*run_args(project), "--only", "lm", "--set", "data.max_length=9").refused("prepare", "stale")


def test_what_follows_a_forced_stage_is_reused_if_its_result_is_equal(project, cli):
    assert cli(*run_args(project), "--force", "align", "--force", "pack").status == 0
    assert made(report_of(project / "work")) == {"align", "pack"}


def test_a_dry_run_says_what_would_run_and_writes_nothing(project, cli):
    before = contents(project)
    out = cli(*run_args(project), "--dry-run", "--set", "grammar.max_gaps=1", "--until", "pack").out
    intents = dict(line.split()[:2] for line in out.splitlines())
    assert [intents[stage] for stage in ("align", "extract", "pack", "tune")] == ["reuse", "run", "run", "skip"]
    assert "grammar.max_gaps" in out
    assert cli("run", project / "workflow.toml", "--workdir", project / "new", "--dry-run").status == 0
    assert cli("demo", project / "new", "--dry-run").out.split()[:2] == ["prepare", "run"]
    assert contents(project) == before and not (project / "new").exists()


@pytest.mark.parametrize("pattern", ["*.bin", "_manifest.json"])
def test_a_truncated_artifact_is_rebuilt(project, cli, pattern):
    victim = max((project / "work" / "latest" / "pack").glob(pattern), key=lambda path: path.stat().st_size)
    whole = victim.read_bytes()
    victim.unlink()  # the shared cluster's workers may have it mapped
    victim.write_bytes(whole[: len(whole) // 2])
    assert states(project / "work")["pack"] == "stale"
    assert cli(*run_args(project)).status == 0
    assert made(report_of(project / "work")) == {"pack"}


def test_variants_share_stages(project, cli):
    variants = "[variants]\nbase = {}\nsmall.lm.order = 2\nnarrow = { lm.order = 2, decode.weights.lm = 0.1 }\n"
    (project / "workflow.toml").write_text(WORKFLOW + variants)
    outcome = cli(*run_args(project))
    assert [line.split(":")[0] for line in outcome.out.splitlines()] == ["base", "small", "narrow"]
    found = {name: made(report) for name, report in report_of(project / "work")["variants"].items()}
    assert found["base"] == set() and found["small"] - {"evaluate"} == {"lm", "tune", "decode"}
    assert found["narrow"] - {"evaluate"} == {"decode"}
    assert list(json.loads(cli("status", project / "work", "--json").out)["variants"]) == list(found)
    assert mtpipe.Translator.load(f"{project}/work:narrow").weights["lm"] == 0.1
    assert cli("translate", f"{project}/work:wide").refused("base, small, narrow")


def test_a_target_language_with_no_trees_gets_hiero(project, cli):
    outcome = cli(*run_args(project), "--set", "target=de", "--until", "estimate")
    assert outcome.status == 0 and outcome.err.count("Hiero") == 1
    assert report_of(project / "work")["grammar"].items() >= {"kind": "hiero", "labels": 1}.items()
    assert cli(*run_args(project), "--set", "target=de", "--set", "grammar.kind=samt").refused("de trees")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--set", "decode.pop_limt=5"], ["Did you mean decode.pop_limit?"]),
        (["--set", "order=3"], ["Did you mean lm.order?"]),
        (["--set", "lm.order=9"], ["lm.order", "2 to 6"]),
        (["--set", "lm.order"], ["KEY=VALUE"]),
        (["--set", "data.test.source=gone.tr"], ["gone.tr"]),
        (["--set", "data.train.0.target=dev.en"], ["160", "20"]),
        (["--set", "decode.weights.lmm=1"], ["Did you mean lm?"]),
        (["--until", "tuning"], ["no stage tuning"]),
        (["--workers", "0"], ["--workers"]),
        (["--workers", "many"], ["many"]),
        (["--cluster", "nowhere"], ["--cluster nowhere"]),
        (["--bogus"], ["--bogus"]),
    ],
)
def test_a_mistake_is_refused_and_leaves_the_earlier_model_usable(project, cli, arguments, words):
    translation, before = (
        mtpipe.Translator.load(project / "work").translate(SENTENCE),
        contents(project / "work" / "artifacts"),
    )
    assert cli(*run_args(project), *arguments).refused(*words)
    assert before.items() <= contents(project / "work" / "artifacts").items()
    assert mtpipe.Translator.load(project / "work").translate(SENTENCE) == translation


def test_a_mistake_in_the_workflow_file_has_its_line(project, cli):
    (project / "workflow.toml").write_text(WORKFLOW + "round = 3\n")
    assert cli(*run_args(project)).refused("workflow.toml, line 16", "Did you mean tune.rounds?")
    (project / "workflow.toml").write_text(WORKFLOW + "round 3\n")
    assert cli(*run_args(project)).refused("workflow.toml", "line 16")
    assert cli("run", project / "gone.toml").refused("gone.toml")


def test_a_failed_stage_has_a_log(project, cli, monkeypatch):
    monkeypatch.setattr("mtpipe.stages.pack.run", lambda job: job.call(divmod, 0))
    outcome = cli(*run_args(project), "--set", "grammar.top_rules=1")
    log = project / "work" / "logs" / "pack.log"
    assert outcome.status == 1 and str(log) in outcome.err and "Traceback" not in outcome.err
    assert "TypeError" in log.read_text()
    found = mtpipe.status(project / "work")["main"]["pack"]
    assert found.state == "failed" and str(log) in found.detail
    assert report_of(project / "work")["unfinished"]["pack"]["log"] == str(log)
    assert "pack: failed" in (project / "work" / "report.html").read_text(encoding="utf-8")


def test_two_runs_on_one_directory_take_turns(project, client):
    def run(_):
        return mtpipe.run(project / "workflow.toml", project / "work", cluster=client, overrides={"lm.order": 3})

    with ThreadPoolExecutor(2) as threads:
        reports = sorted(threads.map(run, range(2)), key=lambda report: len(made(report)))
    assert made(reports[0]) == set() and "lm" in made(reports[1])
    assert reports[0]["scores"] == reports[1]["scores"]


def test_a_given_lm_of_too_high_an_order_is_refused_before_training(project, cli):
    (project / "high.arpa").write_text("\\data\\\n" + "".join(f"ngram {n}=1\n" for n in range(1, 8)) + "\n\\1-grams:\n")
    outcome = cli("run", project / "workflow.toml", "--workdir", project / "new", "--set", "lm.file=high.arpa")
    assert outcome.refused("high.arpa") and not (project / "new" / "artifacts").exists()
