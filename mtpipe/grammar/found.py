"""Where an extractor's kernel puts its rules, a batch at a time.

Most repeats of a rule are near one another, so a small table of recent rules, which stays in the cache, counts them.
The shuffle merges the rest.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.hashing import EMPTY, NUMBER_MASK, TAG_SHIFT, mix, tag_of
from mtpipe.core.jit import bare_inline
from mtpipe.core.ragged import Ragged
from mtpipe.grammar.compact import Compact
from mtpipe.text.pairs import Pairs

BATCH = 1 << 17  # about how many rules are held at a time, so that they stay in the cache
_RECENT = 1 << 15


class Found(Arenas):
    values = Arena(np.int32, 56 * BATCH)  # compact rules, end to end
    offsets = Arena(np.int64, 4 * BATCH)
    count = Arena(np.int32, 4 * BATCH)
    sentence = Arena(np.int32, 4 * BATCH)  # the first that has the rule
    recent = Arena(np.int64, _RECENT)  # by hash: its tag above a rule's number


def batches(pairs: Pairs, fill: Callable[[int, Found], int], *scratch: Arenas) -> Iterator[Compact]:
    """Calls `fill(row, found)`, which extracts from that row on until `found` is full, and returns the next row."""
    done = 0
    while done < pairs.source.rows:
        found = Found()
        done = Arenas.retry(partial(fill, done, found), found, *scratch)
        rows = found.view("sentence")
        columns = {"count": found.view("count"), "line": pairs.line[rows], "corpus": pairs.corpus[rows]}
        yield Compact(Ragged(found.view("offsets"), found.view("values")), columns)


@bare_inline
def begin_batch(found: Found) -> None:
    found.recent.fill(_RECENT, EMPTY)
    found.offsets.append(0)


@bare_inline
def keep_rule(found: Found, end: int, row: int) -> None:
    """Keeps the rule that was just written, up to `end`."""
    found.values.truncate(end)
    found.offsets.append(end)
    found.count.append(1)
    found.sentence.append(row)


@bare_inline
def count_rule(found: Found, first: int, end: int, row: int) -> int:
    """Keeps the rule that was just written there, unless it is a recent one. Returns its place."""
    digest = np.uint64(0)
    for at in range(first, end):
        digest += mix(found.values[at], (at - first) << 32)  # no step waits for the one before
    digest = mix(digest, 0)
    slot, tag = np.int64(digest) & (_RECENT - 1), tag_of(digest)
    if found.recent[slot] >> TAG_SHIFT == tag:
        rule = found.recent[slot] & NUMBER_MASK
        same = found.offsets[rule + 1] - found.offsets[rule] == end - first
        for k in range(end - first if same else 0):
            same &= found.values[found.offsets[rule] + k] == found.values[first + k]
        if same:
            found.count[rule] += 1
            found.values.truncate(first)
            return int(rule)
    found.recent[slot] = tag << TAG_SHIFT | len(found.count)
    keep_rule(found, end, row)
    return len(found.count) - 1
