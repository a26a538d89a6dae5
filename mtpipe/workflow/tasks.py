"""Runs the stages' tasks on a cluster that starts when the first of them needs it."""

import logging
import os
import queue
import threading
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import cache
from typing import Any
lazy import asyncio

from rich.progress import Progress
lazy import pyarrow as pa
lazy from distributed import Client, KilledWorker, get_worker

from mtpipe.core.errors import MtpipeError
from mtpipe.core.store import Receipt
from mtpipe.stages.job import Task
from mtpipe.workflow.progress import bar

Connect = Callable[[Callable[[], object]], AbstractContextManager["Client"]]

ATTEMPTS = 3  # of a task that raises what mtpipe did not expect, as a passing fault of a disk or network does
_TOPIC = "mtpipe"
# Dask takes milliseconds over each of its own tasks. So in a very large step, one of them runs several of ours.
_BUNDLES, _BUNDLES_PER_CORE = 256, 16


class Stopped(Exception):
    """The run has ended, for a reason that is reported elsewhere."""


class TaskFailed(Exception):
    """Its cause is what the task raised."""

    def __init__(self, task: Task) -> None:
        super().__init__(f"the task {task.name} failed")
        self.task = task


class _Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        get_worker().log_event(_TOPIC, record.getMessage())


@cache
def _prepare_worker(pid: int) -> None:
    pa.set_cpu_count(1)  # a worker has one core
    logger = logging.getLogger("mtpipe.core.jit")
    logger.setLevel(logging.INFO)
    logger.addHandler(_Forwarder())
    logger.propagate = False


class _Bundle:
    """Not a list or a dataclass, which Dask would search for futures."""

    def __init__(self, tasks: list[Task], attempt: int = 1, alone: bool = False) -> None:
        self.tasks, self.attempt, self.alone, self._driver = tasks, attempt, alone, os.getpid()

    def run(self) -> dict[str, Receipt]:
        if os.getpid() != self._driver:
            _prepare_worker(os.getpid())
        return {task.name: task.run() for task in self.tasks}

    def again(self, future: Any) -> list[_Bundle]:
        """What to try now that it has failed, if anything."""
        error = future.exception()  # which raises if it was cancelled
        if len(self.tasks) > 1:
            return [_Bundle([task]) for task in self.tasks]
        if isinstance(error, KilledWorker) and not self.alone:  # Dask also blames tasks that only waited on that worker
            return [_Bundle(self.tasks, self.attempt, alone=True)]
        if self.attempt < ATTEMPTS and not isinstance(error, MtpipeError | KilledWorker):  # Dask has tried that again
            return [_Bundle(self.tasks, self.attempt + 1)]
        raise TaskFailed(self.tasks[0]) from error.with_traceback(future.traceback())


class Tasks:
    def __init__(self, connect: Connect, bars: Progress, stack: ExitStack) -> None:
        self._connect, self._bars, self._stack = connect, bars, stack
        self._client: Client | None = None
        self._lock, self._stopped, self._heard = threading.Lock(), threading.Event(), set[str]()

    def start(self, meanwhile: Callable[[], object] = lambda: None) -> Client:
        with self._lock:
            if self._stopped.is_set():
                raise Stopped
            if self._client is None:
                self._client = self._stack.enter_context(self._connect(meanwhile))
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
        client, ended = self.start(), queue.SimpleQueue[Any]()
        name = stage if step == stage else f"{stage}.{step}"  # what the dashboard shows
        waiting: dict[Any, _Bundle] = {}
        held: list[_Bundle] = []  # while a task runs alone
        finished = []

        def submit(bundles: list[_Bundle]) -> None:
            if any(bundle.alone for bundle in bundles):
                held.extend(waiting.values())
                client.cancel(list(waiting))
                waiting.clear()
            batch = f"{name}-{uuid.uuid4().hex[:12]}"
            futures = client.map(_Bundle.run, bundles, key=[(batch, index) for index in range(len(bundles))])
            waiting.update(zip(futures, bundles, strict=True))
            for future in futures:
                future.add_done_callback(ended.put)

        cores = sum(client.nthreads().values()) if len(tasks) > _BUNDLES else 0
        size = -(-len(tasks) // max(_BUNDLES, _BUNDLES_PER_CORE * cores))
        try:
            submit([_Bundle(tasks[start : start + size]) for start in range(0, len(tasks), size)])
            with bar(self._bars, name.replace(".", ": ").replace("_", " "), len(tasks)) as advance:
                while waiting or held:
                    if not waiting:
                        submit(held)
                        held.clear()
                    future = self._next(ended)
                    if not (bundle := waiting.pop(future, None)):  # it was taken back
                        continue
                    if future.status in ("error", "cancelled"):
                        submit(bundle.again(future))
                    else:
                        finished.append(future)
                        advance(len(bundle.tasks))
            receipts = {task: receipt for some in self._gather(client, finished) for task, receipt in some.items()}
            return [receipts[task.name] for task in tasks]
        except BaseException:
            client.cancel([*waiting, *finished])
            raise

    def _gather(self, client: Client, futures: list[Any]) -> list[dict[str, Receipt]]:
        """A result that has left with its worker is found again, which can wait for a new worker. So this can stop."""

        async def gather() -> Any:
            return await client.gather(futures, asynchronous=True)

        ended = queue.SimpleQueue[Any]()
        asyncio.run_coroutine_threadsafe(gather(), client.loop.asyncio_loop).add_done_callback(ended.put)
        return list(self._next(ended).result())

    def _next(self, ended: queue.SimpleQueue[Any]) -> Any:
        while not self._stopped.is_set():
            try:
                return ended.get(timeout=0.2)
            except queue.Empty:
                continue
        raise Stopped
