"""Starting a Dask cluster, or connecting to one."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
lazy from multiprocessing import forkserver

lazy from distributed import Client

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, read_json
from mtpipe.workflow.profiles import Profile as Profile
from mtpipe.workflow.profiles import find_profile, load_profile, profile_names
lazy from mtpipe.workflow.dashboard import performance_report
lazy from mtpipe.workflow.memory_limits import leave_out_mapped_files
lazy from mtpipe.workflow.supervising import own_cluster

log = logging.getLogger(__name__)
_PATIENCE = 10  # seconds for a scheduler to answer
_WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),  # a worker has one core
    # Were malloc to hand free pages back at once, tasks would spend a fifth of their time faulting them in again.
    "MALLOC_TRIM_THRESHOLD_": str(1 << 28),
    "MALLOC_MMAP_THRESHOLD_": str(1 << 25),
    "PYTHONSAFEPATH": "1",  # a tokenize.py in the current folder is not the standard library's
}


def resolve_cluster(cluster: PathLike | Client, workers: int | None) -> Profile | str | Client:
    """A profile, a scheduler's address or the caller's own client."""
    if not isinstance(cluster, str | os.PathLike):
        return cluster
    name = os.fspath(cluster)
    if path := find_profile(name):
        return load_profile(path, workers)
    if workers is not None and workers < 1:
        raise InputError(f"--workers {workers}: give one worker or more.")
    if Path(name).is_file():
        try:
            return str(read_json(Path(name))["address"])
        except ValueError, KeyError, TypeError:
            raise InputError(
                f"--cluster {name}: this is no Dask scheduler file, and a profile ends in .toml."
            ) from None
    if name.rpartition(":")[2].isdecimal():
        return name
    raise InputError(
        f"--cluster {name}: give a profile ({', '.join(profile_names())} or a .toml file), "
        "a scheduler file or an address with its port."
    )


def start_fork_server() -> None:
    """A machine's workers are forks of one process, which imports the stages while its parent imports Dask."""
    earlier = dict(os.environ)
    os.environ.update(_WORKER_ENVIRONMENT, PYTHONPATH=os.pathsep.join(filter(None, sys.path)))
    try:
        forkserver.set_forkserver_preload(["mtpipe.workflow.preload"])
        forkserver.ensure_running()
    finally:
        for name in (*_WORKER_ENVIRONMENT, "PYTHONPATH"):
            del os.environ[name]
        os.environ.update(earlier)


@contextmanager
def connect(
    where: Profile | str | Client,
    meanwhile: Callable[[], object] = lambda: None,
    *,
    workdir: PathLike | None = None,
    report: PathLike | None = None,
    tries: int = 3,
) -> Iterator[Client]:
    """Closes on exit whatever it had to start, and writes Dask's performance report if `report` names a file.

    `meanwhile` is called while local workers get ready. A grid is given up when `tries` jobs in a row have failed.
    """
    if report:
        _check_writable(Path(report))
    if isinstance(where, Profile) and where.kind == "local":
        start_fork_server()
    meanwhile()
    with ExitStack() as stack:
        if isinstance(where, Profile):
            client = stack.enter_context(own_cluster(where, workdir, tries))
        else:
            client = where
            if isinstance(where, str):
                try:
                    client = Client(where, set_as_default=False, timeout=_PATIENCE)
                except OSError, ValueError, TypeError:  # the last is for tls:// with no key
                    raise InputError(
                        f"No Dask scheduler answers at {where}, or it wants a key. Start one, or use --cluster local."
                    ) from None
                stack.callback(client.close)
            leave_out_mapped_files(client)
            log.info("Dask dashboard: %s", client.dashboard_link)
            if not client.nthreads():
                log.warning("The cluster has no workers yet. Waiting for one.")
        if report:
            stack.enter_context(performance_report(client, Path(report)))
        yield client


def _check_writable(report: Path) -> None:
    """Now, and not when the run is over."""
    folder = next(parent for parent in report.absolute().parents if parent.exists())
    if report.is_dir() or not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(f"--performance-report {report}: that file cannot be written. Name another.")
