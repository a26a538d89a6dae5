"""What grids do to a run. Each result must be, byte for byte, that of the undisturbed run of the `project` fixture."""

import os
import random
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import psutil
import pytest
from distributed import Client, LocalCluster, WorkerPlugin

import mtpipe
from mtpipe.core.files import read_json, sizes_in, write_json
from mtpipe.core.store import MANIFEST, Draft
from mtpipe.stages.graph import NAMES
from mtpipe.stages.job import Task
from mtpipe.workflow import tasks
from mtpipe.workflow.cleaning import clean
from tests.object_store import running, works
from tests.projects import MTPIPE, contents, made, report_of, run_args, wait_for
from tests.workflow.undisturbed import results

HEAVY = NAMES[:-1]


class Hook(WorkerPlugin):
    """Calls `action(stage, task)` in each task, when it has written its files but not yet its receipt."""

    def __init__(self, action):
        self.action = action

    def setup(self, worker):
        self.accept = accept = Draft.accept

        def hooked(draft, task, folder, receipt):
            self.action(draft.final.parent.name, task)
            return accept(draft, task, folder, receipt)

        Draft.accept = hooked

    def teardown(self, worker):
        Draft.accept = self.accept


@contextmanager
def hooked(client, action, *arguments):
    client.register_plugin(Hook(partial(action, *arguments)), name="hook")
    try:
        yield
    finally:
        client.wait_for_workers(1)
        client.unregister_worker_plugin("hook")


def first_time(marker):
    try:
        marker.mkdir()
    except FileExistsError:
        return False
    return True


def driver(project, workdir, client, **options):
    command = ["run", project / "workflow.toml", "--workdir", workdir, "--cluster", client.scheduler.address]
    return running(*MTPIPE, *command, **options)


def die_once(markers, stage, task):
    if stage in HEAVY and first_time(markers / stage):
        os.kill(os.getpid(), signal.SIGKILL)


def test_a_worker_is_killed_in_each_heavy_stage(project, client, tmp_path):
    with hooked(client, die_once, tmp_path):
        mtpipe.run(project / "workflow.toml", project / "killed", cluster=client)
    assert {path.name for path in tmp_path.iterdir()} == set(HEAVY)
    assert results(project / "killed") == results(project / "work")


def note_and_hold(folder, stage, task):
    with (folder / "calls").open("a") as calls:
        print(stage, task, file=calls)
    while (stage, task) == ("tune", "decode-2-0") and (folder / "hold").exists():
        time.sleep(0.02)


def test_the_driver_is_killed_at_random_moments_and_then_interrupted_in_tuning(project, client, tmp_path):
    def calls():
        return (tmp_path / "calls").read_text().splitlines()

    work, chance = project / "killed", random.Random(5)
    (tmp_path / "hold").touch()
    (tmp_path / "calls").touch()
    with hooked(client, note_and_hold, tmp_path):
        try:
            for count in sorted(chance.sample(range(1, 45), 3)):
                with driver(project, work, client):
                    wait_for(lambda count=count: len(calls()) >= count)
                    time.sleep(chance.random() / 20)
            with driver(project, work, client) as process:
                wait_for(lambda: "tune decode-2-0" in calls())
                process.send_signal(signal.SIGINT)
                assert process.wait(60) == 1
        finally:
            (tmp_path / "hold").unlink()
        assert made(mtpipe.run(project / "workflow.toml", work, cluster=client)) == {"tune", "decode", "evaluate"}
    assert calls().count("tune decode-1-0") == calls().count("tune optimise-1-0") == 1
    assert len(calls()) - len(set(calls())) <= 4 * len(client.nthreads())  # just those that were running
    assert results(work) == results(project / "work")


def test_a_disk_that_is_full_again_and_again(project, cli, tmp_path):
    def mount(options):
        return works("mount", "-t", "tmpfs", "-o", options, "small", tmp_path)

    if not mount("size=16k"):
        pytest.skip("needs root, to mount a small disk")
    try:
        size, stopped = 16, []
        while (outcome := cli("run", project / "workflow.toml", "--workdir", tmp_path / "work")).status:
            assert outcome.status == 1 and f"The disk of {tmp_path}" in outcome.err, outcome
            assert "Traceback" not in outcome.err
            stopped += re.findall(r"The stage (\w+) stopped", outcome.err)
            size += size // 2
            assert mount(f"remount,size={size}k")
        assert len(set(stopped)) >= 4
        assert results(tmp_path / "work") == results(project / "work")
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)


def test_artifacts_that_are_truncated_or_deleted(project, cli):
    work, expected = project / "work", results(project / "work")
    shutil.rmtree((work / "latest/lm").resolve())
    (work / "latest/align/00001.parquet").unlink()
    os.truncate(next(work.glob("latest/aggregate/rules/*")), 100)
    os.truncate(work / "latest/decode" / MANIFEST, 10)
    assert "missing or cut short" in mtpipe.status(work)["main"]["align"].detail
    assert cli(*run_args(project)).status == 0
    assert made(report_of(work)) == {"lm", "align", "aggregate", "decode"} and results(work) == expected


def test_two_drivers_start_on_one_new_directory(project, client):
    work, options = project / "twice", {"stderr": subprocess.PIPE, "text": True}
    with driver(project, work, client, **options) as one, driver(project, work, client, **options) as two:
        messages = one.communicate()[1] + two.communicate()[1]
    assert one.returncode == two.returncode == 0
    assert sorted(re.findall(r"(\w+): done", messages)) == sorted(NAMES)
    assert results(work) == results(project / "work")


def test_workers_with_a_cold_kernel_cache_start_at_once_from_a_read_only_install(project, tmp_path):
    install, cache = tmp_path / "install", tmp_path / "cache"
    shutil.copytree(Path(mtpipe.__file__).parent, install / "mtpipe")
    shutil.copytree(Path(mtpipe.__file__).parents[1] / "cluster", install / "cluster")
    prefix = ["unshare", "--mount", "sh", "-c", 'mount --bind -o ro "$0" "$0" && exec "$@"', install]
    if not works(*prefix, "true"):  # not root, so permissions will do
        prefix = []
        subprocess.run(["chmod", "-R", "a-w", install], check=True)
    before, env = contents(install), os.environ | {"PYTHONPATH": str(install), "MTPIPE_CACHE": str(cache)}
    command = [*prefix, *MTPIPE, *run_args(project), "--workers", "3", "--force", "parse"]
    expected = results(project / "work")
    done = subprocess.run(command, cwd=project, env=env | {"NUMBA_DEBUG_CACHE": "1"}, capture_output=True, text=True)
    subprocess.run(["chmod", "-R", "u+w", install], check=True)
    saved = re.findall(r"data saved to (.*)", done.stdout)
    assert done.returncode == 0 and saved and len(saved) == len(set(saved)), done
    assert "data loaded" in done.stdout and contents(install) == before and results(project / "work") == expected


def read_the_whole_grammar(folder, stage, task):
    from mtpipe.grammar.packed import Grammar

    sys.grammar = Grammar.open(folder)  # which stays open, as a worker's model does
    sys.grammar.packed.view("target")[::1024].sum()
    time.sleep(0.3)  # Dask looks every 0.1 s


def test_a_mapped_grammar_larger_than_a_workers_memory_limit(project):
    limit, packed, expected = 700 << 20, project / "work/latest/pack", results(project / "work", ["decode"])
    header, manifest = read_json(packed / "grammar.json"), read_json(packed / MANIFEST)
    header["bytes"]["target"] = limit + (50 << 20)
    os.truncate(packed / "target.bin", header["bytes"]["target"])  # what it gains takes no disk
    write_json(packed / "grammar.json", header)
    for name, file in manifest["files"].items():
        file["size"] = (packed / name).stat().st_size
    write_json(packed / MANIFEST, manifest)
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    try:
        with LocalCluster(memory_limit=limit, **options) as cluster, Client(cluster, set_as_default=False) as client:
            (pid,) = client.run(os.getpid).values()
            with hooked(client, read_the_whole_grammar, packed):
                mtpipe.run(project / "workflow.toml", project / "work", cluster=client, force="decode")
            assert psutil.Process(pid).memory_info().rss > limit
    finally:
        os.truncate(packed / "target.bin", 0)
    assert results(project / "work", ["decode"]) == expected


def fail(chosen, how, stage, task):
    if f"{stage} {task}" == chosen:
        how()


def raise_error():
    raise ZeroDivisionError("a fault of the program")


@pytest.mark.parametrize(
    ("task", "how", "reason"),
    [
        ("prepare tokenize_pairs-1-1", raise_error, "ZeroDivisionError"),
        ("extract extract-1-1", raise_error, "ZeroDivisionError"),
        ("parse parse-1-1", partial(signal.raise_signal, signal.SIGKILL), "killed every worker"),
    ],
)
def test_a_shard_that_always_fails_is_named_by_its_lines(project, client, cli, task, how, reason):
    import pyarrow.parquet as pq

    stage, lines = task.split()[0], pq.read_table(project / "work/latest/prepare/pairs/00001.parquet")["line"]
    with hooked(client, fail, task, how):
        outcome = cli(*run_args(project), "--force", stage)
    log = project / "work" / "logs" / f"{stage}.log"
    where = f"The stage {stage} failed on lines {lines[0].as_py() + 1}-{lines[-1].as_py() + 1} of {project}/train.tr"
    message = outcome.err.splitlines()[-1]
    assert outcome.status == 1 and where in message and reason in message and str(log) in message
    assert where in log.read_text() and ("in raise_error" in log.read_text() or stage == "parse")


def die_four_times(markers, stage, task):
    if task == "parse-1-1" and any(first_time(markers / str(number)) for number in range(4)):
        os.kill(os.getpid(), signal.SIGKILL)


def test_a_task_that_dask_gives_up_on_is_tried_alone_before_it_is_blamed(project, client, tmp_path):
    expected = results(project / "work")
    with hooked(client, die_four_times, tmp_path):
        mtpipe.run(project / "workflow.toml", project / "work", cluster=client, force="parse")
    assert len(list(tmp_path.iterdir())) == 4 and results(project / "work") == expected


def fail_once(marker, stage, task):
    if task == "parse-1-1" and first_time(marker):
        raise OSError("a passing fault")


def test_a_task_that_fails_once_is_tried_again_even_in_a_bundle(project, client, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "_BUNDLES", 1)
    monkeypatch.setattr(tasks, "_BUNDLES_PER_CORE", 0)
    expected = results(project / "work")
    with hooked(client, fail_once, tmp_path / "failed"):
        mtpipe.run(project / "workflow.toml", project / "work", cluster=client, force="parse")
    assert (tmp_path / "failed").exists() and results(project / "work") == expected


def test_a_task_that_outlives_its_driver_leaves_no_receipt_for_half_its_files(tmp_path):
    def write(out):
        (out / "first").write_text("swept away")
        Draft.start(tmp_path / "key", afresh=False)  # the next run
        write_json(out / "scratch" / "second", "kept")

    draft = Draft.start(tmp_path / "key", afresh=False)
    with pytest.raises(FileNotFoundError):
        Task("write", draft, write, ()).run()
    assert not draft.finished()


def test_clean_shows_and_then_removes_what_the_last_run_does_not_need(project, client, cli):
    work, expected = project / "work", results(project / "work")
    assert cli(*run_args(project), "--set", "decode.pop_limit=5").status == cli(*run_args(project)).status == 0
    with hooked(client, fail, "lm count-1-0", raise_error):
        assert cli(*run_args(project), "--set", "lm.order=3").status == 1
        assert cli(*run_args(project), "--force", "lm").status == 1
    before, shown = sizes_in(work / "artifacts"), cli("clean", work)
    names = [line.split()[-1] for line in shown.out.splitlines()]
    assert [name.split("/")[1] for name in names][:3] == ["lm", "tune", "decode"] and names[0].endswith(".partial")
    assert "--remove" in shown.err and sizes_in(work / "artifacts") == before
    assert cli("clean", work, "--remove").out == shown.out and not clean(work)
    assert len(list(work.glob("artifacts/lm/*.partial"))) == 1  # the last run's own
    assert cli(*run_args(project)).status == 0 and not made(report_of(work)) and results(work) == expected
    assert cli("clean", project).refused("not a work directory")


def test_a_dry_run_estimates_the_disk_of_what_is_to_be_made(project, cli):
    def estimate(*arguments):
        said = cli("run", project / "workflow.toml", "--dry-run", *arguments).err
        number, unit = re.search(r"Disk: roughly ([\d.]+) (\w+)", said).groups()
        return float(number) * {"kB": 1e3, "MB": 1e6}[unit]

    new, used = ("--workdir", project / "new"), sum(sizes_in(project / "work" / "artifacts").values())
    assert used / 2 < estimate(*new) < 10 * used and estimate(*new, "--until", "align") < used / 20
    assert estimate(*new, "--set", "seeds=3") == estimate(*new)
    assert "nothing to train" in cli(*run_args(project), "--dry-run").err
