"""`train` and `demo`, which write the workflow for the user."""

import tomllib

import pytest

import mtpipe
from tests.projects import contents, made, report_of, write_project

QUICK = ("--set", "tune.rounds=1", "--set", "align.hmm_iterations=1", "--set", "align.model1_iterations=1")
TRAIN = ("train", "train.tr", "train.en", "--source-lang", "tr")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / 'it\'s a "$HOME" [1]: ü'
    write_project(folder)
    monkeypatch.chdir(folder)
    return folder


def test_without_dev_both_sets_are_held_out(folder, cli):
    command, workdir = (*TRAIN, "--workdir", "my $model", *QUICK), folder / "my $model"
    assert cli(*command, "--dry-run").out.split()[:2] == ["prepare", "run"] and not workdir.exists()
    outcome = cli(*command)
    assert outcome.status == 0 and "mtpipe translate 'my $model'" in outcome.err
    report = report_of(workdir)
    assert report["data"]["pairs_kept"] == 144 and report["scores"]["test"]["sentences"] == 8
    assert report["data"]["dropped"] == {} and report["data"]["test_in_train"] == 0
    assert cli("translate", "my $model", "test.tr").out.count("\n") == 20

    before = contents(workdir)
    intents = dict(line.split()[:2] for line in cli(*command, "--set", "lm.order=3", "--dry-run").out.splitlines())
    assert (intents["pack"], intents["lm"]) == ("reuse", "run") and contents(workdir) == before
    for again in (command, ("run", workdir / "workflow.toml")):
        assert cli(*again).status == 0 and made(report_of(workdir)) == set()


def test_given_sets_and_settings_go_into_the_workflow(folder, cli):
    sets = ("--dev", "dev.tr", "dev.en", "dev.en", "--monolingual", "dev.en", "--set", 'grammar.filter_to=["dev.tr"]')
    assert cli(*TRAIN, "--workdir", "m", *sets, *QUICK, "--set", "seeds=2", "--until", "prepare").status == 0
    written = tomllib.loads((folder / "m" / "workflow.toml").read_text(encoding="utf-8"))
    assert written["data"]["dev"]["references"] == [str(folder / "dev.en")] * 2 and "test" not in written["data"]
    assert written["tune"] == {"rounds": 1} and written["grammar"] == {"filter_to": [str(folder / "dev.tr")]}
    assert report_of(folder / "m")["data"]["pairs_kept"] == 160
    assert list(report_of(folder / "m")["variants"]) == ["main", "main@1"]


def test_an_edited_workflow_is_kept(folder, client):
    (folder / "m").mkdir()
    (folder / "m" / "workflow.toml").write_text("# mine\n")
    sets = {"dev": ["dev.tr", "dev.en"], "monolingual": "dev.en"}
    mtpipe.train("train.tr", "train.en", "m", source_lang="tr", **sets, cluster=client, until="prepare")
    assert (folder / "m" / "workflow.1.toml").read_text() == "# mine\n"


def test_mistakes(folder, cli):
    assert cli(*TRAIN, "--workdir", "m", "--dev", "dev.tr").refused("--dev")
    assert cli(*TRAIN, "--workdir", "m", "--set", "lm.ordre=3").refused("lm.order")
    assert cli(*TRAIN, "--workdir", "train.en").refused("train.en", "work directory")
    assert cli("train", "gone.tr", "train.en", "--source-lang", "tr", "--workdir", "m").refused("gone.tr")
    assert cli("train", "dev.tr", "train.en", "--source-lang", "tr", "--workdir", "m").refused("20", "160")
    assert cli("train", "train.tr", "train.en", "--workdir", "m").refused("--source-lang")


def test_the_demo_can_be_run_again(folder, cli):
    assert cli("demo", "--until", "prepare").status == 0
    assert cli("demo", "--dry-run").out.split()[:2] == ["prepare", "reuse"]
    assert cli("demo", "--until", "prepare").status == 0
    assert made(report_of(folder / "mtpipe-demo")) == set()
    (folder / "mtpipe-demo/sample/dev.en").write_text("Mine.")
    assert cli("demo", "--until", "prepare").status == 0
    assert (folder / "mtpipe-demo/sample/dev.1.en").read_text() == "Mine."
    assert cli("run", "mtpipe-demo", "--dry-run").out.split()[:2] == ["prepare", "reuse"]


def test_a_given_test_set_leaves_training_its_pairs(folder, cli):
    sets = "--test", "test.tr", "test.en"
    outcome = cli("train", "train.tr", "train.en", "--source-lang=tr", "--workdir=given", *sets, "--until=prepare")
    assert "held out of training: 8 for dev." in outcome.err
    assert report_of(folder / "given")["data"]["pairs_kept"] == 152
