"""Sorting by several int32 keys, and rows in lexicographic order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtpipe.core.arrays import I32, I64
from mtpipe.core.jit import bare_inline, kernel
from mtpipe.core.ragged import Ragged

_PAST_THE_END = -(2**31)  # so that a row sorts before the longer ones that start with it


def order_by(*keys: NDArray[Any]) -> I64:
    """A stable order by the first key, then the second, and so on. Keys fit in int32.

    Packing a key above its position lets NumPy's vectorised sort do the work, several times as fast as `lexsort`.
    """
    positions = order = np.arange(len(keys[0]))
    for key in reversed(keys):
        packed = key[order].astype(np.int64) << 32 | positions
        packed.sort()
        order = order[packed & 0xFFFFFFFF]
    return order


def ranks_of(order: I64) -> I32:
    """The inverse of a permutation."""
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks


def columns_of(rows: Ragged) -> Sequence[I32]:
    """The rows' first values, their second values and so on, as keys for `order_by`."""
    return list(_columns(rows, max(1, int(rows.lengths().max(initial=0)))))


@kernel
def _columns(rows: Ragged, width: int) -> I32:
    columns = np.full((width, len(rows.offsets) - 1), _PAST_THE_END, np.int32)
    for row in range(len(rows.offsets) - 1):
        for k in range(rows.offsets[row + 1] - rows.offsets[row]):
            columns[k, row] = rows.values[rows.offsets[row] + k]
    return columns


@bare_inline
def _precedes(rows: Ragged, row: int, others: Ragged, other: int) -> bool:
    a, b = rows.offsets[row], others.offsets[other]
    while a < rows.offsets[row + 1] and b < others.offsets[other + 1]:
        if rows.values[a] != others.values[b]:
            return bool(rows.values[a] < others.values[b])
        a, b = a + 1, b + 1
    return bool(b < others.offsets[other + 1])


@kernel
def range_of_rows(rows: Ragged, bounds: Ragged) -> I64:
    """For each row, how many of the sorted `bounds` are not greater than it."""
    ranges = np.empty(len(rows.offsets) - 1, np.int64)
    for row in range(len(ranges)):
        low, high = 0, len(bounds.offsets) - 1
        while low < high:
            middle = (low + high) >> 1
            if _precedes(rows, row, bounds, middle):
                high = middle
            else:
                low = middle + 1
        ranges[row] = low
    return ranges
