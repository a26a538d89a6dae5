"""Scaling, detaching and the performance report, on this machine."""

import time

import mtpipe
from mtpipe.core.workdir import WorkDir
from mtpipe.workflow.cluster import Profile, connect
from mtpipe.workflow.journal import locked
from tests.grid.tools import alive, processes_of
from tests.projects import run_args, wait_for


def test_workers_follow_the_tasks_and_then_what_scale_asks_for(tmp_path):
    with locked(WorkDir(tmp_path)), connect(Profile(max_workers=2), workdir=tmp_path) as client:
        assert len(client.nthreads()) == 1
        tasks = client.map(time.sleep, [60] * 5, pure=False)
        wait_for(lambda: mtpipe.workers_of(tmp_path).connected == mtpipe.workers_of(tmp_path).wanted == 2, 60)
        mtpipe.scale(tmp_path, 1)
        wait_for(lambda: len(client.nthreads()) == 1, 60)
        client.cancel(tasks)
    assert not (tmp_path / "cluster").exists()


def test_with_no_queue_a_submitted_run_is_a_detached_process(workflow, cli):
    folder, workdir = workflow.parent, workflow.parent / "work"
    (folder / "hold").touch()
    try:
        mtpipe.submit(
            workflow, workdir, cluster="local", workers=1, overrides={"tune.rounds": 1, "data.monolingual": []}
        )
        wait_for((folder / "held").exists, 120)
        family = processes_of(workdir)
        assert mtpipe.submitted_job(workdir).state == "running" and mtpipe.cancel(workdir)
        wait_for(lambda: not alive(family), 30)
    finally:
        (folder / "hold").unlink()
    assert mtpipe.submitted_job(workdir).state == "cancelled" and "interrupted" in cli("logs", workdir).out
    assert WorkDir(workdir).record()["systems"]["main"]["settings"]["tune"]["rounds"] == 1


def test_mistakes(project, cli):
    assert cli(*run_args(project), "--force", "pack", "--performance-report", project).refused("cannot be written")
    assert cli("logs", project / "work").refused("no logs") and cli("cancel", project).refused("not a work directory")
    assert cli("cluster", "scale", project / "work", 0).refused("workers")
    assert cli("submit", project / "workflow.toml", "--cluster", "127.0.0.1:1").refused("no profile")
    assert cli("submit", *run_args(project)[1:], "--set", "data.dev.source=lost").refused("lost")
