"""Memory that is reserved and never touched is free, except under `ulimit -v`, which some grids set for each job."""

import os
import resource

_THRIFT = 16


def _limit() -> int | None:
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if limit == resource.RLIM_INFINITY else limit


def roomy(capacity: int) -> int:
    """What an arena starts with, so that it seldom has to grow; but much less if that would count against a limit."""
    return capacity // _THRIFT if _limit() else capacity


def restrain_libraries() -> None:
    """For a program's start, before NumPy and Arrow are imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # no product here is large; each thread would reserve 40 MB
    if _limit():
        os.environ.setdefault("MIMALLOC_ARENA_RESERVE", "64MiB")  # Arrow's allocator would take 1 GB at a time


def out_of_memory() -> str:
    if limit := _limit():
        return f"Out of memory: `ulimit -v` allows {limit >> 20:,} MB, and a model's files count too. Raise that limit."
    return "Out of memory. Use fewer workers, a smaller input or a larger machine."
