"""Rows of small integers in few bytes: nearly as small as LZ4 makes them, and several times as fast.

- A row is its length and its numbers, then its values. Rows can be put end to end, and cut anywhere.
- Four integers share a byte that gives their sizes, of 1, 2, 3 or 8 bytes (group varints; Dean 2009).
- Eight bytes are always written and read, so that no loop branches on a size.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtpipe.core.arrays import I32, I64, U8, as_int, offsets_of
from mtpipe.core.jit import bare_inline, bare_kernel
from mtpipe.core.memory import prefetch
from mtpipe.core.ragged import Ragged
from mtpipe.core.stretches import Stretches
from mtpipe.core.vectors import load_eight, store_eight

LOWEST = -64  # of the values; numbers start at 0
_SIZES = 0x08030201  # in bytes, by code
_SLACK = 48  # the last group is read and written whole


def squeeze(rows: Stretches, numbers: Sequence[NDArray[Any]], order: I32) -> tuple[U8, I64]:
    """The bytes of the rows in that order, each with its entry in every column of `numbers`, and their offsets."""
    heads = np.stack([rows.ends - rows.starts, *numbers], axis=1, dtype=np.int64)
    data = np.empty(9 * (heads.size + heads[:, 0].sum()) + _SLACK, np.uint8)
    offsets = np.zeros(len(order) + 1, np.int64)
    _squeeze(rows, heads.ravel(), heads.shape[1], order, data, offsets)
    return data[: offsets[-1]].copy(), offsets


def expand(data: bytes, columns: int) -> tuple[Ragged, list[I64], bytes]:
    """The whole rows, their columns of numbers, and the bytes of a last row that is cut short."""
    padded, width = np.append(np.frombuffer(data, np.uint8), np.zeros(_SLACK, np.uint8)), 1 + columns
    heads, values = np.empty(len(padded) + width, np.int64), np.empty(len(padded), np.int32)
    rows, used = _expand(padded, len(data), heads, width, values)
    lengths, *numbers = heads[: rows * width].reshape(rows, width).T.copy()
    offsets = offsets_of(lengths)
    return Ragged(offsets, values[: offsets[-1]]), numbers, data[used:]


@bare_inline
def _put(data: U8, at: int, integers: NDArray[Any], first: int, end: int, lowest: int) -> int:
    while first < end:
        codes_at, codes, at = at, 0, at + 1
        for k in range(4):
            value = integers[np.uint64(min(first + k, end - 1))] - lowest
            code = as_int(value > 0xFF) + as_int(value > 0xFFFF) + as_int(value > 0xFFFFFF)
            store_eight(data, at, value)
            codes, at = codes | code << 2 * k, at + (_SIZES >> 8 * code & 0xFF) * (first + k < end)
        data[np.uint64(codes_at)] = codes
        first += 4
    return at


@bare_inline
def _get(data: U8, at: int, size: int, integers: NDArray[Any], first: int, end: int, lowest: int) -> int:
    """Returns where the integers end, which is past `size` if some are missing."""
    while first < end and at <= size:
        codes, at = as_int(data[np.uint64(at)]), at + 1
        for k in range(4):
            length = _SIZES >> 8 * (codes >> 2 * k & 3) & 0xFF
            mask = as_int(~np.uint64(0) >> np.uint64(64 - 8 * length))
            integers[np.uint64(first + k)] = (load_eight(data, at) & mask) + lowest
            at += length * (first + k < end)
        first += 4
    return at


@bare_kernel
def _squeeze(rows: Stretches, heads: I64, width: int, order: I32, data: U8, offsets: I64) -> None:
    at = as_int(0)
    for place in range(len(order)):
        row, ahead = as_int(order[place]), order[min(place + 8, len(order) - 1)]
        prefetch(rows.values, rows.starts[ahead])
        prefetch(heads, ahead * width)
        at = _put(data, at, heads, row * width, (row + 1) * width, as_int(0))
        at = offsets[place + 1] = _put(data, at, rows.values, rows.starts[row], rows.ends[row], as_int(LOWEST))


@bare_kernel
def _expand(data: U8, size: int, heads: I64, width: int, values: I32) -> tuple[int, int]:
    used = rows = count = as_int(0)
    while True:
        at = _get(data, used, size, heads, rows * width, (rows + 1) * width, as_int(0))
        at = _get(data, at, size, values, count, count + heads[rows * width], as_int(LOWEST))
        if at > size:
            return rows, used
        used, rows, count = at, rows + 1, count + heads[rows * width]
