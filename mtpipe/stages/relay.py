"""Shares out a shuffle's buckets (core/blocks.py) among tasks, none of which reads more than a few hundred files.

Reads grow as senders times readers. So beyond MAX_FILES, tasks first combine groups of files, each for one range of
the buckets, and again if there are still too many (as in Riffle; Zhang and others 2018).
"""

import os
from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

lazy from distributed import get_worker

from mtpipe.core.blocks import combine
from mtpipe.core.store import SCRATCH
from mtpipe.stages.job import Job

MAX_FILES = 256
COMBINED_BYTES = 1 << 28  # about the size of a combined file
WORKER_MEMORY = "MTPIPE_WORKER_MEMORY"
PIECE_BYTES = 24 << 20
_SMALLEST_PIECE = 1 << 18
_IDLE_WORKER = 320 << 20  # the libraries, the kernels and a sender's bytes
_GROWTH = 20  # the memory that a task needs for each byte that it reads at once


class Share(NamedTuple):
    """A run of buckets, and the files that hold them."""

    folder: Path
    files: tuple[str, ...]
    buckets: range  # as those files number them
    number: int  # of the first, in the whole shuffle

    @property
    def paths(self) -> list[Path]:
        return [self.folder / name for name in self.files]

    def cut(self, parts: int) -> Iterator[Share]:
        parts = max(1, min(parts, len(self.buckets)))
        for first, end in pairwise(len(self.buckets) * part // parts for part in range(parts + 1)):
            yield self._replace(buckets=self.buckets[first:end], number=self.number + first)


def share_out(job: Job, folder: Path, files: Mapping[str, int], buckets: int, tasks: int) -> list[Share]:
    """About so many shares, in order. `files` gives the size of each sender's file in `folder`, by name."""
    shares, size = [Share(folder, tuple(files), range(buckets), 0)], sum(files.values())
    while (count := len(shares[0].files)) > MAX_FILES:
        groups = -(-count // MAX_FILES)
        parts = [part for share in shares for part in share.cut(-(-size // (len(shares) * groups * COMBINED_BYTES)))]
        names, home = tuple(f"{group}.npy" for group in range(groups)), f"{SCRATCH}/relay-{folder.name}-{groups}"
        relays = [
            (part._replace(files=part.files[count * k // groups : count * (k + 1) // groups]), f"{part.number}/{name}")
            for part in parts
            for k, name in enumerate(names)
        ]
        job.map(_relay, relays, home)
        shares = [Share(job.output / home / str(p.number), names, range(len(p.buckets)), p.number) for p in parts]
    return [part for share in shares for part in share.cut(-(-tasks * len(share.buckets) // buckets))]


def _relay(out: Path, relay: tuple[Share, str], home: str) -> None:
    share, name = relay
    combine(out / home / name, share.paths, share.buckets)


def piece_bytes() -> int:
    """How much of a shuffle a task on this worker may take in at once."""
    try:
        memory = int(os.environ.get(WORKER_MEMORY, 0)) or get_worker().memory_manager.memory_limit
    except ValueError:  # this is no worker
        memory = None
    return min(PIECE_BYTES, max(_SMALLEST_PIECE, (memory - _IDLE_WORKER) // _GROWTH)) if memory else PIECE_BYTES
