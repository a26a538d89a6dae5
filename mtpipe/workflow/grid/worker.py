"""What a worker job runs: it checks that it can be of use, and keeps a worker on each core until it is time to go.

A job ends when its workers have retired, when the scheduler has gone, or just before its time limit.
"""

import asyncio
import logging
import os
import signal
import socket
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dask
import psutil
from distributed import Worker
from distributed.comm import connect
from distributed.core import Status

from mtpipe.core.errors import MtpipeError
from mtpipe.workflow.dashboard import LOOPBACK
from mtpipe.workflow.grid.fitness import problem
from mtpipe.workflow.grid.security import security_of
from mtpipe.workflow.local import CONFIG, PromptNanny, kill_descendants

RETIRE = "mtpipe-retire"  # the scheduler's message to a worker that is no longer wanted
_LINGER_S = 1  # for the driver to fetch a last result, and to see that this is no crash
# Before the time limit, as a share of it and at most in seconds: when workers take no new task, and when they stop.
_RETIRE_MARGIN, _STOP_MARGIN = (0.2, 900), (0.05, 30)


class _Worker(Worker):
    status: Status

    def __init__(self, *arguments: Any, retire_at: float | None, **options: Any) -> None:
        lifetime = retire_at and max(retire_at - time.time(), 0.1)  # a worker may be one that was started again
        super().__init__(*arguments, lifetime=lifetime, lifetime_stagger=0, **options)
        self.stream_handlers[RETIRE] = lambda: self.loop.add_callback(self.close_gracefully)

    async def close_gracefully(self, restart: object = None, reason: str = "not-wanted") -> None:
        """Finishes the task at hand, which Dask would give to another worker while this one still ran it."""
        while self.status in (Status.init, Status.starting):
            await asyncio.sleep(0.1)
        if self.status != Status.running:
            return
        print(f"Worker {self.name} retires ({reason}).", flush=True)
        self.status = Status.paused
        while self.state.executing_count:
            await asyncio.sleep(0.1)
        await asyncio.sleep(_LINGER_S)
        await self.scheduler.unregister(address=self.address, expected=True, stimulus_id=f"retire-{self.name}")


async def _serve(order: dict[str, Any], started: float, scratch: str) -> None:
    host, address, limit = socket.gethostname(), order["scheduler"], order["walltime"]
    retire_at, stop_at = (
        limit and started + limit - min(limit * share, most) for share, most in (_RETIRE_MARGIN, _STOP_MARGIN)
    )
    if retire_at and retire_at < time.time():
        raise MtpipeError(f"Starting took {time.time() - started:.0f} s of the job's {limit}. Raise walltime.")
    if order["interface"] and order["interface"] not in psutil.net_if_addrs():
        raise MtpipeError(f"{host} has no interface {order['interface']}, only {', '.join(psutil.net_if_addrs())}.")
    security = security_of(Path(order["key"]).read_text() if order["key"] else sys.stdin.read())
    try:
        line = await connect(address, **security.get_connection_args("worker"))
    except OSError as error:
        raise MtpipeError(
            f"{host} cannot reach the scheduler at {address} ({error.__cause__ or error}). "
            "Set interface in the profile to a network that the driver and the nodes share."
        ) from None

    async def keep(core: int) -> None:
        nanny = await PromptNanny(
            address,
            name=f"{order['job']}.{core}",
            nthreads=1,
            memory_limit=0,  # Dask would count the mapped grammar, and pause or kill a healthy worker
            security=security,
            interface=order["interface"],
            local_directory=scratch,
            dashboard_address=f"{LOOPBACK}:0",
            silence_logs=logging.WARNING,
            worker_class=_Worker,
            retire_at=retire_at,
        )
        print(f"Worker {nanny.name} is at {nanny.worker_address}, on {host}.", flush=True)
        await nanny.finished()

    async def outlive_driver() -> None:
        with suppress(OSError):
            await line.read()  # the scheduler says nothing on this line, so a read ends only when it has gone

    stopped = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    workers = asyncio.gather(*map(keep, range(order["cores"])))
    ends: list[asyncio.Future[Any]] = [workers, *map(asyncio.ensure_future, (outlive_driver(), stopped.wait()))]
    done, _ = await asyncio.wait(ends, timeout=stop_at and stop_at - time.time(), return_when=asyncio.FIRST_COMPLETED)
    if not done:
        print("The time limit is near, so a task is cut short. If that recurs, raise walltime.")
    if workers in done:
        workers.result()


def work(order: dict[str, Any], started: float) -> None:
    if found := problem(order["installation"], order["mark"]):
        raise MtpipeError(found)
    if parent := os.environ.get("MTPIPE_SCRATCH"):
        Path(parent).mkdir(parents=True, exist_ok=True)
    with (
        dask.config.set(CONFIG),
        TemporaryDirectory(prefix="mtpipe-", dir=parent, ignore_cleanup_errors=True) as folder,
    ):
        try:
            # The loop is left as it is: closing it would have the nannies look for a scheduler that may have gone.
            asyncio.new_event_loop().run_until_complete(_serve(order, started, folder))
        finally:
            with suppress(psutil.Error):
                kill_descendants(psutil.Process())
