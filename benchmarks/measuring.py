"""Timing programs, and printing rows of results."""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

MTPIPE = (sys.executable, "-m", "mtpipe")
_LOOK_S = 0.05


class Timed(NamedTuple):
    cpu_s: float  # user and system, with the program's own children
    wall_s: float
    output: str


def timed(*command: object, cwd: Path | None = None, given: str = "", env: Mapping[str, str] | None = None) -> Timed:
    """Runs a program to its end, with `given` as its input. Nothing else may start programs meanwhile."""
    environment = {**os.environ, "OMP_NUM_THREADS": "1", **(env or {})}
    before, started = os.times(), time.perf_counter()
    done = subprocess.run([*map(str, command)], cwd=cwd, input=given.encode(), env=environment, capture_output=True)
    after, wall = os.times(), time.perf_counter() - started
    if done.returncode:
        raise SystemExit(f"{command[0]} failed:\n{done.stderr.decode(errors='replace')[-2000:]}")
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return Timed(cpu, wall, done.stdout.decode())


def watched(*command: str, given: str = "") -> tuple[float, float, int]:
    """Wall seconds, CPU seconds and peak resident bytes of a program and its workers, with its output thrown away.

    No one waits for Dask's workers, so the system does not count them. They are looked at twenty times a second.
    """
    cpu, peak, started = dict[int, float](), 0, time.perf_counter()
    with tempfile.TemporaryFile() as errors, ThreadPoolExecutor(1) as waiter:
        program = psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=errors)
        with program.stdin:
            program.stdin.write(given.encode())
        ending = waiter.submit(os.wait4, program.pid, 0)
        while not wait([ending], _LOOK_S).done:
            with suppress(psutil.NoSuchProcess):
                family = [program, *program.children(recursive=True)]
                cpu |= {one.pid: sum(one.cpu_times()[:2]) for one in family}
                peak = max(peak, sum(one.memory_info().rss for one in family))
        wall, (_, status, own) = time.perf_counter() - started, ending.result()
        if status:
            errors.seek(0)
            raise SystemExit(f"{shlex.join(command)} failed:\n{errors.read().decode(errors='replace')[-2000:]}")
    return wall, max(sum(cpu.values()), own.ru_utime + own.ru_stime), peak


def find_peer(name: str, folders: list[Path]) -> Path | None:
    found = shutil.which(name, path=os.pathsep.join(map(str, folders)))
    return Path(found).absolute() if found else None


def print_row(work: str, own: float, peers: Mapping[str, float], note: str = "") -> None:
    """Seconds, and how many times as fast mtpipe is as the fastest peer."""
    cells = [
        work,
        *(f"{name} {seconds:.{3 if seconds < 1 else 2}f} s" for name, seconds in {"mtpipe": own, **peers}.items()),
    ]
    ratio = [f"{min(peers.values()) / max(own, 1e-3):.1f}x"] if peers else []
    print(*cells, *ratio, *filter(None, [note]), sep=" | ", flush=True)


def cpu_seconds(work: Callable[..., object], *arguments: object) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started
