"""A shuffle of plain bytes, for any number of buckets.

- A sender's file is a NumPy array of bytes: where each bucket's block starts, then the blocks in order. So a reader
  gets a run of buckets with two small reads and a large one.
- A bucket is its blocks end to end, in the order of the files. Rows must mark their own ends, or have one size.
- A reader never holds more than its `limit` of bytes: a larger bucket comes in chunks, which are cut anywhere.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mtpipe.core.arrays import I64, U8, offsets_of, start_array
from mtpipe.core.files import made, read_parts
from mtpipe.core.jit import bare_kernel

FILE_BYTES = 1 << 25  # about the most that a sender holds before it writes a file
_HEADER = 128  # NumPy's, for one dimension of any length
_Blocks = tuple[U8, I64]  # bytes, and where each block of them starts


class Bucket(NamedTuple):
    size: int
    chunks: Callable[[], Iterable[U8]]  # may be called again


def _write(path: Path, sizes: I64, chunks: Iterable[U8]) -> int:
    edges = 8 * (len(sizes) + 1) + offsets_of(sizes)
    with made(path).open("wb", buffering=1 << 20) as file:
        start_array(file, np.uint8, int(edges[-1]))
        file.write(edges.data)
        file.writelines(chunk.data for chunk in chunks)
        return file.tell()


def _joined(parts: Sequence[_Blocks], buckets: int) -> _Blocks:
    """Each bucket's blocks end to end."""
    edges = sum((edges for _, edges in parts), np.zeros(buckets + 1, np.int64))
    joined, places = np.empty(edges[-1], np.uint8), edges.copy()
    for data, own in parts:
        _deal(np.frombuffer(data.data.toreadonly(), np.uint8), own, places, joined)
    return joined, edges


@bare_kernel
def _deal(data: U8, edges: I64, places: I64, joined: U8) -> None:
    for bucket in range(len(edges) - 1):
        block, to = data[edges[bucket] : edges[bucket + 1]], joined[places[bucket] :]
        for k in range(len(block)):
            to[k] = block[k]
        places[bucket] += len(block)


class Sender:
    """Writes `NAME-N.npy` in a folder, whenever it holds enough."""

    def __init__(self, folder: Path, name: str, limit: int = FILE_BYTES) -> None:
        self._folder, self._name, self._limit = folder, name, min(limit, FILE_BYTES)
        self._held: list[tuple[U8, I64]] = []
        self._files: dict[str, int] = {}

    def send(self, data: U8, edges: I64) -> None:
        """Bucket b gets `data[edges[b] : edges[b + 1]]`, and the first edge is 0."""
        self._held.append((data, edges))
        if sum(data.nbytes + edges.nbytes for data, edges in self._held) >= self._limit:
            self.finish()

    def finish(self) -> dict[str, int]:
        """Writes what it holds, and returns the size of each file so far, by name."""
        if self._held:
            (data, edges), name = _joined(self._held, len(self._held[0][1]) - 1), f"{self._name}-{len(self._files)}.npy"
            self._held, self._files[name] = [], _write(self._folder / name, np.diff(edges), [data])
        return self._files


def _read_bytes(file: Any, start: int, end: int) -> U8:
    file.seek(_HEADER + start)
    return np.frombuffer(file.read(end - start) if end > start else b"", np.uint8)


def _read_edges(file: Any, first: int, end: int) -> I64:
    return _read_bytes(file, 8 * first, 8 * (end + 1)).view(np.int64)


def _read_blocks(file: Any, first: int, end: int) -> _Blocks:
    edges = _read_edges(file, first, end)
    return _read_bytes(file, int(edges[0]), int(edges[-1])), edges - edges[0]


def _stream(paths: Sequence[Path], edges: I64, limit: int) -> Iterator[U8]:
    held: list[U8] = []
    room = limit
    for path, (start, end) in zip(paths, edges.tolist(), strict=True):
        while start < end:
            if not room:
                yield np.concatenate(held)
                held, room = [], limit
            size = min(end - start, room)
            held += read_parts([path], partial(_read_bytes, start=start, end=start + size))
            start, room = start + size, room - size
    yield np.concatenate(held)


def _edges(paths: Sequence[Path], buckets: range) -> I64:
    edges = read_parts(paths, partial(_read_edges, first=buckets.start, end=buckets.stop))
    return np.array(edges, np.int64).reshape(len(paths), len(buckets) + 1)


def read_buckets(paths: Sequence[Path], buckets: range, limit: int) -> Iterator[Bucket]:
    """These buckets in order. As many as fit in `limit` bytes are read together."""
    edges, first = _edges(paths, buckets), 0
    reached = (edges - edges[:, :1]).sum(axis=0)
    while first < len(buckets):
        end = int(np.searchsorted(reached, reached[first] + limit, "right")) - 1
        if end == first:
            size = int(reached[first + 1] - reached[first])
            yield Bucket(size, partial(_stream, paths, edges[:, first : first + 2], limit))
        else:
            read = partial(_read_blocks, first=buckets.start + first, end=buckets.start + end)
            data, starts = _joined(read_parts(paths, read), end - first)
            yield from (Bucket(len(block), partial(list, [block])) for block in np.split(data, starts[1:-1]))
        first = max(end, first + 1)


def combine(path: Path, paths: Sequence[Path], buckets: range) -> int:
    """Writes one file with these buckets of all those files, numbered from 0, and returns its size."""
    chunks = (chunk for bucket in read_buckets(paths, buckets, FILE_BYTES) for chunk in bucket.chunks())
    return _write(path, np.diff(_edges(paths, buckets)).sum(axis=0), chunks)
