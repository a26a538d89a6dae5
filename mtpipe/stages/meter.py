"""The CPU time and the memory that a task takes."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache

import psutil

_SAMPLE_S = 0.05
Usage = Callable[[], dict[str, float]]  # gives the CPU time and the peak resident memory so far


def measuring() -> AbstractContextManager[Usage]:
    return _meter(os.getpid()).measuring()  # a forked process lacks its parent's thread


def own_memory(process: psutil.Process) -> int:
    """In bytes. Mapped files are left out: they are shared, and can be paged out."""
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))


class _Meter:
    """One thread for all the tasks of a process, which samples its memory while any of them runs."""

    def __init__(self) -> None:
        self._process, self._busy, self._peaks = psutil.Process(), threading.Event(), dict[int, list[int]]()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while self._busy.wait():
            self._busy.clear()
            while self._peaks:
                time.sleep(_SAMPLE_S)
                self._sample()

    def _sample(self) -> None:
        used = own_memory(self._process)
        for peak in list(self._peaks.values()):
            peak[0] = max(peak[0], used)

    @contextmanager
    def measuring(self) -> Iterator[Usage]:
        started, peak = time.process_time(), self._peaks.setdefault(threading.get_ident(), [0])
        self._busy.set()

        def usage() -> dict[str, float]:
            self._sample()
            return {"cpu_s": time.process_time() - started, "peak_mb": peak[0] / 2**20}

        try:
            yield usage
        finally:
            del self._peaks[threading.get_ident()]


@cache
def _meter(pid: int) -> _Meter:
    return _Meter()
