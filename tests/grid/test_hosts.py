"""Workers on an SSH host, which is a real server on loopback; `cluster check`; and what a worker exposes."""

import shutil
import socket
import ssl
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import mtpipe
from mtpipe.core.workdir import WorkDir
from mtpipe.workflow.cluster import connect, resolve_cluster
from mtpipe.workflow.journal import locked
from tests.grid.tools import alive, assert_same_results, record_of, write_profile
from tests.projects import wait_for

OTHER = "127.0.0.2"  # stands for the machine's address on the network, and is still loopback


def hosts(folder, sshd, **keys):
    return write_profile(folder, "ssh", hosts=["node"], ssh_config=str(sshd), **keys)


def listening(processes):
    found = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            found |= {one.laddr for one in process.net_connections() if one.status == psutil.CONN_LISTEN}
    return found


def speaks(address):
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with socket.create_connection(address, timeout=30) as plain:
        plain.sendall(b"GET /nothing HTTP/1.1\r\nHost: x\r\n\r\n")
        with suppress(OSError):
            if plain.recv(4) == b"HTTP":
                return "http"
    with socket.create_connection(address, timeout=30) as plain, context.wrap_socket(plain) as secured:
        with pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"):
            secured.recv(1)
        return "tls"


def test_a_host_s_workers_are_like_local_ones_and_open_only_tls_to_the_network(
    sshd, workflow, undisturbed, monkeypatch
):
    def surroundings(dask_worker):
        import os

        names = "OMP_NUM_THREADS", "MALLOC_TRIM_THRESHOLD_", "MTPIPE_WORKER_MEMORY"
        return os.getpid(), dask_worker.state.nthreads, dask_worker.memory_manager.memory_limit, *map(os.getenv, names)

    monkeypatch.setattr("mtpipe.workflow.grid.deploying._own_address", lambda _: OTHER)
    workdir, before = workflow.parent / "work", listening([psutil.Process()])
    profile = resolve_cluster(hosts(workflow.parent, sshd, cores=2, memory="2GB", setup=["cat"]), None)
    with connect(profile, workdir=workdir / "apart") as client:
        client.wait_for_workers(2)
        found = client.run(surroundings).values()
        assert {one[1:] for one in found} == {(1, None, "1", str(1 << 28), str(1 << 30))}
        job = psutil.Process(next(iter(found))[0]).parent().parent()
        family = [job, *job.children(recursive=True)]
        assert "PRIVATE" not in str([(process.cmdline(), process.environ()) for process in family])
        sockets = sorted((speaks(address), address.ip) for address in listening([psutil.Process(), *family]) - before)
        # The dashboard and each worker's HTTP server; then each nanny and each worker, and the scheduler.
        assert sockets == [("http", "127.0.0.1")] * 3 + [("tls", "127.0.0.1")] * 4 + [("tls", OTHER)]
        mtpipe.run(workflow, workdir, cluster=client)
    assert_same_results(workdir, undisturbed)
    wait_for(lambda: not alive(family), 30)
    assert not record_of(workdir / "apart")


def test_a_job_that_is_no_longer_wanted_retires(sshd, tmp_path):
    profile = resolve_cluster(hosts(tmp_path, sshd), 2)
    with locked(WorkDir(tmp_path)), connect(profile, workdir=tmp_path) as client:
        client.wait_for_workers(2)
        mtpipe.scale(tmp_path, 1)
        wait_for(lambda: len(client.nthreads()) == 1, 60)
        assert client.submit(abs, -1).result() == 1
    assert "".join(mtpipe.logs(tmp_path, workers=True)).count("retires (not-wanted)") == 1


def test_translating_on_a_profile(sshd, project, cli, tmp_path):
    arguments = "translate", project / "work", project / "test.tr"
    assert cli(*arguments, "--cluster", hosts(tmp_path, sshd, cores=1)).out == cli(*arguments).out != ""
    assert not list(tmp_path.glob("home/mtpipe/cluster/*/*"))


def test_tasks_do_not_wait_for_a_grid_that_has_failed(sshd, tmp_path, caplog):
    def end_the_job():
        psutil.Process().parent().parent().terminate()
        time.sleep(60)

    caplog.set_level("INFO", "mtpipe")
    once = f"mkdir {tmp_path}/once || {{ echo the node is broken; exit; }}"
    profile = resolve_cluster(hosts(tmp_path, sshd, setup=[once]), None)
    with pytest.raises(mtpipe.MtpipeError, match="the node is broken"), connect(profile, tries=1) as client:
        wait_for(lambda: "has started" in caplog.text, 60)  # a job that ends unseen counts as one that never came
        client.submit(end_the_job).result()


def test_an_unknown_host_key_is_refused(sshd, tmp_path, cli):
    (tmp_path / "known").write_text("")
    outcome = cli("cluster", "check", hosts(tmp_path, sshd), "--workdir", tmp_path)
    assert outcome.status == 2 and "Cannot log in to node" in outcome.err


def test_check_passes_a_good_cluster_and_leaves_nothing(client, tmp_path, cli):
    outcome = cli("cluster", "check", client.scheduler.address, "--workdir", tmp_path / "new" / "work")
    assert outcome.status == 0 and "All is well" in outcome.out and not list(tmp_path.iterdir())


def test_check_finds_another_version(sshd, tmp_path, cli):
    shutil.copytree(Path(mtpipe.__file__).parent, tmp_path / "other" / "mtpipe")
    with (tmp_path / "other" / "mtpipe" / "core" / "errors.py").open("a") as file:
        file.write("# changed\n")
    profile = hosts(tmp_path, sshd, setup=[f"export PYTHONPATH={tmp_path}/other"])
    outcome = cli("cluster", "check", profile, "--workdir", tmp_path)
    assert outcome.status == 1 and "another version of mtpipe" in outcome.err


def test_check_finds_a_work_directory_that_is_not_shared(sshd, tmp_path, cli):
    profile = hosts(tmp_path, sshd, setup=[f"rm {tmp_path}/mtpipe-check-*/cluster/*/cluster.json"])
    outcome = cli("cluster", "check", profile, "--workdir", tmp_path)
    assert outcome.status == 1 and "cannot see the work directory" in outcome.err


def test_check_finds_a_scheduler_that_is_out_of_reach(sshd, tmp_path, cli, monkeypatch):
    from mtpipe.workflow.grid import deploying

    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        script, address = deploying.job_script, f"tls://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setattr(deploying, "job_script", lambda *a, **k: script(*a, **k | {"scheduler": address}))
        profile = hosts(tmp_path, sshd, setup=["export DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT=0.2s"])
        outcome = cli("cluster", "check", profile, "--workdir", tmp_path)
    assert outcome.status == 1 and f"cannot reach the scheduler at {address}" in outcome.err
