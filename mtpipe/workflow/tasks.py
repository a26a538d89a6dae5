"""Runs the stages' tasks on a cluster that starts when the first of them needs it."""

import logging
import os
import queue
import threading
import uuid
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache
from typing import TYPE_CHECKING, Any

from rich.progress import Progress

from mtpipe.core.errors import MtpipeError
from mtpipe.stages.job import Receipt, Task
from mtpipe.workflow.cluster import connect
from mtpipe.workflow.progress import bar

if TYPE_CHECKING:
    from distributed import Client

_TOPIC = "mtpipe"


class Stopped(Exception):
    """The run has ended, for a reason that is reported elsewhere."""


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        from distributed import get_worker

        get_worker().log_event(_TOPIC, record.getMessage())


@cache
def _prepare_worker(pid: int) -> None:
    import pyarrow as pa

    pa.set_cpu_count(1)  # a worker has one core
    logger = logging.getLogger("mtpipe.core.jit")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Forwarder())
    logger.propagate = False


def _run(task: Task, driver: int) -> Receipt:
    if os.getpid() != driver:
        _prepare_worker(os.getpid())
    return task.run()


def _raise_failure(future: Any, name: str) -> None:
    from distributed import KilledWorker

    try:
        future.result()
    except KilledWorker as error:
        raise MtpipeError(
            f"A task of {name} killed every worker that tried it. If memory ran out, use fewer --workers."
        ) from error


class Tasks:
    def __init__(self, where: Any, bars: Progress, stack: ExitStack) -> None:
        self._where, self._bars, self._stack = where, bars, stack
        self._client: Client | None = None
        self._lock, self._stopped, self._heard = threading.Lock(), threading.Event(), set[str]()

    def start(self, meanwhile: Callable[[], object] = lambda: None) -> "Client":
        with self._lock:
            if self._stopped.is_set():
                raise Stopped
            if self._client is None:
                self._client = self._stack.enter_context(connect(self._where, meanwhile))
                self._client.subscribe_topic(_TOPIC, self._hear)
                self._stack.callback(self._client.unsubscribe_topic, _TOPIC)
            return self._client

    def _hear(self, event: tuple[float, str]) -> None:
        if event[1] not in self._heard:
            self._heard.add(event[1])
            logging.getLogger(__name__).info(event[1])

    def stop(self) -> None:
        """Makes every call of `run`, now or later, cancel its tasks and raise Stopped."""
        self._stopped.set()

    def run(self, stage: str, step: str, tasks: list[Task]) -> list[Receipt]:
        client, batch, finished = self.start(), uuid.uuid4().hex[:12], queue.SimpleQueue[Any]()
        name = stage if step == stage else f"{stage}.{step}"  # what the dashboard shows
        keys = [(f"{name}-{batch}", index) for index in range(len(tasks))]
        futures = client.map(_run, tasks, driver=os.getpid(), key=keys)
        try:
            for future in futures:
                future.add_done_callback(finished.put)
            with bar(self._bars, name.replace(".", ": ").replace("_", " "), len(tasks)) as advance:
                for _ in futures:
                    future = self._next(finished)
                    if future.status != "finished":
                        _raise_failure(future, name)
                    advance()
            return list(client.gather(futures))
        except BaseException:
            client.cancel(futures)
            raise

    def _next(self, finished: "queue.SimpleQueue[Any]") -> Any:
        while not self._stopped.is_set():
            try:
                return finished.get(timeout=0.2)
            except queue.Empty:
                continue
        raise Stopped
