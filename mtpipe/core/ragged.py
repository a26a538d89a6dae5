"""Rows of int32 of unequal length (sentences, rule sides, links), in two flat arrays."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I32, I64, offsets_of, one_chunk, to_numpy
from mtpipe.core.jit import kernel
from mtpipe.core.memory import AHEAD, BLOCK, copy_block, prefetch


class Ragged(NamedTuple):
    offsets: I64  # row i is values[offsets[i]:offsets[i + 1]]; offsets[0] is 0
    values: I32

    @staticmethod
    def from_lists(rows: Iterable[Sequence[int]]) -> Ragged:
        rows = list(rows)
        return Ragged(offsets_of(np.fromiter(map(len, rows), np.int64)), np.fromiter(chain(*rows), np.int32))

    @staticmethod
    def from_arrow(column: pa.Array | pa.ChunkedArray) -> Ragged:
        """From a column of integer lists."""
        lists = one_chunk(column)
        offsets = to_numpy(lists.offsets, np.int64) if len(lists) else np.zeros(1, np.int64)
        return Ragged(offsets - offsets[0], to_numpy(lists.flatten(), np.int32))

    def to_arrow(self) -> pa.ListArray:
        return pa.ListArray.from_arrays(pa.array(self.offsets, pa.int32()), pa.array(self.values))

    @staticmethod
    def from_bytes(column: pa.Array | pa.ChunkedArray) -> Ragged:
        """From a binary column that `to_bytes` made."""
        chunks = [chunk for chunk in getattr(column, "chunks", [column]) if len(chunk)]
        lengths, values = [np.zeros(0, np.int32)], [np.zeros(0, np.int32)]
        for chunk in chunks:
            _, offsets, data = chunk.buffers()
            bounds = np.frombuffer(offsets, np.int32)[chunk.offset : chunk.offset + len(chunk) + 1] >> 2
            lengths.append(np.diff(bounds))
            values.append(np.frombuffer(data or b"", np.int32, bounds[-1])[bounds[0] :])
        return Ragged(offsets_of(np.concatenate(lengths)), np.concatenate(values))

    def to_bytes(self) -> pa.Array:
        """One binary value a row, which Parquet stores several times as fast as a list."""
        offsets = pa.array(self.offsets << 2, pa.int32()).buffers()[1]
        return pa.Array.from_buffers(pa.binary(), self.rows, [None, offsets, pa.py_buffer(self.values)])

    def to_lists(self) -> list[list[int]]:
        values, offsets = self.values.tolist(), self.offsets.tolist()
        return [values[offsets[i] : offsets[i + 1]] for i in range(self.rows)]

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    def lengths(self) -> I64:
        return np.diff(self.offsets)

    def row(self, index: int) -> I32:
        return self.values[self.offsets[index] : self.offsets[index + 1]]

    def take(self, rows: I32 | I64) -> Ragged:
        return stretches(self.values, self.offsets[:-1].take(rows), self.offsets[1:].take(rows))


def stretches(values: I32, starts: I64, ends: I64) -> Ragged:
    """The rows `values[start:end]`."""
    offsets = offsets_of(ends - starts)
    gathered = np.empty(offsets[-1] + BLOCK, np.int32)
    _gather(values, starts, offsets, gathered)
    return Ragged(offsets, gathered[:-BLOCK])


@kernel
def _gather(values: I32, starts: I64, offsets: I64, gathered: I32) -> None:
    """Copies whole blocks, and lets the next row overwrite the excess: short loops of uneven length are slow."""
    for row in range(len(starts)):
        prefetch(values, starts[min(row + AHEAD, len(starts) - 1)])
        start, at, end = starts[row], offsets[row], offsets[row + 1]
        while at < end and start + BLOCK <= len(values):
            copy_block(gathered, at, values, start)
            start, at = start + BLOCK, at + BLOCK
        for k in range(end - at):
            gathered[at + k] = values[start + k]
