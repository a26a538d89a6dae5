"""A Dask cluster on this machine that listens on 127.0.0.1 only, and what it has in common with one on a grid."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from importlib.machinery import ModuleSpec
from tempfile import TemporaryDirectory
from typing import Any

import dask
import psutil
from distributed import LocalCluster, Nanny
from distributed.utils import silence_logging_cmgr

from mtpipe.workflow.dashboard import LOOPBACK, start_on_first_visit
from mtpipe.workflow.profiles import Profile

CONFIG = {
    "distributed.worker.multiprocessing-method": "forkserver",
    "distributed.worker.profile.enabled": False,  # its sampler sees nothing of compiled code, and costs time
    "distributed.admin.tick.limit": "1h",  # a worker that compiles or loads a model is busy, not hung
    "distributed.scheduler.worker-ttl": None,  # the nanny sees a local worker die
    "distributed.scheduler.http.routes": ["distributed.http.statics"],
    "distributed.worker.http.routes": [],
    "distributed.nanny.pre-spawn-environ": {},  # the fork server has its environment already
}


def kill_descendants(parent: psutil.Process) -> None:
    for process in parent.children(recursive=True):
        with suppress(psutil.Error):
            process.kill()


class PromptNanny(Nanny):
    async def kill(self, timeout: float = 5, reason: str = "nanny-kill") -> None:
        """Does not wait for a kernel to return: a task that is cut short has left nothing that is read."""
        if self.process is not None and self.process.is_alive():
            with suppress(psutil.Error):
                worker = psutil.Process(self.process.pid)
                worker.suspend()  # or its task could fail for the loss of an external parser
                kill_descendants(worker)
                worker.kill()
        await super().kill(timeout, reason)


@contextmanager
def started(start: Callable[[], Any]) -> Iterator[Any]:
    """The cluster that `start` makes, with mtpipe's settings and none of Dask's messages."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(CONFIG))
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))  # silence_logs ends before the last comms close
        with ThreadPoolExecutor(1) as thread:  # so that Ctrl-C waits for it: Dask cannot close half a cluster
            cluster = thread.submit(lambda: stack.enter_context(start())).result()
        start_on_first_visit(cluster.scheduler)
        yield cluster


@contextmanager
def local_cluster(profile: Profile, workers: int) -> Iterator[tuple[Any, Callable[[int], None]]]:
    """Yields the cluster, and the function that gives it some number of workers."""
    with ExitStack() as stack:
        # A new worker runs the parent's main script again, unless that is a module named __main__.
        main = sys.modules["__main__"]
        stack.callback(setattr, main, "__spec__", getattr(main, "__spec__", None))
        main.__spec__ = ModuleSpec("__main__", None)
        start = partial(
            LocalCluster,
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            worker_class=PromptNanny,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:{profile.dashboard_port}",
            scheduler_kwargs={"dashboard": False},
            # The environment may have changed since the fork server started.
            env=os.environ | profile.environment(profile.max_workers or workers),
            memory_limit=0,  # Dask would count the mapped grammar, and pause or kill a healthy worker
            local_directory=stack.enter_context(TemporaryDirectory(prefix="mtpipe-", ignore_cleanup_errors=True)),
            silence_logs=logging.CRITICAL,
        )
        cluster = stack.enter_context(started(start))

        def resize(wanted: int) -> None:
            if wanted != len(cluster.worker_spec):
                cluster.loop.add_callback(cluster.scale, wanted)

        yield cluster, resize
