"""Sorting by several int32 keys, and rows in lexicographic order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtpipe.core.arrays import I32, I64
from mtpipe.core.jit import bare_inline, kernel
from mtpipe.core.ragged import Ragged


def order_by(*keys: NDArray[Any]) -> I64:
    """A stable order by the first key, then the second, and so on. Keys fit in int32.

    Packing as many keys as fit above each row's position lets NumPy's vectorised sort do the work, in few passes.
    """
    order = positions = np.arange(len(keys[0]))
    place_bits, waiting = len(positions).bit_length(), list(keys) if len(positions) else []
    while waiting:
        packed, used = np.zeros_like(positions), place_bits
        while waiting:
            low = int(waiting[-1].min())
            bits = (int(waiting[-1].max()) - low).bit_length()
            if used + bits > 63:
                break
            packed |= np.subtract(waiting.pop(), low, dtype=np.int64, casting="unsafe") << used
            used += bits
        packed = (packed if order is positions else packed.take(order)) | positions
        packed.sort()
        order = order.take(packed & (1 << place_bits) - 1)
    return order


def ranks_of(order: I64) -> I32:
    """The inverse of a permutation."""
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks


def columns_of(rows: Ragged) -> Sequence[I32]:
    """The rows' first values, their second values and so on, as keys for `order_by`. A shorter row sorts first."""
    return list(_columns(rows, max(1, int(rows.lengths().max(initial=0))), int(rows.values.min(initial=0)) - 1))


@kernel
def _columns(rows: Ragged, width: int, past_the_end: int) -> I32:
    columns = np.full((width, len(rows.offsets) - 1), past_the_end, np.int32)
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
