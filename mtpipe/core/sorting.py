"""Sorting by several int32 keys, and rows in lexicographic order."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtpipe.core.arrays import I32, I64, as_int, offsets_of
from mtpipe.core.jit import bare_inline, bare_kernel, kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.stretches import Stretches

_OPENING, _OPENING_BIAS, _TOP_DIGIT = 3, 128, (1 << 21) - 1  # a value that is no digit ends an opening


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
def _precedes(rows: Stretches, row: int, others: Stretches, other: int) -> bool:
    a, b = rows.starts[row], others.starts[other]
    while a < rows.ends[row] and b < others.ends[other]:
        if rows.values[a] != others.values[b]:
            return bool(rows.values[a] < others.values[b])
        a, b = a + 1, b + 1
    return bool(b < others.ends[other])


def range_of_rows(rows: Ragged | Stretches, bounds: Ragged) -> I64:
    """For each row, how many of the sorted `bounds` are not greater than it."""
    rows, cuts = Stretches.of(rows), Stretches.of(bounds)
    return _ranges(rows, _openings(rows), cuts, _openings(cuts))


@kernel
def _openings(rows: Stretches) -> I64:
    """A number made of each row's first values. A row with a lower number precedes one with a higher."""
    openings = np.zeros(len(rows.starts), np.int64)
    for row in range(len(openings) if len(rows.values) else 0):
        opening, exact = 0, True
        for k in range(_OPENING):
            at = rows.starts[row] + k
            value = as_int(rows.values[np.uint64(min(at, len(rows.values) - 1))]) + _OPENING_BIAS
            digit = min(max(value, 0), _TOP_DIGIT) * (exact & (at < rows.ends[row]))
            opening, exact = opening * (_TOP_DIGIT + 1) + digit, (digit > 0) & (digit < _TOP_DIGIT)
        openings[row] = opening
    return openings


@kernel
def _ranges(rows: Stretches, openings: I64, bounds: Stretches, bound_openings: I64) -> I64:
    ranges = np.zeros(len(openings), np.int64)
    for row in range(len(ranges) if len(bound_openings) else 0):
        low, count = 0, len(bound_openings)
        while count > 1:  # written so that it compiles to no branch
            half = count >> 1
            low, count = low + half * (bound_openings[np.uint64(low + half)] < openings[row]), count - half
        low += bound_openings[low] < openings[row]
        high = len(bound_openings) if low < len(bound_openings) and bound_openings[low] == openings[row] else low
        while low < high:
            middle = (low + high) >> 1
            if bound_openings[middle] > openings[row] or _precedes(rows, row, bounds, middle):
                high = middle
            else:
                low = middle + 1
        ranges[row] = low
    return ranges


def by_group(group_of_row: I32 | I64, groups: int) -> tuple[I32, I64]:
    """A stable order by group, and where each group starts in it."""
    order, firsts = np.empty(len(group_of_row), np.int32), offsets_of(np.bincount(group_of_row, minlength=groups))
    _deal(group_of_row.astype(np.int32, copy=False), firsts.copy(), order)
    return order, firsts


@bare_kernel
def _deal(group_of_row: I32, places: I64, order: I32) -> None:
    for row, group in enumerate(group_of_row):
        order[places[group]] = row
        places[group] += 1


@kernel
def sort_within(order: I32, firsts: I64, keys: I64, ties: Stretches) -> None:
    """Sorts each `order[firsts[k] : firsts[k + 1]]` by its rows' keys, and then by their ties, with a merge sort."""
    left = np.empty(len(order), np.int32)
    for group in range(len(firsts) - 1):
        width, end = 1, firsts[group + 1]
        while firsts[group] + width < end:
            at = firsts[group]
            while at + width < end:
                for k in range(width):
                    left[k] = order[at + k]
                k, right, stop = 0, at + width, min(at + 2 * width, end)
                while k < width:
                    one, other = left[k], order[min(right, stop - 1)]
                    swap = (right < stop) & (keys[other] < keys[one])
                    if keys[other] == keys[one] and right < stop:
                        swap = _precedes(ties, other, ties, one)
                    order[at] = other if swap else one
                    at, k, right = at + 1, k + 1 - swap, right + swap
                at = stop
            width *= 2
