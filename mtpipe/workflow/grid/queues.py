"""Asking a batch system about jobs, and cancelling them.

Jobs are looked up by a random name and never by a stored number, which may be another job's by the time it is used.
"""

import getpass
import re
import subprocess
import time
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from mtpipe.core.errors import MtpipeError

_ANSWER_S, _LEAVE_S = 120, 90  # how long a command may take, and a cancelled job to leave the queue


class QueueError(MtpipeError):
    """The batch system refused, or did not answer."""


class _Queue(NamedTuple):
    listing: tuple[str, ...]  # the command that lists jobs
    row: str  # matches a job of that name in its output
    cancel: str
    words: Mapping[str, str] = {}  # for states that it gives as codes


_QUEUES = {
    "slurm": _Queue(
        ("squeue", "--noheader", "--all", "--user={user}", "--name={name}", "--format=%i %T %R"),
        r"^(?P<id>\d+) (?P<state>.*)$",
        "scancel",
    ),
    "sge": _Queue(  # the name in the table is cut to ten characters
        ("qstat", "-r", "-u", "{user}"),
        r"^ *(?P<id>\d+)(?: +\S+){{3}} +(?P<state>\S+).*\n\s+Full jobname: +{name}$",
        "qdel",
        {"qw": "waiting", "hqw": "held", "Eqw": "in error", "r": "running"},
    ),
    "pbs": _Queue(  # Torque goes on listing completed jobs, as C
        ("qstat",),
        r"^(?P<id>\d+)\S* +{name} +\S+ +\S+ +(?P<state>[^CF\s]) ",
        "qdel",
        {"Q": "waiting", "H": "held", "R": "running", "E": "exiting"},
    ),
    "lsf": _Queue(("bjobs", "-w"), r"^(?P<id>\d+) +\S+ +(?!DONE|EXIT)(?P<state>\S+) .* {name} ", "bkill"),
    "htcondor": _Queue(
        ("condor_q", "-af:j", "JobStatus", "JobBatchName"),
        r"^(?P<id>\d+\.\d+) +(?P<state>[^34\s]) +{name}$",
        "condor_rm",
        {"1": "idle", "2": "running", "5": "held"},
    ),
}
KINDS = frozenset(_QUEUES)


def call(*command: str, **options: Any) -> str:
    """A command's output. It has its own session, so that Ctrl-C cannot lose the number of a job that it sent."""
    try:
        done = subprocess.run(
            command, capture_output=True, errors="replace", timeout=_ANSWER_S, start_new_session=True, **options
        )
    except FileNotFoundError:
        raise QueueError(f"There is no {command[0]} here. Run this on a machine that can submit jobs.") from None
    except subprocess.TimeoutExpired:
        raise QueueError(f"{command[0]} gave no answer in {_ANSWER_S} s.") from None
    if done.returncode and "No unfinished job found" not in done.stderr:  # to some LSFs an empty queue is an error
        raise QueueError(f"{command[0]} failed: {' '.join((done.stderr or done.stdout).split()).rstrip('.')}.")
    return str(done.stdout)


def states(kind: str, name: str) -> dict[str, str]:
    """The state of each unfinished job of this name, by its number."""
    queue = _QUEUES[kind]
    listing = call(*(word.format(user=getpass.getuser(), name=name) for word in queue.listing))
    rows = re.finditer(queue.row.format(name=re.escape(name)), listing, re.MULTILINE)
    return {row["id"]: queue.words.get(row["state"], row["state"]) for row in rows}


def cancel(kind: str, jobs: Iterable[str]) -> None:
    call(_QUEUES[kind].cancel, *jobs)


def drain(kind: str, name: str, grace: float = 0) -> None:
    """Cancels every job of this name that has not ended within `grace` seconds, and waits until the queue has none."""
    started, cancelled, refusal = time.monotonic(), set[str](), ""
    while jobs := states(kind, name):
        waited = time.monotonic() - started
        if waited > _LEAVE_S:
            raise QueueError(f"The jobs {' '.join(jobs)} are cancelled, but still in the queue. {refusal}".strip())
        try:
            if waited >= grace and (fresh := jobs.keys() - cancelled):
                cancel(kind, fresh)
                cancelled |= fresh
        except QueueError as error:  # as when one has just ended
            refusal = str(error)
        time.sleep(0.1 + waited / 4)
