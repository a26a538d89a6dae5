"""A cluster that a run starts for itself, and the thread that keeps it at the size that is wanted."""

import logging
import socket
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from dask.system import CPU_COUNT
from distributed import Client

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, write_json
from mtpipe.workflow.grid.records import RunFolder, own_folder, read_if_there, ways_to_watch
from mtpipe.workflow.local import local_cluster
from mtpipe.workflow.profiles import Profile
lazy from mtpipe.workflow.grid.deploying import grid_cluster

log = logging.getLogger(__name__)
_STEP_S = 0.5
_MEMORY_STEPS = 120  # workers are kept for so long after the tasks that called for them, since more are likely to come


def least_workers(profile: Profile) -> int:
    if profile.workers or profile.max_workers:
        return profile.workers or 1
    return int(CPU_COUNT) if profile.kind == "local" else profile.cores * max(len(profile.hosts), 1)


class _Supervisor(threading.Thread):
    def __init__(self, cluster: Any, step: Callable[[int], None], profile: Profile, folder: RunFolder | None) -> None:
        super().__init__(daemon=True)
        self._cluster, self._step, self._folder = cluster, step, folder
        self._size: dict[str, Any] = {"workers": least_workers(profile), "max_workers": profile.max_workers}
        self._demand: deque[int] = deque(maxlen=_MEMORY_STEPS)
        self._ending = threading.Event()
        self.failure: Exception | None = None
        self.record = {
            "kind": profile.kind,
            "folder": folder and str(folder.path.resolve()),
            "host": socket.gethostname(),
            "scheduler": cluster.scheduler.address,
            "dashboard_port": cluster.scheduler.http_server.port,
            "workers": 0,
            "wanted": self._size["workers"],
        }
        if folder:
            write_json(folder.record, self.record)

    async def _tasks(self) -> int:
        scheduler = self._cluster.scheduler
        held = sum(len(worker.processing) for worker in scheduler.workers.values())
        return held + len(scheduler.queued) + len(scheduler.unrunnable)

    def _wanted(self) -> int:
        if self._folder and (wish := read_if_there(self._folder.wish)) and wish != self._size:
            self._size = wish
            log.info("Scaling to %s workers.", " to ".join(str(number) for number in wish.values() if number))
        if not self._size["max_workers"]:
            return int(self._size["workers"])
        self._demand.append(self._cluster.sync(self._tasks))
        return int(min(max(self._size["workers"], *self._demand), self._size["max_workers"]))

    def run(self) -> None:
        try:
            while not self._ending.is_set():
                self._step(wanted := self._wanted())
                now = self.record | {"workers": len(self._cluster.scheduler.workers), "wanted": wanted}
                if self._folder and now != self.record:
                    with suppress(OSError):  # a full disk is for the stages to report
                        write_json(self._folder.record, now)
                        self.record = now
                self._ending.wait(_STEP_S)
        except Exception as error:
            self.failure = error
        while not self._ending.wait(_STEP_S):  # so that nobody waits for a task that no worker will come for
            self._cluster.sync(self._cancel_tasks)

    async def _cancel_tasks(self) -> None:
        scheduler = self._cluster.scheduler
        for name, client in list(scheduler.clients.items()):
            if keys := [task.key for task in client.wants_what]:
                scheduler.stimulus_cancel(keys, name, force=True, reason="no-workers", msg=str(self.failure))

    @contextmanager
    def running(self) -> Iterator[None]:
        self.start()
        try:
            yield
        except Exception:
            if self.failure:
                raise self.failure from None
            raise
        finally:
            self._ending.set()
            self.join()

    def wait_for_a_worker(self) -> None:
        while not self._cluster.scheduler.workers:
            if self.failure:
                raise self.failure
            time.sleep(0.05)


@contextmanager
def _folder(profile: Profile, workdir: PathLike | None) -> Iterator[RunFolder | None]:
    """It stays for its logs: those of a failure, or of a grid in a work directory."""
    local = profile.kind == "local"
    if local and workdir is None:
        yield None
        return
    folder = own_folder(workdir)
    try:
        folder.path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder.path} cannot be made: {error.strerror}.") from None
    try:
        yield folder
        if workdir is None:
            folder.remove()
    finally:
        if local:
            folder.sweep()
            with suppress(OSError):  # they are not empty
                folder.path.rmdir()
                folder.path.parent.rmdir()


@contextmanager
def own_cluster(profile: Profile, workdir: PathLike | None, tries: int) -> Iterator[Client]:
    """Yields a client, once a first worker has come."""
    with ExitStack() as stack:
        folder = stack.enter_context(_folder(profile, workdir))
        if folder and profile.kind != "local":
            cluster, step = stack.enter_context(grid_cluster(profile, folder, workdir, tries))
        else:
            cluster, step = stack.enter_context(local_cluster(profile, least_workers(profile)))
        client = Client(cluster, set_as_default=False)
        stack.callback(client.close)
        supervisor = _Supervisor(cluster, step, profile, folder)
        submission = read_if_there(folder.submission) if folder else {}
        for line in ways_to_watch(supervisor.record, submission):
            log.info(line)
        stack.enter_context(supervisor.running())
        supervisor.wait_for_a_worker()
        yield client
