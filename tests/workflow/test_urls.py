"""Inputs and work directories on an object store."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path

import fsspec
import numpy as np
import pyarrow as pa
import pytest

import mtpipe
from mtpipe.cli.main import execute
from mtpipe.core import lease, remote
from mtpipe.core.errors import InputError, MtpipeError
from mtpipe.core.files import location, read_json, sizes_in
from mtpipe.core.shuffle import read_bucket, write_buckets
from mtpipe.core.workdir import System, WorkDir
from mtpipe.stages.graph import NAMES
from mtpipe.workflow.cleaning import clean
from mtpipe.workflow.cluster import connect, resolve_cluster
from mtpipe.workflow.journal import is_running, locked
from tests.object_store import BUCKET, KEY, SECRET, environment, running, s3_server, weed, works
from tests.projects import MTPIPE, contents, made, wait_for, write_project
from tests.workflow.undisturbed import results

ROOT = f"s3://{BUCKET}"
WORKFLOW, WORK = f"{ROOT}/project/workflow.toml", f"{ROOT}/work"


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    """The server, with the small project on it. Yields this node's scratch."""
    weed()
    folder = tmp_path_factory.mktemp("s3")
    with s3_server(folder / "server") as endpoint, pytest.MonkeyPatch.context() as patch:
        for name, value in (environment(endpoint) | {"MTPIPE_SCRATCH": str(folder)}).items():
            patch.setenv(name, value)
        patch.setitem(fsspec.config.conf, "s3", {"endpoint_url": endpoint, "key": KEY, "secret": SECRET})
        for file in write_project(folder / "project").parent.iterdir():
            (location(WORKFLOW).parent / file.name).upload(file)
        yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def cluster(s3):
    """Workers that have the credentials, after a whole run."""
    with connect(resolve_cluster("local", 2)) as client:
        mtpipe.run(WORKFLOW, WORK, cluster=client)
        yield client


def artifact_file(name):
    return location(f"{ROOT}/other/artifacts/lm/key/{'0' * 32}/{name}")


def test_a_run_gives_the_bytes_of_a_local_one_and_leaves_only_what_its_manifests_name(project, cluster):
    assert results(WORK) == results(project / "work")
    system = System.open(WORK)
    for stage in NAMES:
        artifact = system.artifact(stage)
        own = {f"{artifact.path.name}/{name}" for name in artifact.files}
        assert set(sizes_in(artifact.path.parent)) == own | {"_manifest.json"}
    assert read_json(location(WORK) / "report.json")["scores"] and not Path("s3:").exists()


def test_status_translate_export_and_compare(project, cluster, cli, s3, tmp_path):
    shutil.rmtree(remote.node_scratch("copies"))
    assert [line.split()[1] for line in cli("status", WORK).out.splitlines()] == ["done"] * len(NAMES)
    assert not sizes_in(remote.node_scratch("copies"))
    translated = cli("translate", f"{WORK}:main", f"{ROOT}/project/test.tr")
    assert translated.out == (project / "work/latest/decode/test.txt").read_text(encoding="utf-8")
    for name, workdir in (("remote", WORK), ("local", project / "work")):
        (tmp_path / name).mkdir()
        for what in ("model", "grammar", "alignments", "trees", "lm", "weights"):
            assert cli("export", workdir, what, "-o", tmp_path / name / what).status == 0
    assert contents(tmp_path / "remote") == contents(tmp_path / "local")
    there, here = json.loads(cli("compare", WORK, project / "work", "--json").out)["systems"]
    assert there["system"] == WORK and there["bleu"]["score"] == here["bleu"]["score"]


def test_damage_is_rebuilt_by_one_of_two_runs(project, cluster):
    system = System.open(WORK)
    (system.artifact("lm").path / "lm.arpa").write_bytes(b"cut short")
    (system.artifact("decode").path / "test.txt").remove()
    with ThreadPoolExecutor(2) as threads:
        reports = list(threads.map(lambda _: mtpipe.run(WORKFLOW, WORK, cluster=cluster), range(2)))
    assert sorted(map(made, reports), key=len) == [set(), {"lm", "decode"}]
    assert results(WORK) == results(project / "work")


def test_clean(project, cluster):
    mtpipe.run(WORKFLOW, WORK, cluster=cluster, overrides=["tune.rounds=1"], until="tune")
    mtpipe.run(WORKFLOW, WORK, cluster=cluster)
    abandoned = System.open(WORK).artifact("lm").path.with_name("f" * 32)
    (abandoned / "lm.arpa").write_bytes(b"12345")
    found = clean(WORK, remove=True)
    assert [name.split("/")[1] for name, _ in found] == ["lm", "tune"] and found[0].size == 5
    assert not clean(WORK) and results(WORK) == results(project / "work")


def test_train_holds_out_to_the_store_and_a_dry_run_finds_that(cluster, capsys):
    files = [f"{ROOT}/project/train.{language}" for language in ("tr", "en")]
    command = ["train", *files, "--source-lang", "tr", "--workdir", f"{ROOT}/trained", "--until", "prepare"]
    assert execute([*command, "--cluster", cluster.scheduler.address]) == 0
    assert (location(f"{ROOT}/trained") / "data" / "train.source").is_file()
    capsys.readouterr()
    assert execute([*command, "--dry-run"]) == 0
    assert capsys.readouterr().out.split()[:2] == ["prepare", "reuse"]


def test_a_file_is_copied_once_for_all_who_ask_and_a_bucket_is_read_by_its_range(s3, tmp_path, monkeypatch):
    import s3fs

    tables = [pa.table({"n": np.arange(10_000) + bucket}) for bucket in range(50)]
    write_buckets(tmp_path / "shuffle.arrow", tables)
    (path := artifact_file("shuffle.arrow")).upload(tmp_path / "shuffle.arrow")
    fetched, call = [], s3fs.S3FileSystem._call_s3

    async def counted(self, method, *arguments, **options):
        answer = await call(self, method, *arguments, **options)
        fetched.extend([answer["ContentLength"]] if method == "get_object" else [])
        return answer

    monkeypatch.setattr(s3fs.S3FileSystem, "_call_s3", counted)
    size = path.stat().st_size
    assert read_bucket([path, path], 7).equals(pa.concat_tables([tables[7]] * 2)) and sum(fetched) < size / 20
    fetched.clear()
    (copy,) = set(remote.side_by_side(os.fspath, [path] * 8))
    assert fetched == [size] and Path(copy).read_bytes() == (tmp_path / "shuffle.arrow").read_bytes()


def test_a_full_scratch_drops_copies_that_are_not_in_use(s3, monkeypatch):
    old, recent, new = paths = [artifact_file(name) for name in ("old", "recent", "new")]
    for path in paths:
        path.write_bytes(b"data")
    copies = [Path(old), Path(recent)]
    os.utime(copies[0], (0, 0))
    monkeypatch.setattr(remote, "_SPARE_BYTES", 1 << 60)
    assert Path(new).exists() and [copy.exists() for copy in copies] == [False, True]
    assert Path(old).read_bytes() == b"data"


def test_one_holder_at_a_time(s3, monkeypatch):
    monkeypatch.setattr(lease, "_POLL_S", 0.01)
    workdir, inside = WorkDir.at(f"{ROOT}/contended"), threading.Lock()

    def hold(_):
        with locked(workdir):
            assert inside.acquire(blocking=False) and is_running(workdir)
            inside.release()

    remote.side_by_side(hold, range(6))
    assert not is_running(workdir)


def test_a_lease_ends_with_its_holder_here_and_with_its_term_elsewhere(s3, monkeypatch):
    workdir = WorkDir.at(f"{ROOT}/abandoned")
    hold = "from mtpipe.workflow.journal import *\nwith locked(WorkDir.at(input())): print(flush=True); input()"
    with running(sys.executable, "-c", hold, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as holder:
        holder.stdin.write(f"{workdir.path}\n".encode())
        assert holder.stdout.readline() and is_running(workdir)
    assert not is_running(workdir)
    with locked(workdir) as check_turn:
        check_turn()
        monkeypatch.setenv("MTPIPE_SCRATCH", str(s3 / "another-node"))
        assert is_running(workdir)
        monkeypatch.setattr(lease, "time", type("Later", (), {"time": lambda: time.time() + lease.TERM_S + 1}))
        with locked(workdir), pytest.raises(MtpipeError, match="taken over"):
            check_turn()


def test_mistakes(s3, cli, monkeypatch):
    assert cli("status", f"{ROOT}/nothing").refused(f"{ROOT}/nothing is not a work directory")
    assert cli("run", WORKFLOW, "--workdir", "s4://bucket/work").refused("s4://bucket/work", "Protocol not known")
    assert cli("run", WORKFLOW, "--workdir", WORK, "--set", "data.dev.source=x").refused(f"{ROOT}/project/x")
    with pytest.raises(InputError, match="lost a slash"):
        mtpipe.status(Path(WORK))
    monkeypatch.setitem(fsspec.config.conf["s3"], "secret", "wrong")
    assert cli("status", WORK).refused(WORK, "credentials")


ADDRESSES = {"store": "10.77.0.1", "driver": "10.77.0.2", "workers": "10.77.0.3"}


@contextmanager
def networks():
    """Three network namespaces, joined by a bridge in the store's and to nothing else. Yields their names."""

    def ip(words):
        subprocess.run(["ip", *words.split()], check=True)

    names = {role: f"mtpipe-{role}-{os.getpid()}" for role in ADDRESSES}
    with ExitStack() as stack:
        for role, name in names.items():
            ip(f"netns add {name}")
            stack.callback(ip, f"netns delete {name}")
            if role == "store":
                ip(f"-n {name} link add name net type bridge")
            else:
                ip(f"-n {name} link add name net type veth peer name {role} netns {names['store']}")
                ip(f"-n {names['store']} link set dev {role} master net up")
            ip(f"-n {name} address add {ADDRESSES[role]}/24 dev net")
            for device in ("lo", "net"):
                ip(f"-n {name} link set dev {device} up")
        yield names


def test_a_run_across_network_namespaces_with_no_shared_disk(project, tmp_path, tmp_path_factory):
    weed()
    if not works("unshare", "--net", "--mount", "ip", "link", "set", "dev", "lo", "up"):
        pytest.skip("needs root and iproute2, to make namespaces")
    disk, expected = tmp_path_factory.getbasetemp(), results(project / "work")  # the project and the server's data
    inputs = json.dumps({file.name: file.read_text(encoding="utf-8") for file in project.glob("*.*")})
    with networks() as names, ExitStack() as stack:
        in_store = ["ip", "netns", "exec", names["store"]]
        endpoint = stack.enter_context(s3_server(tmp_path / "server", ADDRESSES["store"], in_store))
        env = os.environ | environment(endpoint) | {"TMPDIR": str(disk), "MTPIPE_SCRATCH": str(disk)}

        def on(role, *command):
            """Each command gets an empty disk of its own, in place of the one that has all this test's files."""
            private = 'mount -t tmpfs private "$0" && exec "$@"'
            return ["ip", "netns", "exec", names[role], "unshare", "--mount", "sh", "-c", private, disk, *command]

        def python(role, code, given=""):
            command = on(role, sys.executable, "-c", code)
            return subprocess.run(command, env=env, input=given, text=True, check=True, stdout=subprocess.PIPE).stdout

        upload = f"""import fsspec, json, os, sys
assert not os.listdir("{disk}")
for name, text in json.load(sys.stdin).items():
    fsspec.filesystem("s3").pipe_file("{ROOT}/project/" + name, text.encode())"""
        python("driver", upload, inputs)
        dask, scheduler = [sys.executable, "-m", "dask"], f"tcp://{ADDRESSES['driver']}:8786"
        options = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        stack.enter_context(running(*on("driver", *dask, "scheduler", "--host", scheduler, *options), env=env))
        for _ in range(2):
            worker = on("workers", *dask, "worker", scheduler, "--nthreads", "1", "--no-nanny", *options)
            stack.enter_context(running(*worker, env=env))
        wait_for(lambda: subprocess.check_output(on("driver", "ss", "-Hltn", "sport = 8786")))
        run = on("driver", *MTPIPE, "run", WORKFLOW, "--workdir", WORK, "--cluster", scheduler)
        subprocess.run(run, env=env, check=True, timeout=600)
        found = python("workers", f"from tests.workflow.undisturbed import *; print(results('{WORK}'))")
    assert found == f"{expected}\n"
