"""Starting a Dask cluster, or connecting to one."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from mtpipe.core.errors import InputError
from mtpipe.core.files import read_json
from mtpipe.core.settings.base import Section
from mtpipe.core.settings.loading import read_toml, validated

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)
_PATIENCE = 10  # seconds for a scheduler to answer
_WORKER_ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1"),  # a worker has one core
    # Were malloc to hand free pages back at once, tasks would spend a fifth of their time faulting them in again.
    "MALLOC_TRIM_THRESHOLD_": str(1 << 28),
    "MALLOC_MMAP_THRESHOLD_": str(1 << 25),
    "PYTHONSAFEPATH": "1",  # a tokenize.py in the current folder is not the standard library's
}


class Profile(Section):
    kind: Literal["local"] = Field("local", description="Where workers run.")
    workers: int | None = Field(None, ge=1, description="How many worker processes. The default is one for each core.")
    dashboard_port: int = Field(0, ge=0, le=65535, description="The dashboard's port on 127.0.0.1; 0 takes a free one.")


def resolve_cluster(cluster: "str | os.PathLike[str] | Client", workers: int | None) -> "Profile | str | Client":
    """A profile, a scheduler's address or the caller's own client."""
    if workers is not None and workers < 1:
        raise InputError(f"--workers {workers}: give one worker or more.")
    if not isinstance(cluster, str | os.PathLike):
        return cluster
    name = os.fspath(cluster)
    if name == "local" or name.endswith(".toml"):
        document, text = ({}, "") if name == "local" else read_toml(Path(name))
        return validated(Profile, document | ({"workers": workers} if workers else {}), name, text)
    if Path(name).is_file():
        try:
            return str(read_json(Path(name))["address"])
        except (ValueError, KeyError, TypeError):
            raise InputError(
                f"--cluster {name}: this is no Dask scheduler file, and a profile ends in .toml."
            ) from None
    if name.rpartition(":")[2].isdecimal():
        return name
    raise InputError(f"--cluster {name}: give local, a profile (.toml), a scheduler file or an address with its port.")


def _start_fork_server() -> None:
    """Local workers are forks of one process, which imports the stages while the driver imports Dask."""
    from multiprocessing import forkserver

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
def connect(where: "Profile | str | Client", meanwhile: Callable[[], object] = lambda: None) -> Iterator["Client"]:
    """Closes on exit whatever it had to start. `meanwhile` is called while local workers get ready."""
    if isinstance(where, Profile):
        _start_fork_server()
    meanwhile()
    from distributed import Client

    with ExitStack() as stack:
        if isinstance(where, Profile):
            from mtpipe.workflow.local import local_cluster

            cluster = stack.enter_context(local_cluster(where.workers, where.dashboard_port))
            client = Client(cluster, set_as_default=False)
            stack.callback(client.close)
        elif isinstance(where, str):
            try:
                client = Client(where, set_as_default=False, timeout=_PATIENCE)
            except (OSError, ValueError):
                raise InputError(f"No Dask scheduler answers at {where}. Start one, or use --cluster local.") from None
            stack.callback(client.close)
        else:
            client = where
        log.info("Dask dashboard: %s", client.dashboard_link)
        if not isinstance(where, Profile) and not client.nthreads():
            log.warning("The cluster has no workers yet. Waiting for one.")
        yield client
