"""Rows of small integers in one to four bytes each: nearly as small as LZ4 makes them, and several times as fast.

A value is stored above two bits that count its further bytes, lowest byte first. Four bytes are always written and
read, so that no loop branches on a value's size. Indices are unsigned, which lets the compiler make them one move.
"""

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I32, I64, U8, one_chunk
from mtpipe.core.jit import bare_kernel
from mtpipe.core.ragged import Ragged

LOWEST = -64
HIGHEST = (1 << 30) + LOWEST - 1


def squeeze(rows: Ragged) -> pa.Array:
    """One binary value a row. Its integers lie between LOWEST and HIGHEST."""
    ends, data = np.zeros(rows.rows + 1, np.int64), np.empty(4 * len(rows.values), np.uint8)
    _squeeze(rows, ends, data)
    buffers = [None, pa.array(ends, pa.int32()).buffers()[1], pa.py_buffer(data[: ends[-1]])]
    return pa.Array.from_buffers(pa.binary(), rows.rows, buffers)


def expand(column: pa.Array | pa.ChunkedArray) -> Ragged:
    rows = one_chunk(column.cast(pa.large_binary()))
    _, offsets, data = rows.buffers()
    ends = np.frombuffer(offsets, np.int64)[rows.offset : rows.offset + len(rows) + 1].copy()
    padded = np.append(np.frombuffer(data or b"", np.uint8, ends[-1]), np.zeros(3, np.uint8))
    values = np.empty(len(padded), np.int32)
    _expand(padded, ends, values)
    return Ragged(ends, values[: ends[-1]])


@bare_kernel
def _squeeze(rows: Ragged, ends: I64, data: U8) -> None:
    at = 0
    for row in range(len(ends) - 1):
        for index in range(rows.offsets[row], rows.offsets[row + 1]):
            code = (rows.values[np.uint64(index)] - LOWEST) << 2
            further = int(code > 0xFF) + int(code > 0xFFFF) + int(code > 0xFFFFFF)
            for byte in range(4):
                data[np.uint64(at + byte)] = (code | further) >> 8 * byte
            at += 1 + further
        ends[row + 1] = at


@bare_kernel
def _expand(data: U8, ends: I64, values: I32) -> None:
    """Turns `ends` from offsets in the bytes into offsets in the values."""
    at, count = ends[0], 0
    ends[0] = 0
    for row in range(1, len(ends)):
        end = ends[row]
        while at < end:
            code = np.int64(0)
            for byte in range(4):
                code |= np.int64(data[np.uint64(at + byte)]) << 8 * byte
            further = code & 3
            values[np.uint64(count)] = ((code & (0x100 << 8 * further) - 1) >> 2) + LOWEST
            at, count = at + 1 + further, count + 1
        ends[row] = count
