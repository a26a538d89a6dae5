"""A cluster whose scheduler is in the driver, and whose workers are jobs on other machines. All of it speaks TLS."""

import ipaddress
import socket
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from subprocess import DEVNULL, PIPE
from typing import Any

import psutil
from distributed import Scheduler, SpecCluster

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, location, write_text
from mtpipe.workflow.dashboard import LOOPBACK
from mtpipe.workflow.grid import queues
from mtpipe.workflow.grid.keeper import Keeper
from mtpipe.workflow.grid.launchers import Batch, Hosts, Launcher, job_script
from mtpipe.workflow.grid.records import MARK, RunFolder, is_url
from mtpipe.workflow.grid.security import make_key, security_of
from mtpipe.workflow.local import started
from mtpipe.workflow.profiles import Profile

_GRACE_S = 1.0  # after a good run, for jobs to end by themselves and count as completed
_SILENCE = "30 minutes"  # after which a worker has hung; one that loads a model may well be silent for a while


def _own_address(interface: str | None) -> str:
    """Where workers find the driver. Its name will not do if that stands for loopback, as it does on many machines."""
    addresses = {
        name: one.address for name, all in psutil.net_if_addrs().items() for one in all if one.family == socket.AF_INET
    }
    if interface:
        if interface not in addresses:
            raise InputError(f"This machine has no interface {interface}. Set it to one of {', '.join(addresses)}.")
        return addresses[interface]
    up = {name for name, state in psutil.net_if_stats().items() if state.isup}
    usable = [ip for name, ip in addresses.items() if name in up and not ipaddress.ip_address(ip).is_loopback]
    with suppress(OSError):
        if (named := socket.gethostbyname(socket.gethostname())) in usable:
            return named
    return next(iter(usable), LOOPBACK)


def mark_of(folder: RunFolder, workdir: PathLike | None) -> str | None:
    """A file by which a worker can tell that it sees the work directory."""
    if workdir is None:
        return None
    return str(location(workdir) / MARK if is_url(workdir) else folder.record)


@contextmanager
def _guarded(folder: RunFolder) -> Iterator[None]:
    """A shell waits on a pipe that closes only if the driver is killed, and then cancels the driver's jobs."""
    sweep = [sys.executable, "-P", "-m", "mtpipe.workflow.grid", "sweep", str(folder.path)]
    shell = ["sh", "-c", 'trap "" INT TERM HUP; read -r spared || exec "$@"', "sh", *sweep]
    with subprocess.Popen(shell, stdin=PIPE, stdout=DEVNULL, stderr=DEVNULL, start_new_session=True) as guard:
        grace = 0.0
        try:
            yield
            grace = _GRACE_S
        finally:
            folder.sweep(grace)
            guard.communicate(b"\n")


@contextmanager
def grid_cluster(
    profile: Profile, folder: RunFolder, workdir: PathLike | None, tries: int
) -> Iterator[tuple[Any, Callable[[int], None]]]:
    """Yields the cluster, and the function that takes it one step towards some number of workers."""
    if profile.kind in queues.KINDS:
        try:
            queues.states(profile.kind, folder.worker_jobs)
        except queues.QueueError as error:
            raise InputError(str(error)) from None
    with ExitStack() as stack:
        if (mark := mark_of(folder, workdir)) and mark.endswith(MARK):
            write_text(location(mark), "")
        stack.enter_context(_guarded(folder))
        security = security_of(make_key(folder.key))
        options = {"host": _own_address(profile.interface), "port": 0, "protocol": "tls", "security": security}
        options |= {"dashboard": False, "dashboard_address": f"{LOOPBACK}:{profile.dashboard_port}"}
        scheduler = {"cls": Scheduler, "options": options | {"worker_ttl": _SILENCE}}
        cluster = stack.enter_context(started(partial(SpecCluster, scheduler=scheduler, security=security)))
        script = partial(job_script, profile, folder, scheduler=cluster.scheduler.address, mark=mark)
        launcher: Launcher
        if profile.kind in queues.KINDS:
            launcher = Batch(profile, folder, script)
        else:
            launcher = Hosts(profile, folder, script, cluster.sync)
            stack.callback(lambda: launcher.cancel(launcher.states()))
        yield cluster, Keeper(cluster, launcher, folder, profile.cores, max(tries, len(profile.hosts))).step
