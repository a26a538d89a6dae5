"""The events that EM counts, and how a batch of sentence pairs refers to them.

An event is a source stem with a target stem, and its key is the two ids in one integer. Either may be NULL (no link)
or ANY (all links of the other), so the totals that turn counts into probabilities are events too. So are jumps, whose
keys are the lowest. One step of EM then only has to add up counts by key.

A pair of I source and J target words has (I + 2) * (J + 2) cells, source-major, with NULL and ANY after each side's
words. A cell holds the number that its event has in the batch. Those numbers run through the reducers' parts in turn,
so that each reducer reads one slice of a batch's counts.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.align.hmm import DISTANCES, START_CLASS
from mtpipe.core.arrays import I32, I64, map_arrays, save_arrays, to_numpy
from mtpipe.core.hashing import EMPTY, empty_slots, find_slot
from mtpipe.core.jit import bare_inline, kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.shuffle import split_rows

NULL, ANY, FIRST_STEM = 1, 2, 3
MARGIN = 2  # cells for NULL and ANY
CLASSES = 256  # for jumps: the sentence's start, each of the commonest words, and all other words
JUMP_SHAPE = (2, 2, CLASSES, DISTANCES)  # direction; taken or offered; class; distance
JUMP_EVENTS = int(np.prod(JUMP_SHAPE))
_KEY_SHIFT = 32


class Stems(NamedTuple):
    """The stem of each word. The languages share their ids, so a stem that is spelt alike in both has one id."""

    source: I32
    target: I32

    @staticmethod
    def of(source: pa.Array, target: pa.Array, length: int) -> Stems:
        words = pa.concat_arrays([source.cast(pa.large_string()), target.cast(pa.large_string())])
        stems = pc.utf8_lower(pc.utf8_normalize(words, "NFKC"))
        if length:
            stems = pc.utf8_slice_codeunits(stems, 0, length)
        ids = to_numpy(stems.dictionary_encode().indices, np.int32) + np.int32(FIRST_STEM)
        return Stems(ids[: len(source)], ids[len(source) :])


class Batch(NamedTuple):
    source_offsets: I64  # where each sentence starts
    source_classes: I32  # each word's class for jumps
    target_offsets: I64
    target_classes: I32
    cells: I32
    identical: I64  # the events whose two stems are the same

    def save(self, folder: Path) -> None:
        save_arrays(folder, self._asdict())

    @staticmethod
    def open(folder: Path) -> Batch:
        return Batch(*map_arrays(folder, Batch._fields))


def index_pairs(source: Ragged, target: Ragged, stems: Stems, parts: int) -> tuple[Batch, list[I64]]:
    """The batch, and each part's keys, in the order of the events' numbers. Word ids must be commonest first."""
    stemmed = [Ragged(side.offsets, ids.take(side.values)) for side, ids in zip((source, target), stems, strict=True)]
    events, keys = number_keys(_list_keys(*stemmed))
    part_rows = split_rows((keys >> _KEY_SHIFT) % parts, parts)
    renumbered = np.empty(len(keys), np.int32)
    renumbered[np.concatenate(part_rows)] = np.arange(len(keys), dtype=np.int32)
    source_stems, target_stems = keys >> _KEY_SHIFT, keys & (1 << _KEY_SHIFT) - 1
    identical = renumbered[(source_stems == target_stems) & (source_stems >= FIRST_STEM)].astype(np.int64)
    cells = renumbered.take(events[JUMP_EVENTS:])
    batch = Batch(source.offsets, _classes(source), target.offsets, _classes(target), cells, identical)
    return batch, [keys.take(rows) for rows in part_rows]


def _classes(side: Ragged) -> I32:
    return np.minimum(side.values + np.int32(START_CLASS + 1), np.int32(CLASSES - 1))


@kernel
def _list_keys(source: Ragged, target: Ragged) -> I64:
    """The key of each jump, and then of each cell."""
    size = JUMP_EVENTS
    for pair in range(len(source.offsets) - 1):
        size += (_length(source, pair) + MARGIN) * (_length(target, pair) + MARGIN)
    keys = np.empty(size, np.int64)
    for jump in range(JUMP_EVENTS):
        keys[jump] = jump
    at = JUMP_EVENTS
    for pair in range(len(source.offsets) - 1):
        for i in range(_length(source, pair) + MARGIN):
            high = _stem(source, pair, i) << _KEY_SHIFT
            for j in range(_length(target, pair) + MARGIN):
                keys[at] = high | _stem(target, pair, j)
                at += 1
    return keys


@bare_inline
def _length(side: Ragged, pair: int) -> int:
    return int(side.offsets[pair + 1] - side.offsets[pair])


@bare_inline
def _stem(side: Ragged, pair: int, place: int) -> int:
    beyond = place - _length(side, pair)
    return int(side.values[side.offsets[pair] + place]) if beyond < 0 else NULL + beyond


@kernel
def number_keys(keys: I64) -> tuple[I32, I64]:
    """Numbers keys in order of first appearance. Returns the number of each, and the distinct keys."""
    slots = empty_slots(len(keys) * 2 // 3)  # most keys are repeats
    slot_numbers = np.empty(len(slots), np.int32)
    numbers, distinct, count = np.empty(len(keys), np.int32), np.empty(len(keys), np.int64), 0
    for at, key in enumerate(keys):
        slot = find_slot(slots, key)
        if slots[slot] == EMPTY:
            slots[slot], slot_numbers[slot], distinct[count] = key, count, key
            count += 1
        numbers[at] = slot_numbers[slot]
    return numbers, distinct[:count]
