"""What --cluster takes."""

import json
import socket
from pathlib import Path

import pytest

from mtpipe.core.errors import InputError
from mtpipe.workflow.cluster import Profile, resolve_cluster
from tests.projects import made, report_of, run_args


def test_the_shipped_profile_has_the_defaults_and_workers_overrides_it():
    path = Path(__file__).parents[2] / "cluster" / "local.toml"
    assert resolve_cluster(path, None) == resolve_cluster("local", None) == Profile()
    assert resolve_cluster(path, 3).workers == 3


def test_a_mistake_in_a_profile(tmp_path):
    (tmp_path / "mine.toml").write_text("worker = 3\n")
    with pytest.raises(InputError, match=r"mine\.toml, line 1.*Did you mean workers\?"):
        resolve_cluster(tmp_path / "mine.toml", None)


def test_a_scheduler_file(project, cli, client):
    (project / "scheduler.json").write_text(json.dumps({"address": client.scheduler.address}))
    assert cli(*run_args(project), "--force", "pack", "--cluster", project / "scheduler.json").status == 0
    assert made(report_of(project / "work")) == {"pack"}
    assert cli(*run_args(project), "--force", "pack", "--cluster", project / "train.en").refused("scheduler file")


def test_an_address_where_nothing_answers(project, cli, monkeypatch):
    monkeypatch.setattr("mtpipe.workflow.cluster._PATIENCE", 0.2)
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{silent.getsockname()[1]}"
        assert cli(*run_args(project), "--force", "pack", "--cluster", address).refused(address)


def test_a_task_that_kills_every_worker_fails_its_stage(project, cli, monkeypatch):
    def crash(out, _):
        import os

        os._exit(9)

    monkeypatch.setattr("mtpipe.stages.pack.run", lambda job: job.call(crash, 0))
    outcome = cli(*run_args(project), "--force", "pack", "--cluster", "local", "--workers", 1)
    assert outcome.status == 1 and "pack" in outcome.err and "memory" in outcome.err
