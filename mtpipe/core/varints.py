"""Rows of small integers in few bytes: nearly as small as LZ4 makes them, and several times as fast.

- A row is its length and its numbers, then its values. Rows can be put end to end, and cut anywhere.
- A number is stored above three bits that count its further bytes. Eight bytes are always written and read, so that
  no loop branches on a size.
- Values take two bytes each, and many go in one step (core/vectors.py). In a row where one of them does not fit, they
  are stored as numbers are. The lowest bit of the length tells which.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros
from numpy.typing import NDArray

from mtpipe.core.arrays import I32, I64, U8, as_int
from mtpipe.core.jit import bare_inline, bare_kernel
from mtpipe.core.memory import AHEAD, load_eight, prefetch, store_eight
from mtpipe.core.ragged import Ragged
from mtpipe.core.stretches import Stretches
from mtpipe.core.vectors import LANES, LOWEST, lengthen_lanes, shorten_lanes

_SLACK = 4 * LANES  # the last step is read and written whole
_SIZE_BITS, _SIZE_MASK = 3, 7  # below a number, the count of its further bytes
_WIDE = 1  # in a row's first number, below its length: its values are stored as numbers


def squeeze(rows: Stretches, numbers: Sequence[NDArray[Any]], order: I32) -> tuple[U8, I64]:
    """The bytes of the rows in that order, and their offsets. Values start at LOWEST, and the `numbers` at 0."""
    heads = np.stack(numbers, axis=1, dtype=np.int64)
    data = np.empty(8 * (rows.rows + heads.size) + 5 * (rows.ends - rows.starts).sum() + _SLACK, np.uint8)
    offsets = np.zeros(len(order) + 1, np.int64)
    _squeeze(rows, heads.ravel(), len(numbers), order, data, offsets)
    return data[: offsets[-1]].copy(), offsets


def expand(chunks: Iterable[U8], columns: int) -> tuple[Ragged, list[I64], U8]:
    """The whole rows in the chunks, their columns of numbers, and the bytes of a last row that is cut short."""
    padded = np.concatenate([*chunks, np.zeros(_SLACK, np.uint8)])
    data = padded[:-_SLACK]
    most = len(data) // (1 + columns) + 1
    offsets, numbers = np.empty(most + 1, np.int64), np.empty((columns, most), np.int64)
    values = np.empty(len(padded), np.int32)
    rows, used = _expand(padded, len(data), numbers, offsets, values)
    return Ragged(offsets[: rows + 1], values[: offsets[rows]]), list(numbers[:, :rows]), data[used:]


@bare_inline
def _put(data: U8, at: int, number: int) -> int:
    further = 63 - leading_zeros(number << _SIZE_BITS | 1) >> 3
    store_eight(data, at, number << _SIZE_BITS | further)
    return int(at + 1 + further)


@bare_inline
def _get(data: U8, at: int, size: int) -> tuple[int, int]:
    """A number, and where it ends. It reads no further than the slack after `size`."""
    code = load_eight(data, min(at, size))
    used = 1 + (code & _SIZE_MASK)
    spare = np.uint64(64 - 8 * used)
    return as_int(np.uint64(code) << spare >> spare + np.uint64(_SIZE_BITS)), at + used


@bare_kernel
def _squeeze(rows: Stretches, numbers: I64, columns: int, order: I32, data: U8, offsets: I64) -> None:
    at = as_int(0)
    for place in range(len(order)):
        row, ahead = np.uint32(order[place]), np.uint32(order[min(place + AHEAD // 2, len(order) - 1)])
        prefetch(rows.starts, order[min(place + AHEAD, len(order) - 1)])
        prefetch(rows.ends, ahead)
        prefetch(rows.values, rows.starts[ahead])
        prefetch(rows.values, rows.starts[ahead] + LANES - 1)
        prefetch(numbers, ahead * columns)
        first, start, length = at, rows.starts[row], rows.ends[row] - rows.starts[row]
        at = _put(data, at, length << 1)
        for column in range(columns):
            at = _put(data, at, numbers[np.uint64(row * columns + column)])
        fits = True
        for done in range(0, length, LANES):
            fits &= shorten_lanes(data, at + 2 * done, rows.values, start + done, length - done)
        if fits:
            at += 2 * length
        else:
            data[first] |= _WIDE << _SIZE_BITS
            for index in range(start, start + length):
                at = _put(data, at, rows.values[index] - LOWEST)
        offsets[place + 1] = at


@bare_kernel
def _expand(data: U8, size: int, numbers: I64, offsets: I64, values: I32) -> tuple[int, int]:
    """Returns how many whole rows there are, and their bytes."""
    used = rows = count = offsets[0] = as_int(0)
    while True:
        code, at = _get(data, used, size)
        length = code >> 1
        for column in range(len(numbers)):
            numbers[column, np.uint64(rows)], at = _get(data, at, size)
        if at + (length if code & _WIDE else 2 * length) > size:
            return rows, used
        if code & _WIDE:
            for index in range(count, count + length):
                number, at = _get(data, at, size)
                values[index] = number + LOWEST
            if at > size:
                return rows, used
        else:
            for done in range(0, length, LANES):
                lengthen_lanes(data, at + 2 * done, values, count + done)
            at += 2 * length
        used, rows, count = at, rows + 1, count + length
        offsets[np.uint64(rows)] = count
