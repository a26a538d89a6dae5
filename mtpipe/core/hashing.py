"""Hash tables for kernels. Keys are exact: a hash only picks the slot."""

from typing import Any, NamedTuple

import numpy as np

from mtpipe.core.arrays import I32, I64, U64
from mtpipe.core.jit import bare_inline, helper, kernel
from mtpipe.core.memory import AHEAD, prefetch
from mtpipe.core.ragged import Ragged
from mtpipe.core.stretches import Stretches
from mtpipe.core.vectors import LANES, digest_lanes, same_lanes

EMPTY = -1
TAG_SHIFT, NUMBER_MASK = 32, 0xFFFFFFFF  # a slot may hold a tag above a number, so most misses touch nothing else
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


@bare_inline
def mix(state: Any, value: Any) -> np.uint64:
    """Folds one more integer into a hash. Low and high bits are both usable."""
    product = (np.uint64(state) + np.uint64(value) + np.uint64(1)) * _GOLDEN
    return product ^ (product >> np.uint64(32))


@bare_inline
def tag_of(digest: np.uint64) -> np.int64:
    """A hash's top 31 bits, which no EMPTY slot has."""
    return np.int64(digest >> np.uint64(TAG_SHIFT + 1))


@bare_inline
def find_slot(keys: I64, key: int) -> int:
    """The slot of an open-addressed table that holds `key` (not negative), or the EMPTY one where it belongs.

    The table's length is a power of two, and it is never full.
    """
    mask = len(keys) - 1
    slot = int(np.int64(mix(mix(0, key), 0))) & mask
    while keys[slot] != key and keys[slot] != EMPTY:
        slot = (slot + 1) & mask
    return slot


@helper
def empty_slots(entries: int) -> I64:
    """An open-addressed table that is at most half full with this many entries."""
    size = 16
    while size < 2 * entries:
        size *= 2
    return np.full(size, EMPTY, np.int64)


@bare_inline
def hash_values(values: I32, start: int, length: int) -> np.uint64:
    state = mix(length, digest_lanes(values, start, length))
    for done in range(LANES, length, LANES):
        state = mix(state, digest_lanes(values, start + done, length - done))
    return mix(state, 0)


def hash_rows(rows: Ragged | Stretches) -> U64:
    return _hash_rows(Stretches.of(rows))


@kernel
def _hash_rows(rows: Stretches) -> U64:
    hashes = np.empty(len(rows.starts), np.uint64)
    for row in range(len(hashes)):
        hashes[row] = hash_values(rows.values, rows.starts[row], rows.ends[row] - rows.starts[row])
    return hashes


class Groups(NamedTuple):
    """Equal rows, numbered in order of first appearance."""

    of_row: I32  # each row's group
    first: I32  # each group's first row

    @staticmethod
    def singletons(rows: int) -> Groups:
        return Groups(*[np.arange(rows, dtype=np.int32)] * 2)

    def total(self, counts: I64) -> I64:
        """Each group's sum of a count per row."""
        return _total(self, counts)


def group(rows: Ragged | Stretches, within: Groups | None = None) -> Groups:
    """Groups equal rows. With `within`, splits those groups further, so that calls chain over several columns."""
    outer = np.zeros(rows.rows, np.int32) if within is None else within.of_row
    return Groups(*_group(Stretches.of(rows), hash_rows(rows), outer))


@bare_inline
def same_values(values: I32, one: int, other: int, length: int) -> bool:
    same = same_lanes(values, one, other, length)
    for done in range(LANES, length, LANES):
        same &= same_lanes(values, one + done, other + done, length - done)
    return bool(same)


@bare_inline
def same_rows(rows: Stretches, one: int, other: int) -> bool:
    length = rows.ends[one] - rows.starts[one]
    return length == rows.ends[other] - rows.starts[other] and same_values(
        rows.values, rows.starts[one], rows.starts[other], length
    )


@kernel
def _group(rows: Stretches, hashes: U64, outer: I32) -> tuple[I32, I32]:
    slots = empty_slots(len(hashes))
    mask = len(slots) - 1
    of_row, first = np.empty(len(hashes), np.int32), np.empty(len(hashes), np.int32)
    count = 0
    for row in range(len(hashes)):
        ahead = min(row + AHEAD, len(hashes) - 1)
        prefetch(slots, np.int64(mix(hashes[ahead], outer[ahead])) & mask)
        mixed = mix(hashes[row], outer[row])
        tag, slot = tag_of(mixed), np.int64(mixed) & mask
        while slots[slot] != EMPTY:
            if slots[slot] >> TAG_SHIFT == tag:
                other = first[slots[slot] & NUMBER_MASK]
                if outer[other] == outer[row] and same_rows(rows, other, row):
                    break
            slot = (slot + 1) & mask
        if slots[slot] == EMPTY:
            slots[slot] = tag << TAG_SHIFT | count
            first[count] = row
            count += 1
        of_row[row] = slots[slot] & NUMBER_MASK
    return of_row, first[:count]


@kernel
def _total(groups: Groups, counts: I64) -> I64:
    totals = np.zeros(len(groups.first), np.int64)
    for row in range(len(counts)):
        totals[groups.of_row[row]] += counts[row]
    return totals
