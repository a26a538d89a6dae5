"""Makes the memory limits of the user's own Dask cluster leave out mapped files.

Dask pauses a worker, and then kills it, by its resident size. That counts every page of a mapped grammar that has been
read, though the workers of a node share those pages and the system takes them back when it needs to.
"""

from contextlib import suppress
from functools import partial

import psutil
from distributed import Client, Nanny, NannyPlugin, Worker, WorkerPlugin

from mtpipe.stages.meter import own_memory


class _InWorker(WorkerPlugin):
    def setup(self, worker: Worker) -> None:
        worker.monitor.get_process_memory = partial(own_memory, psutil.Process())


class _InNanny(NannyPlugin):
    def setup(self, nanny: Nanny) -> None:
        limits = nanny.memory_manager

        def check() -> None:
            with suppress(psutil.Error):
                used = own_memory(psutil.Process(nanny.pid)) if nanny.pid else 0
                if used > limits.memory_limit * limits.memory_terminate_fraction:
                    limits.memory_monitor(nanny)

        if monitor := nanny.periodic_callbacks.get("memory_monitor"):
            monitor.callback = check


def leave_out_mapped_files(client: Client) -> None:
    """For present and future workers. It outlasts the run, as the model that they have opened does."""
    client.register_plugin(_InWorker(), name="mtpipe-memory")
    client.register_plugin(_InNanny(), name="mtpipe-memory")
