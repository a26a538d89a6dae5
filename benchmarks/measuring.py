"""Timing programs, and printing rows of results."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import NamedTuple

MTPIPE = (sys.executable, "-m", "mtpipe")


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
