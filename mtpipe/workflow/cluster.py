"""Starting a Dask cluster, or connecting to one."""

import logging
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.machinery import ModuleSpec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Literal

from pydantic import Field

from mtpipe.core.errors import InputError
from mtpipe.core.settings.base import Section
from mtpipe.core.settings.loading import read_toml, validated

if TYPE_CHECKING:
    from distributed import Client

log = logging.getLogger(__name__)
LOOPBACK = "127.0.0.1"
_CONFIG = {
    "distributed.worker.profile.enabled": False,  # its sampler sees nothing of compiled code, and costs time
    "distributed.admin.tick.limit": "1h",  # a worker that compiles or loads a model is busy, not hung
    "distributed.scheduler.worker-ttl": None,  # the nanny sees a local worker die
    "distributed.scheduler.http.routes": [],
    # Dask has malloc hand every free page back. Tasks would then spend a fifth of their time faulting them in again.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 1 << 28,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 1 << 25,
}


class Profile(Section):
    kind: Literal["local"] = Field("local", description="Where workers run.")
    workers: int | None = Field(None, ge=1, description="How many worker processes. The default is one for each core.")
    dashboard_port: int = Field(0, ge=0, le=65535, description="The dashboard's port on 127.0.0.1; 0 takes a free one.")


def resolve_cluster(cluster: "str | os.PathLike[str] | Client", workers: int | None) -> "Profile | Path | str | Client":
    """A profile, a scheduler file, a scheduler's address or the caller's own client."""
    if workers is not None and workers < 1:
        raise InputError(f"--workers {workers}: give one worker or more.")
    if not isinstance(cluster, str | os.PathLike):
        return cluster
    name = os.fspath(cluster)
    if name == "local" or name.endswith(".toml"):
        document, text = ({}, "") if name == "local" else read_toml(Path(name))
        return validated(Profile, document | ({"workers": workers} if workers else {}), name, text)
    if Path(name).is_file():
        return Path(name)
    if name.rpartition(":")[2].isdecimal():
        return name
    raise InputError(f"--cluster {name}: give local, a profile (.toml), a scheduler file or an address with its port.")


@contextmanager
def connect(where: "Profile | Path | str | Client") -> Iterator["Client"]:
    """Closes on exit whatever it had to start."""
    import dask
    from distributed import Client

    with ExitStack() as stack:
        if isinstance(where, Profile):
            stack.enter_context(dask.config.set(_CONFIG))
            client = stack.enter_context(Client(_start_local(where, stack), set_as_default=False))
        elif isinstance(where, Path | str):
            try:
                target = {"scheduler_file": str(where)} if isinstance(where, Path) else {"address": where}
                client = stack.enter_context(Client(**target, set_as_default=False, timeout=15))
            except OSError:
                raise InputError(f"No Dask scheduler answers at {where}. Start one, or use --cluster local.") from None
        else:
            client = where
        log.info("Dask dashboard: %s", client.dashboard_link)
        yield client


def _start_local(profile: Profile, stack: ExitStack) -> Any:
    from dask.system import CPU_COUNT
    from distributed import LocalCluster

    # A spawned worker runs the parent's main script again, unless that is a module named __main__.
    main = sys.modules["__main__"]
    stack.callback(setattr, main, "__spec__", getattr(main, "__spec__", None))
    main.__spec__ = ModuleSpec("__main__", None)
    cluster = LocalCluster(
        n_workers=profile.workers or CPU_COUNT,
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=f"{LOOPBACK}:{profile.dashboard_port}",
        worker_dashboard_address=f"{LOOPBACK}:0",
        memory_limit=0,  # Dask would count the mapped grammar, and pause or kill a healthy worker
        local_directory=stack.enter_context(TemporaryDirectory(prefix="mtpipe-", ignore_cleanup_errors=True)),
        silence_logs=logging.CRITICAL,
    )
    return stack.enter_context(cluster)
