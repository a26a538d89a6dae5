"""Keeps as many workers as the run wants. Dask's own clusters neither replace a job nor notice one that never came.

- A job counts from when it is sent until its workers retire or the queue no longer has it.
- The queue is asked only about jobs that have no worker, and less often the longer that lasts.
- A job that ends before any of its workers connects has failed. With no worker at all, a few of those end the run.
"""

import logging
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from distributed.core import Status

from mtpipe.core.errors import InputError, MtpipeError
from mtpipe.workflow.grid.launchers import Launcher
from mtpipe.workflow.grid.queues import QueueError
from mtpipe.workflow.grid.records import RunFolder
from mtpipe.workflow.grid.worker import RETIRE

log = logging.getLogger(__name__)
_ASK_S, _TELL_S = (1, 30), (10, 1800)  # the least and most time between questions to the queue, and between messages
_PAUSE_S = 60  # before another try, when the queue refuses or jobs go on failing


@dataclass
class _Job:
    id: str
    cores: int
    sent: float = field(default_factory=time.monotonic)
    came: bool = False  # whether any of its workers has ever connected
    retiring: bool = False


class Keeper:
    def __init__(self, cluster: Any, launcher: Launcher, folder: RunFolder, cores: int, tries: int) -> None:
        self._cluster, self._launcher, self._folder, self._cores, self._tries = cluster, launcher, folder, cores, tries
        self._jobs: dict[str, _Job] = {}
        self._states: dict[str, str] = {}
        self._count = self._failures = 0  # jobs sent, and failures since a job last came
        self._ask_at = self._send_at = 0.0
        self._alone_since, self._tell_after = time.monotonic(), float(_TELL_S[0])

    async def _workers(self) -> dict[str, dict[str, bool]]:
        """By job and address, whether each takes tasks."""
        found: dict[str, dict[str, bool]] = defaultdict(dict)
        for address, worker in self._cluster.scheduler.workers.items():
            found[str(worker.name).partition(".")[0]][address] = worker.status in (Status.init, Status.running)
        return dict(found)

    def step(self, wanted: int) -> None:
        workers = self._cluster.sync(self._workers)
        for name in workers.keys() & self._jobs.keys():
            job = self._jobs[name]
            if not job.came:
                job.came, self._failures = True, 0
                log.info("Job %s has started, with %s.", job.id, _counted(job.cores, "worker"))
            if not job.retiring and not all(workers[name].values()):
                job.retiring = True
                log.info("Job %s nears its time limit. Its workers retire, and are replaced.", job.id)
        self._look_after([name for name in self._jobs if name not in workers], bool(workers))
        self._shrink(wanted, workers)
        self._grow(wanted, bool(workers))
        self._report(bool(workers))

    def _size(self) -> int:
        return sum(job.cores for job in self._jobs.values() if not job.retiring)

    def _look_after(self, absent: list[str], others: bool) -> None:
        now = time.monotonic()
        if not absent or now < self._ask_at:
            return
        waited = min(now - self._jobs[name].sent for name in absent)
        self._ask_at = now + min(max(waited / 10, _ASK_S[0]), _ASK_S[1])
        try:
            self._states = self._launcher.states()
        except QueueError as error:  # a busy queue says nothing about the jobs
            self._states = {self._jobs[name].id: f"unknown: {error}" for name in absent}
        for name in absent:
            if self._jobs[name].id not in self._states:
                job = self._jobs.pop(name)
                if not job.came:
                    self._fail(MtpipeError(self._autopsy(name, job)), others)
                elif not job.retiring:
                    log.info("Job %s has ended, and is replaced. Its log is %s.", job.id, self._folder.log(name))

    def _autopsy(self, name: str, job: _Job) -> str:
        if not self._folder.log(name).exists():
            return (
                f"Job {job.id} left the queue without writing its log in {self._folder.path}. Its node cannot see the "
                f"work directory, or it was cancelled. {self._folder.last_words(name)}"
            ).strip()
        words = self._folder.last_words(name).removeprefix("mtpipe: ")
        return f"Job {job.id} ended before its workers came (its log is {self._folder.log(name)}): {words}"

    def _fail(self, error: MtpipeError, others: bool) -> None:
        self._failures += 1
        if self._failures >= self._tries:
            if not others:
                raise error
            self._send_at = time.monotonic() + _PAUSE_S
        if self._failures == 1:
            log.warning("%s\nTrying another.", error)

    def _shrink(self, wanted: int, workers: dict[str, dict[str, bool]]) -> None:
        """Jobs that still wait go first, and then the oldest."""
        size = self._size()
        for name, job in sorted(self._jobs.items(), key=lambda item: item[1].came or -item[1].sent):
            if job.retiring or size - job.cores < wanted:
                continue
            if not job.came:
                with suppress(QueueError):
                    self._launcher.cancel([job.id])
                    size -= self._jobs.pop(name).cores
            elif len(workers.get(name, ())) == job.cores:
                job.retiring, size = True, size - job.cores
                for address in workers[name]:
                    self._cluster.loop.add_callback(self._cluster.scheduler.worker_send, address, {"op": RETIRE})

    def _grow(self, wanted: int, others: bool) -> None:
        until = time.monotonic() + 1  # so that a step is short, however many jobs are to be sent
        while (missing := wanted - self._size()) > 0 and self._send_at <= time.monotonic() < until:
            self._count += 1
            name, cores = f"worker-{self._count}", min(missing, self._cores)
            try:
                self._jobs[name] = _Job(self._launcher.start(name, cores), cores)
            except QueueError as error:
                # Jobs that are in the queue may yet come, and a queue that has taken one may only be busy.
                self._fail(InputError(str(error)), others or self._count > self._tries or bool(self._jobs))

    def _report(self, present: bool) -> None:
        now = time.monotonic()
        if present:
            self._alone_since, self._tell_after = now, _TELL_S[0]
        elif (waited := now - self._alone_since) > self._tell_after:
            self._tell_after += min(2 * self._tell_after, _TELL_S[1])
            states = Counter(self._states.get(job.id, "just sent") for job in self._jobs.values())
            summary = "; ".join(f"{_counted(n, 'job')} {state}" for state, n in states.items()) or "no job accepted"
            log.warning("No worker for %d s. The queue has: %s. Still waiting.", waited, summary)


def _counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"
