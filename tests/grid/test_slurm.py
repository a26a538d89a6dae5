"""Runs on a real Slurm of one node."""

import asyncio
import json
import os
import signal
import ssl
import subprocess

import pytest

import mtpipe
from mtpipe.workflow.cluster import connect, resolve_cluster
from tests.grid.tools import alive, assert_same_results, processes_of, record_of, write_profile
from tests.projects import MTPIPE, wait_for

ONE_AT_A_TIME = "600GB"  # of the node's memory, so that a second job waits in the queue


def greet(address, security):
    """What the scheduler says to a client with these keys."""
    from distributed import rpc

    async def ask():
        async with rpc(address, connection_args=security, timeout=1) as scheduler:
            return (await scheduler.identity())["type"]

    return asyncio.run(ask())


def assert_only_the_key_opens(workdir, tmp_path):
    from mtpipe.workflow.grid.security import make_key, security_of

    (key,), address = workdir.glob("cluster/*/key.pem"), record_of(workdir)["scheduler"]
    assert address.startswith("tls://") and key.stat().st_mode & 0o777 == 0o600
    assert not [path for path in key.parent.iterdir() if path != key and "PRIVATE KEY" in path.read_text()]
    assert greet(address, security_of(key.read_text()).get_connection_args("client")) == "Scheduler"
    keyless = ssl.create_default_context(cafile=key)
    stranger = ssl.create_default_context(cafile=key)
    make_key(tmp_path / "other.pem")
    stranger.load_cert_chain(tmp_path / "other.pem")
    for context in (keyless, stranger):
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # so that it is the server that refuses
        with pytest.raises(OSError):
            greet(address, {"ssl_context": context})
    with pytest.raises(OSError):
        greet(address.replace("tls", "tcp"), {})


def test_a_submitted_run_is_private_can_be_followed_and_scaled_and_gives_the_local_result(
    slurm, workflow, undisturbed, cli, tmp_path, monkeypatch
):
    folder, workdir = workflow.parent, workflow.parent / "work"
    monkeypatch.chdir(folder)
    profile = write_profile(folder, workers=1, scratch=str(folder / "scratch"), setup=["echo set up"])
    (folder / "hold").touch()
    sent = cli(
        "submit", "workflow.toml", "--workdir", "work", "--cluster", profile, "--performance-report", "dask.html"
    )
    assert sent.status == 0 and sent.out.strip().isdecimal()
    assert json.loads(cli("status", "work", "--json").out)["job"]["id"] == sent.out.strip()
    assert cli("submit", "workflow.toml", "--workdir", "work", "--cluster", profile).refused("mtpipe cancel")
    assert cli("cluster", "scale", "work", 2).status == 0
    wait_for(lambda: (folder / "held").exists() and record_of(workdir)["workers"] == 2, 120)
    assert slurm() == ["RUNNING"] * 3

    shown, port = cli("status", "work").out, record_of(workdir)["dashboard_port"]
    assert "RUNNING" in shown and "Workers: 2 of 2" in shown and f"ssh -N -L {port}:127.0.0.1:{port} " in shown
    assert_only_the_key_opens(workdir, tmp_path)
    family = processes_of(workdir)

    (folder / "hold").unlink()
    log = cli("logs", "work", "--follow")
    assert "test: BLEU" in log.out and "Traceback" not in log.out and log.err.endswith(": done\n")
    assert cli("logs", "work", "--workers").out.count("set up\n") == 2
    assert_same_results(workdir, undisturbed)
    assert "extract" in (folder / "dask.html").read_text()
    wait_for(lambda: not slurm() and not alive(family), 30)
    assert not [*workdir.glob("cluster/*/key.pem"), *tmp_path.rglob("pwned"), *folder.glob("scratch/mtpipe-????????")]


def test_workers_retire_before_the_time_limit_and_are_replaced(slurm, project, tmp_path, monkeypatch):
    from mtpipe.stages import pack

    def outlast(out, _):
        import time

        from distributed import get_worker

        with (tmp_path / "calls").open("a") as calls:
            print(get_worker().name, file=calls)
        while get_worker().status.name == "running":
            time.sleep(0.05)

    body = pack.run
    monkeypatch.setattr(pack, "run", lambda job: job.call(outlast, 0) or body(job))
    mtpipe.run(project / "workflow.toml", project / "grid", cluster=write_profile(tmp_path, walltime="00:00:15"))
    (worker,) = (tmp_path / "calls").read_text().split()  # the task at hand was finished, and not run again
    logs = "".join(mtpipe.logs(project / "grid", workers=True))
    assert " is at tls://" in logs.partition(f"{worker} retires (worker-lifetime-reached)")[2]
    assert_same_results(project / "grid", project / "work")
    assert not slurm()


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGKILL", "SIGKILL with its guard", "cancel", "SIGKILL in its job"])
def test_an_ended_run_leaves_no_job_and_no_worker(slurm, workflow, undisturbed, cli, how):
    folder, workdir, submitted = workflow.parent, workflow.parent / "work", how in ("cancel", "SIGKILL in its job")
    (folder / "hold").touch()
    arguments = [workflow, "--workdir", workdir, "--cluster", write_profile(folder, workers=2, memory=ONE_AT_A_TIME)]
    if submitted:
        assert cli("submit", *arguments).status == 0
    else:
        driver = subprocess.Popen([*MTPIPE, "run", *arguments], stderr=subprocess.PIPE, start_new_session=True)
    try:
        wait_for((folder / "held").exists, 120)
        assert slurm() == ["PENDING", "RUNNING"] + ["RUNNING"] * submitted
        subprocess.run(["scontrol", "hold", *waiting_jobs()], check=True)  # or it would start, and end itself
        family = processes_of(workdir)
        (guard,) = (process for process in family if process.cmdline()[0] == "sh")
        driver = guard.parent() if submitted else driver
        if how == "cancel":
            assert cli("cancel", workdir).status == 0
        elif how == "Ctrl-C":
            os.killpg(driver.pid, signal.SIGINT)
            assert driver.communicate()[1].endswith(b"mtpipe: interrupted.\n") and driver.returncode == 1
        else:
            if how == "SIGKILL with its guard":
                guard.kill()
            driver.kill()
        if how == "SIGKILL with its guard":
            wait_for(lambda: slurm() == ["PENDING"], 30)  # the worker has seen the driver go
        else:
            wait_for(lambda: not slurm(), 30 * ("SIGKILL" in how))
        wait_for(lambda: not alive(family), 30)
    finally:
        (folder / "hold").unlink()
        if not submitted:
            driver.kill() if driver.poll() is None else None
            driver.wait()
    if submitted:
        assert f": {'cancelled' if how == 'cancel' else 'failed'}" in cli("status", workdir).out.splitlines()[0]
    assert cli("run", *arguments[:3]).status == 0
    assert not slurm() and not list(workdir.glob("cluster/mtpipe-*"))
    assert_same_results(workdir, undisturbed)


def waiting_jobs():
    return subprocess.check_output(["squeue", "--noheader", "--states=PENDING", "--format=%i"], text=True).split()


def test_a_job_that_waits_can_be_seen_and_cancelled(slurm, workflow, cli):
    workdir = workflow.parent / "work"
    mtpipe.submit(workflow, workdir, cluster=write_profile(workflow.parent, directives=["--hold"]))
    assert "PENDING (JobHeld" in cli("status", workdir).out and "prepare    missing" in cli("status", workdir).out
    assert mtpipe.cancel(workdir) and not slurm() and not mtpipe.cancel(workdir)
    with pytest.raises(mtpipe.InputError, match="No run"):
        mtpipe.scale(workdir, 2)


def test_a_wait_gives_the_queue_s_state_and_failing_jobs_give_their_log(slurm, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("mtpipe.workflow.grid.keeper._TELL_S", (0.1, 1))
    profile = write_profile(tmp_path, directives=["--begin=now+2"], setup=["echo no such module; exit 1"])
    with pytest.raises(mtpipe.MtpipeError, match="no such module"), connect(resolve_cluster(profile, 3)):
        pass
    assert "The queue has: 3 jobs PENDING" in caplog.text and not slurm()


def test_a_queue_that_refuses_says_why(slurm, project, cli):
    profile = write_profile(project, queue="nowhere")
    for command in ("run", "submit"):
        outcome = cli(command, project / "workflow.toml", "--workdir", project / "grid", "--cluster", profile)
        assert outcome.refused("invalid partition")
