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

from mtpipe.core.arrays import I64, U8, offsets_of
from mtpipe.core.files import made, read_parts

FILE_BYTES = 1 << 25  # about the most that a sender holds before it writes a file
_HEADER = 128  # NumPy's, for one dimension of any length
_Blocks = tuple[memoryview, list[int]]  # bytes, and where each block of them starts


class Bucket(NamedTuple):
    size: int
    chunks: Callable[[], Iterable[bytes]]  # may be called again


def _write(path: Path, sizes: I64, chunks: Iterable[bytes]) -> int:
    edges = 8 * (len(sizes) + 1) + offsets_of(sizes)
    with made(path).open("wb", buffering=1 << 20) as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (int(edges[-1]),)})
        file.write(edges.data)
        file.writelines(chunks)
        return file.tell()


def _join(parts: Sequence[_Blocks], bucket: int) -> list[bytes]:
    return [b"".join([data[edges[bucket] : edges[bucket + 1]] for data, edges in parts])]


class Sender:
    """Writes `NAME-N.npy` in a folder, whenever it holds enough."""

    def __init__(self, folder: Path, name: str, limit: int = FILE_BYTES) -> None:
        self._folder, self._name, self._limit = folder, name, min(limit, FILE_BYTES)
        self._held: list[tuple[U8, I64]] = []
        self._files: dict[str, int] = {}

    def send(self, data: U8, edges: I64) -> None:
        """Bucket b gets `data[edges[b] : edges[b + 1]]`."""
        self._held.append((data, edges))
        if sum(data.nbytes + edges.nbytes for data, edges in self._held) >= self._limit:
            self.finish()

    def finish(self) -> dict[str, int]:
        """Writes what it holds, and returns the size of each file so far, by name."""
        if self._held:
            name, sizes = (
                f"{self._name}-{len(self._files)}.npy",
                np.diff([edges for _, edges in self._held]).sum(axis=0),
            )
            parts, self._held = [(data.data, edges.tolist()) for data, edges in self._held], []
            self._files[name] = _write(self._folder / name, sizes, (_join(parts, b)[0] for b in range(len(sizes))))
        return self._files


def _read_bytes(file: Any, start: int, end: int) -> bytes:
    file.seek(_HEADER + start)
    return bytes(file.read(end - start)) if end > start else b""


def _read_edges(file: Any, first: int, end: int) -> I64:
    return np.frombuffer(_read_bytes(file, 8 * first, 8 * (end + 1)), np.int64)


def _read_blocks(file: Any, first: int, end: int) -> _Blocks:
    edges = _read_edges(file, first, end)
    return memoryview(_read_bytes(file, int(edges[0]), int(edges[-1]))), (edges - edges[0]).tolist()


def _stream(paths: Sequence[Path], edges: I64, limit: int) -> Iterator[bytes]:
    held = bytearray()
    for path, (start, end) in zip(paths, edges.tolist(), strict=True):
        while start < end:
            stop = min(end, start + limit - len(held))
            held += read_parts([path], partial(_read_bytes, start=start, end=stop))[0]
            start = stop
            if len(held) == limit:
                yield bytes(held)
                held.clear()
    yield bytes(held)


def _edges(paths: Sequence[Path], buckets: range) -> I64:
    edges = read_parts(paths, partial(_read_edges, first=buckets.start, end=buckets.stop))
    return np.array(edges, np.int64).reshape(len(paths), len(buckets) + 1)


def read_buckets(paths: Sequence[Path], buckets: range, limit: int) -> Iterator[Bucket]:
    """These buckets in order. As many as fit in `limit` bytes are read together."""
    edges, first = _edges(paths, buckets), 0
    reached = (edges - edges[:, :1]).sum(axis=0)
    sizes = np.diff(reached).tolist()
    while first < len(buckets):
        end = int(np.searchsorted(reached, reached[first] + limit, "right")) - 1
        if end == first:
            yield Bucket(sizes[first], partial(_stream, paths, edges[:, first : first + 2], limit))
        else:
            parts = read_parts(paths, partial(_read_blocks, first=buckets.start + first, end=buckets.start + end))
            yield from (Bucket(size, partial(_join, parts, k)) for k, size in enumerate(sizes[first:end]))
        first = max(end, first + 1)


def combine(path: Path, paths: Sequence[Path], buckets: range) -> int:
    """Writes one file with these buckets of all those files, numbered from 0, and returns its size."""
    chunks = (chunk for bucket in read_buckets(paths, buckets, FILE_BYTES) for chunk in bucket.chunks())
    return _write(path, np.diff(_edges(paths, buckets)).sum(axis=0), chunks)
