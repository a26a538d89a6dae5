"""A Dask cluster on this machine that listens on 127.0.0.1 only, and starts and stops quickly."""

import logging
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.machinery import ModuleSpec
from tempfile import TemporaryDirectory
from typing import Any

import dask
import psutil
from dask.system import CPU_COUNT
from distributed import LocalCluster, Nanny, Scheduler
from distributed.utils import silence_logging_cmgr
from tornado import web

LOOPBACK = "127.0.0.1"
_CONFIG = {
    "distributed.worker.multiprocessing-method": "forkserver",
    "distributed.worker.profile.enabled": False,  # its sampler sees nothing of compiled code, and costs time
    "distributed.admin.tick.limit": "1h",  # a worker that compiles or loads a model is busy, not hung
    "distributed.scheduler.worker-ttl": None,  # the nanny sees a local worker die
    "distributed.scheduler.http.routes": ["distributed.http.statics"],
    "distributed.worker.http.routes": [],
    "distributed.nanny.pre-spawn-environ": {},  # the fork server has its environment already
}


class _Nanny(Nanny):
    async def kill(self, timeout: float = 5, reason: str = "nanny-kill") -> None:
        """Does not wait for a kernel to return: a task that is cut short has left nothing that is read."""
        if self.process is not None and self.process.is_alive():
            with suppress(psutil.Error):
                worker = psutil.Process(self.process.pid)
                for process in (worker, *worker.children(recursive=True)):  # such as an external parser
                    process.kill()
        await super().kill(timeout, reason)


class _FirstVisit(web.RequestHandler):
    """Starts the dashboard when someone first opens it, so that other runs do not wait for Bokeh."""

    def initialize(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    def get(self) -> None:
        from distributed.dashboard.scheduler import connect

        routes = self._scheduler.http_application
        if self.application in routes.applications:
            routes.applications.remove(self.application)
            connect(routes, self._scheduler.http_server, self._scheduler)
        self.redirect("/status")


@contextmanager
def local_cluster(workers: int | None, dashboard_port: int) -> Iterator[Any]:
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_CONFIG))
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))  # silence_logs ends before the last comms close
        # A new worker runs the parent's main script again, unless that is a module named __main__.
        main = sys.modules["__main__"]
        stack.callback(setattr, main, "__spec__", getattr(main, "__spec__", None))
        main.__spec__ = ModuleSpec("__main__", None)
        start = partial(
            LocalCluster,
            n_workers=workers or CPU_COUNT,
            threads_per_worker=1,
            processes=True,
            worker_class=_Nanny,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:{dashboard_port}",
            scheduler_kwargs={"dashboard": False},
            env=dict(os.environ),  # it may have changed since the fork server started
            memory_limit=0,  # Dask would count the mapped grammar, and pause or kill a healthy worker
            local_directory=stack.enter_context(TemporaryDirectory(prefix="mtpipe-", ignore_cleanup_errors=True)),
            silence_logs=logging.CRITICAL,
        )
        with ThreadPoolExecutor(1) as thread:  # so that Ctrl-C waits for it: Dask cannot close half a cluster
            cluster = thread.submit(lambda: stack.enter_context(start())).result()
        waiting = web.Application([(".*", _FirstVisit, {"scheduler": cluster.scheduler})])
        cluster.scheduler.http_application.add_application(waiting)
        yield cluster
