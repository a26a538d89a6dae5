"""Following a run from another process, or another machine: its job, its workers and its logs. All by files."""

import socket
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, write_json, write_text
from mtpipe.core.workdir import WorkDir
from mtpipe.workflow.grid import queues
from mtpipe.workflow.grid.records import DRIVER, RunFolder, read_if_there, run_folders, ways_to_watch
from mtpipe.workflow.journal import is_running
from mtpipe.workflow.profiles import MOST_WORKERS

_CANCELLED = "cancelled"  # in place of an exit status
_FOLLOW_S, _ASK_S = 0.5, 15  # between looks at a log, and questions to the queue


@dataclass(frozen=True)
class SubmittedJob:
    id: str
    state: str  # the queue's own words until it has ended; then done, failed, cancelled or killed
    ended: bool
    log: Path


@dataclass(frozen=True)
class Workers:
    connected: int
    wanted: int
    watching: list[str]  # how to get to the dashboard


def _submitted(workdir: PathLike) -> RunFolder | None:
    return next((folder for folder in run_folders(workdir) if folder.submission.exists()), None)


def _process(submission: dict[str, Any]) -> psutil.Process | None:
    """The shell of a run that was detached, if that number is still its own."""
    if submission["host"] != socket.gethostname():
        raise queues.QueueError(f"The run was started on {submission['host']}. Ask there.")
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(submission["id"]))
        if abs(process.create_time() - submission["started"]) < 2 and process.status() != psutil.STATUS_ZOMBIE:
            return process
    return None


def _state(folder: RunFolder, submission: dict[str, Any]) -> str | None:
    try:
        if submission["kind"] in queues.KINDS:
            return next(iter(queues.states(submission["kind"], folder.driver_job).values()), None)
        return "running" if _process(submission) else None
    except queues.QueueError as error:
        return f"unknown. {error}"


def submitted_job(workdir: PathLike) -> SubmittedJob | None:
    """The job of the last `submit`, unless another run has come since."""
    if not (folder := _submitted(workdir)):
        return None
    submission = read_if_there(folder.submission)
    if not folder.exit_status.exists() and (state := _state(folder, submission)):
        return SubmittedJob(submission["id"], state, False, folder.log(DRIVER))
    status = folder.exit_status.read_text().strip() if folder.exit_status.exists() else None
    state = {"0": "done", _CANCELLED: "cancelled", None: "killed"}.get(status, "failed")
    return SubmittedJob(submission["id"], state, True, folder.log(DRIVER))


def _live(workdir: PathLike) -> RunFolder | None:
    folders = [folder for folder in run_folders(workdir) if folder.record.exists()]
    return folders[0] if folders and is_running(WorkDir.at(workdir)) else None


def workers_of(workdir: PathLike) -> Workers | None:
    """Those of the run that is going on, if it has started a cluster."""
    if not ((folder := _live(workdir)) and (record := read_if_there(folder.record))):
        return None
    return Workers(record["workers"], record["wanted"], ways_to_watch(record, read_if_there(folder.submission)))


def scale(workdir: PathLike, workers: int, *, max_workers: int | None = None) -> None:
    """Changes the number of workers of a run that is going on or waits in the queue. With `max_workers`, it adapts."""
    if not 1 <= workers <= (workers if max_workers is None else max_workers) <= MOST_WORKERS:
        raise InputError(f"Give 1 to {MOST_WORKERS:,} workers, and no --max-workers that is less.")
    job = None if (folder := _live(workdir)) else submitted_job(workdir)
    if not (folder := folder or (RunFolder(job.log.parent) if job and not job.ended else None)):
        raise InputError(f"No run in {workdir} has workers of its own now. Give --workers to the next one.")
    write_json(folder.wish, {"workers": workers, "max_workers": max_workers})


def cancel(workdir: PathLike) -> bool:
    """Ends a submitted run and its workers, and waits until they have gone. False if there was none to end."""
    job = submitted_job(workdir)
    if job and not job.ended:
        folder = RunFolder(job.log.parent)
        if (submission := read_if_there(folder.submission))["kind"] in queues.KINDS:
            queues.drain(submission["kind"], folder.driver_job)
        else:
            _end(submission)
        folder.sweep()
        write_text(folder.exit_status, _CANCELLED)
        return True
    if is_running(directory := WorkDir.at(workdir)):
        raise InputError(f"The run in {workdir} was not submitted. Press Ctrl-C where it runs.")
    directory.record()  # refuses a folder that is no work directory
    for folder in run_folders(workdir):
        folder.sweep()
    return False


def _end(submission: dict[str, Any]) -> None:
    """The shell's child is the driver, or a set-up line. Each gets one signal, so that it can clear up."""
    with suppress(psutil.NoSuchProcess):
        if shell := _process(submission):
            for process in (shell, *shell.children()):
                process.terminate()
    while _process(submission):
        time.sleep(0.1)


def logs(workdir: PathLike, *, workers: bool = False, follow: bool = False) -> Iterator[str]:
    """The text of a submitted run's log, or of its worker jobs' logs. With `follow`, it goes on until the run ends."""
    folders = [folder for folder in run_folders(workdir) if workers or folder.submission.exists()]
    if not folders:
        raise InputError(f"{workdir} has no logs of {'worker jobs' if workers else 'a submitted run. Try --workers'}.")
    folder = max(folders, key=lambda folder: folder.path.stat().st_mtime)
    read: dict[Path, int] = {}
    last, asked, over = None, 0.0, not follow
    while True:
        if not over and (folder.exit_status.exists() or time.monotonic() - asked > _ASK_S):
            job, asked = submitted_job(workdir), time.monotonic()
            over = job.ended if job else not is_running(WorkDir.at(workdir))
        files = folder.path.glob("worker-*" if workers else f"{DRIVER}.*")
        for path in sorted((path for path in files if path.suffix in (".log", ".out")), key=_in_order):
            with path.open("rb") as file:
                file.seek(read.get(path, 0))
                text = file.read()
            if text := text if over else text[: text.rfind(b"\n") + 1]:
                read[path] = read.get(path, 0) + len(text)
                yield f"==> {path.name} <==\n" * (workers and path != last) + text.decode(errors="replace")
                last = path
        if over:
            return
        time.sleep(_FOLLOW_S)


def _in_order(path: Path) -> tuple[int, str]:
    return len(path.name), path.name
