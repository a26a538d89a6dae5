"""What a run keeps about its cluster, in a folder of its own, so that other commands can find it and clear up after it.

A run's record is written before its first job is sent, and removed once the queue has none of its jobs.
"""

import getpass
import logging
import os
import secrets
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy from platformdirs import user_state_path

from mtpipe.core.files import PathLike, digest_value, location, read_json
from mtpipe.workflow.grid import queues

DRIVER = "driver"  # the job that `submit` sends; the others are worker-1 and so on
SUBMITTED = "MTPIPE_SUBMITTED"  # in the environment of a submitted driver: the folder that `submit` made for it
MARK = ".reachable"  # an empty file, by which a worker can tell that it sees a work directory
_DIGITS = 7  # in the name of a run's folder, beside which the user may keep profiles
_LOG_LINES, _LOG_BYTES = 6, 4096  # of a job's log, in a message


def is_url(workdir: PathLike) -> bool:
    return not isinstance(location(workdir), Path)


def clusters_of(workdir: PathLike | None) -> Path:
    """Batch systems need real files, so those of a work directory that is a URL, or of none, are in the user's home."""
    if workdir is not None and not is_url(workdir):
        return location(workdir).absolute() / "cluster"
    return user_state_path("mtpipe") / "cluster" / (digest_value(str(location(workdir)))[:16] if workdir else "unnamed")


def read_if_there(path: Path) -> dict[str, Any]:
    try:
        return dict(read_json(path))
    except FileNotFoundError, NotADirectoryError, ValueError:
        return {}


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @staticmethod
    def new(parent: Path) -> RunFolder:
        return RunFolder(parent / f"mtpipe-{secrets.token_hex()[:_DIGITS]}")

    @property
    def worker_jobs(self) -> str:
        """Their name in the queue. PBS allows 15 characters."""
        return f"{self.path.name}w"

    @property
    def driver_job(self) -> str:
        return f"{self.path.name}d"

    @property
    def key(self) -> Path:
        return self.path / "key.pem"

    @property
    def record(self) -> Path:
        return self.path / "cluster.json"

    @property
    def wish(self) -> Path:
        """The size that `cluster scale` has asked for."""
        return self.path / "scale.json"

    @property
    def submission(self) -> Path:
        return self.path / "submission.json"

    @property
    def exit_status(self) -> Path:
        return self.path / "driver.status"

    def log(self, job: str) -> Path:
        return self.path / f"{job}.log"

    def queue_log(self, job: str) -> Path:
        """What the batch system says, such as that the job ran out of memory."""
        return self.path / f"{job}.out"

    def last_words(self, job: str) -> str:
        lines = []
        for path in filter(Path.is_file, (self.log(job), self.queue_log(job))):
            with path.open("rb") as file:
                file.seek(max(0, path.stat().st_size - _LOG_BYTES))
                lines += file.read().decode(errors="replace").strip().splitlines()
        return "\n".join(lines[-_LOG_LINES:])

    def sweep(self, grace: float = 0) -> None:
        """Leaves nothing of the run's cluster but its scripts and logs."""
        record = read_if_there(self.record)
        self.key.unlink(missing_ok=True)
        if record.get("kind") in queues.KINDS and record["folder"] == str(self.path.resolve()):  # and not a copy of it
            queues.drain(record["kind"], self.worker_jobs, grace)
        if record:  # a job that has yet to start keeps what it has been asked for
            self.wish.unlink(missing_ok=True)
        self.record.unlink(missing_ok=True)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)


def run_folders(workdir: PathLike) -> list[RunFolder]:
    return [RunFolder(path) for path in sorted(clusters_of(workdir).glob("mtpipe-" + "[0-9a-f]" * _DIGITS))]


def own_folder(workdir: PathLike | None) -> RunFolder:
    """That of the run in this process."""
    parent, given = clusters_of(workdir), Path(os.environ.get(SUBMITTED, ""))
    return RunFolder(given) if given.parent == parent else RunFolder.new(parent)


def ways_to_watch(record: dict[str, Any], submission: dict[str, Any]) -> list[str]:
    """The dashboard's address and, unless the user is at the driver's machine, the command that tunnels to it."""
    port, host = record["dashboard_port"], record["host"]
    lines = [f"Dask dashboard: http://127.0.0.1:{port}/status"]
    if record["kind"] != "local" or submission:
        user, login = getpass.getuser(), submission.get("host", host)
        jump = f"-J {user}@{login} " * (login != host)
        lines.append(f"To reach it from your own machine: ssh -N -L {port}:127.0.0.1:{port} {jump}{user}@{host}")
    return lines


def clear_leftovers(workdir: PathLike) -> None:
    """For the holder of the lock: cancels the jobs of dead runs, and drops the logs of earlier ones."""
    own = own_folder(workdir)
    for folder in run_folders(workdir):
        over = folder.record.exists() or folder.exit_status.exists() or not (folder.path / f"{DRIVER}.sh").exists()
        try:
            folder.sweep()
        except queues.QueueError as error:
            logging.getLogger(__name__).warning("Jobs named %s may be left in the queue. %s", folder.worker_jobs, error)
            continue
        if over and folder != own:
            folder.remove()
