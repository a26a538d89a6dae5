"""Lists sorted best first, and filed by key: a span's hypotheses by label, a trie node's rules by their gaps' labels.

One directory is filled at a time: `begin`, one `add` or more, `finish`. Lists keep the order of their first `add`.
"""

import numpy as np

from mtpipe.core import heap
from mtpipe.core.address_space import roomy
from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import Record, as_int
from mtpipe.core.hashing import mix
from mtpipe.core.jit import bare_helper, bare_inline

NONE = -1
_WORDS = 4
_DIRECTORY = np.dtype(
    [
        ("keys", np.int64, _WORDS),  # a bit for each key, modulo their number
        *((name, np.int32) for name in ("first_slot", "mask", "first_list", "end_list")),
        ("best", np.float32),
    ],
    align=True,
)


class Rankings(Arenas):
    directories = Arena(_DIRECTORY, roomy(1 << 18))
    slots = Arena(np.int32, roomy(1 << 23))  # for each directory, a hash table of its lists
    lists = Arena([("key", np.int64), ("first", np.int32), ("end", np.int32)], roomy(1 << 21))
    ranked = Arena(heap.ENTRY, roomy(1 << 22))
    added = Arena([("list", np.int32), ("payload", np.int32)])
    sorter = Arena(heap.ENTRY)


@bare_helper
def begin(rankings: Rankings, most_keys: int) -> int:
    size = 2
    while size < 2 * most_keys:
        size *= 2
    index = rankings.directories.new(1)
    directory = rankings.directories[index]
    directory.first_slot, directory.mask = rankings.slots.new(size), size - 1
    directory.first_list = len(rankings.lists)
    for word in range(_WORDS):
        directory.keys[word] = 0
    for slot in range(directory.first_slot, len(rankings.slots)):
        rankings.slots[slot] = NONE
    return index


@bare_inline
def _slot(rankings: Rankings, directory: Record, key: int) -> int:
    at = as_int(mix(0, key))
    while True:
        slot = directory.first_slot + (at & directory.mask)
        if rankings.slots[slot] == NONE or rankings.lists[rankings.slots[slot]].key == key:
            return int(slot)
        at += 1


@bare_inline
def may_have(rankings: Rankings, directory: int, key: int) -> bool:
    """False for most keys that the directory lacks, and quicker than `find`."""
    return bool(rankings.directories[directory].keys[key >> 6 & _WORDS - 1] >> (key & 63) & 1)


@bare_inline
def find(rankings: Rankings, directory: int, key: int) -> int:
    """The list under a key, or NONE."""
    return as_int(rankings.slots[_slot(rankings, rankings.directories[directory], key)])


@bare_helper
def add(rankings: Rankings, key: int, score: np.float32, payload: int) -> None:
    slot = _slot(rankings, rankings.directories[len(rankings.directories) - 1], key)
    if rankings.slots[slot] == NONE:
        rankings.slots[slot] = rankings.lists.new(1)
        made = rankings.lists[rankings.slots[slot]]
        made.key, made.end = key, 0
    rankings.lists[rankings.slots[slot]].end += 1  # a count, until `finish`
    index = rankings.added.new(1)
    rankings.added[index].list, rankings.added[index].payload = rankings.slots[slot], payload
    heap.push(rankings.sorter, rankings.sorter.new(1), score, index)


@bare_helper
def finish(rankings: Rankings) -> None:
    directory = rankings.directories[len(rankings.directories) - 1]
    directory.end_list, directory.best = len(rankings.lists), rankings.sorter[0].score
    for index in range(directory.first_list, directory.end_list):
        made = rankings.lists[index]
        directory.keys[made.key >> 6 & _WORDS - 1] |= 1 << (made.key & 63)
        made.first = made.end = rankings.ranked.new(made.end)
    for size in range(len(rankings.sorter), 0, -1):
        added = rankings.added[rankings.sorter[0].payload]
        made = rankings.lists[added.list]
        rankings.ranked[made.end].score, rankings.ranked[made.end].payload = rankings.sorter[0].score, added.payload
        made.end += 1
        heap.pop(rankings.sorter, size)
    rankings.added.truncate(0)
    rankings.sorter.truncate(0)
