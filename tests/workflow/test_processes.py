"""Runs in processes of their own, with the local cluster that starts by itself."""

import json
import os
import pty
import re
import signal
import subprocess
import sys
import urllib.request
from contextlib import suppress

import psutil
import pytest

import mtpipe
from mtpipe.stages.graph import NAMES
from tests.projects import MTPIPE, WORKFLOW, contents, made, report_of, run_args, wait_for

# A parser that notes each call, and holds the shard with the first sentence for as long as the file `hold` is there.
PARSER = """
import os, pathlib, sys, time
assert not sys.flags.safe_path
folder, lines = pathlib.Path(__file__).parent, sys.stdin.read().splitlines()
(folder / f"call-{os.getpid()}").write_text(lines[0])
first = (folder / "train.en").read_text().splitlines()[0]
if "".join(lines[0].split()).lower() == "".join(first.split()).lower():
    (folder / "worker.new").write_text(str(os.getppid()))
    (folder / "worker.new").rename(folder / "worker")
    worker = os.getppid()
    while (folder / "hold").exists() and os.getppid() == worker:
        time.sleep(0.02)
for line in lines:
    print("(S", *(f"(W {word})" for word in line.split()), ")")
"""


def alive(processes):
    def runs(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(runs, processes))


@pytest.fixture
def held(project):
    """A run in the middle of its parse stage: one task is held, and the others are done."""
    (project / "parser.py").write_text(PARSER)
    (project / "workflow.toml").write_text(
        f"{WORKFLOW}[parse]\ncommand = {json.dumps([sys.executable, 'parser.py'])}\n"
    )
    (project / "hold").touch()
    command = [*MTPIPE, *run_args(project), "--until", "parse", "--workers", "2"]
    shards = len(list(project.glob("work/latest/prepare/pairs/*")))
    assert shards > 2
    with (project / "stderr").open("w") as stderr:
        driver = psutil.Popen(command, stderr=stderr, stdout=subprocess.DEVNULL, start_new_session=True)
    try:
        receipts = "work/artifacts/parse/*.partial/scratch/_receipts/*.json"
        wait_for(lambda: driver.poll() is not None or ((project / "worker").exists() and any(project.glob(receipts))))
        assert driver.poll() is None, (project / "stderr").read_text()
        yield driver
    finally:
        (project / "hold").unlink(missing_ok=True)
        driver.kill() if driver.poll() is None else None
        driver.wait()


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM", "SIGKILL"])
def test_an_ended_run_leaves_no_process_and_its_finished_shards_are_kept(project, held, cli, how):
    assert mtpipe.status(project / "work")["main"]["parse"].state == "running"
    family = held.children(recursive=True)
    os.killpg(held.pid, signal.SIGINT) if how == "Ctrl-C" else held.send_signal(getattr(signal, how))
    assert held.wait(60) == (-signal.SIGKILL if how == "SIGKILL" else 1)
    wait_for(lambda: not alive(family), 60)
    if how != "SIGKILL":
        assert (project / "stderr").read_text().splitlines()[2:] == ["mtpipe: interrupted."]
    assert "interrupted" in mtpipe.status(project / "work")["main"]["parse"].detail
    assert mtpipe.Translator.load(project / "work").translate("Merhaba.")

    finished = len(list(project.glob("work/artifacts/parse/*.partial/scratch/_receipts/*.json")))
    for path in [project / "hold", *project.glob("call-*")]:
        path.unlink()
    assert cli(*run_args(project), "--until", "parse").status == 0
    shards = len(list(project.glob("work/latest/parse/0*")))
    assert finished and len(list(project.glob("call-*"))) == shards - finished
    assert report_of(project / "work")["parse"]["parsed"] == 160


def test_a_run_listens_on_loopback_only_and_outlives_a_worker(project, held):
    family = [held, *held.children(recursive=True)]
    sockets = []
    for process in family:
        with suppress(psutil.NoSuchProcess):
            sockets += [one for one in process.net_connections() if one.status == psutil.CONN_LISTEN]
    assert len(sockets) >= 4 and {one.laddr.ip for one in sockets} == {"127.0.0.1"}

    link = re.search(r"http://127\.0\.0\.1:\d+/status", (project / "stderr").read_text())[0]
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(link, timeout=120) as page:
        assert b"Bokeh" in page.read()

    (worker,) = (process for process in family if process.pid == int((project / "worker").read_text()))
    worker.kill()
    (project / "hold").unlink()
    assert held.wait(120) == 0
    assert report_of(project / "work")["parse"]["parsed"] == 160
    assert "Traceback" not in (project / "stderr").read_text()


def test_a_script_with_no_main_guard_and_one_worker_gives_the_bytes_that_two_gave(project):
    script = project / "scripts" / "train.py"
    script.parent.mkdir()
    script.write_text("import mtpipe\nprint('once')\nmtpipe.run('workflow.toml', 'alone', workers=1)\n")
    (project / "numba.py").write_text("raise SystemExit('a file in the current folder was imported')")
    done = subprocess.run([sys.executable, script], cwd=project, capture_output=True, text=True, check=True)
    assert done.stdout == "once\n" and "Traceback" not in done.stderr
    assert made(report_of(project / "alone")) == set(NAMES)
    for stage in NAMES:
        one, two = (contents(project / name / "latest" / stage) for name in ("alone", "work"))
        del one["_manifest.json"], two["_manifest.json"]  # it has the times
        assert one and one == two, stage


@pytest.mark.parametrize("arguments", [["--help"], ["status", "work"], ["run", "workflow.toml", "--workdir", "work"]])
def test_a_command_with_nothing_to_compute_imports_nothing_heavy(project, arguments):
    command = [sys.executable, "-X", "importtime", *MTPIPE[1:], *arguments]
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "cyclopts" in imported and not imported & {"numpy", "numba", "pyarrow", "pandas", "dask", "distributed"}


def test_a_terminal_gets_progress_bars(project, client):
    command = [*MTPIPE, *run_args(project), "--force", "tune", "--cluster", client.scheduler.address]
    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=terminal, env=os.environ | {"TERM": "xterm"}) as run:
        os.close(terminal)
        with suppress(OSError):  # how Linux says that the other end has closed
            while data := os.read(screen, 4096):
                shown += data
        assert re.fullmatch(rb"test: BLEU [\w .]+\n", run.stdout.read())
    os.close(screen)
    assert re.search(rb"tune: decode .*\d/\d", shown) and b"tune: done" in shown
