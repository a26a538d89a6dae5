"""What the search builds for one sentence.

- An *item* is a span with a language model state. Its *arcs* are the ways found to make it: an option, and an item for
  each gap. An item comes after all those that its arcs use.
- Labels do not split items, so the labels of a span share one pop limit and cost no extra LM queries. An item has an
  *entry* for each label that it can have, with the best score under that label. The first entry is for ANY label.
- A gap takes the entry of its own label or, with soft matching, the ANY entry at the cost of a mismatch.
"""

import numpy as np

from mtpipe.core import heap
from mtpipe.core.address_space import roomy
from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import Record
from mtpipe.core.jit import bare_inline
from mtpipe.decode.options import ANY, Options
from mtpipe.decode.ranking import NONE
from mtpipe.lm.state import STATE

MEMO_SIZE, _SPREAD = 1 << 11, 167
IMPOSSIBLE = np.float32(-np.inf)
_ITEM = np.dtype(
    [
        ("signature", np.int64),  # of its state
        ("labels", np.int64),  # bit n is set if it has an entry whose label is n modulo 64
        ("entry", np.int32),
        ("arc", np.int32),
        ("state", np.int32),
        ("start", np.int32),
        ("end", np.int32),
        ("promise", np.float32),  # the weighted `opening_gain`, which it is ranked with
    ],
    align=True,
)
_ENTRY = np.dtype(
    [
        ("label", np.int32),
        ("score", np.float32),
        ("next", np.int32),
        ("slack", np.float32),  # how far below the best translation the best one through it is, once that is known
        ("node", np.int32),  # in the forest
    ]
)
_ARC = np.dtype(
    [
        *((name, np.int32) for name in ("option", "dotted", "first_tail", "gaps", "next")),  # glue's `dotted` is NONE
        ("score", np.float32),  # of the option's words, of joining them to its gaps, and of the lattice's words
    ]
)
_DOTTED = np.dtype(
    [
        ("node", np.int64),  # the trie node that matches its span
        ("after_gap", np.int64),  # that node's child by a gap
        ("match", np.int32),  # NONE if the node has no rules
        ("gaps", np.int32),
        ("inside", np.float32),  # the first pass's, summed over the cells under its gaps, with `path`
        ("path", np.float32),  # the weighted score of its words in the lattice
        ("word", np.int32),  # the last of those, or NONE
        ("before_word", np.int32),  # the dotted rule that has the words before that one
        ("filler", np.int32),  # the cell under its last gap
        ("previous", np.int32),  # the dotted rule that has the gaps before that one
    ],
    align=True,
)
_FIRST_PASS = [("inside", np.float32), ("slack", np.float32)]
_PREFIX = np.dtype([*_FIRST_PASS, ("items", np.int32)])  # the list of glued items from the start to here, or NONE
_CELL = np.dtype(
    [
        *_FIRST_PASS,
        ("items", np.int32),  # a directory of ranked items, or NONE
        ("words", np.int32),  # on its shortest path; it is empty if that is over `max_span`, or there is none
        ("first_dotted", np.int32),
        ("end_matches", np.int32),  # the dotted rule after these, if any, is a lone gap over this very cell
        ("end_dotted", np.int32),
    ]
)
_CUBE = np.dtype([*((name, np.int32) for name in ("options", "dotted", "first_side", "gaps")), ("path", np.float32)])
_LARGE = roomy(1 << 20)


class Chart(Arenas):
    items = Arena(_ITEM, _LARGE)
    states = Arena(STATE, 2 * _LARGE)
    entries = Arena(_ENTRY, 4 * _LARGE)
    arcs = Arena(_ARC, _LARGE)
    tails = Arena(np.int32, 2 * _LARGE)
    cells = Arena(_CELL)  # by end and length
    prefixes = Arena(_PREFIX)  # by end
    dotted = Arena(_DOTTED, _LARGE)
    found = Arena([(name, np.int32) for name in ("first", "label", "entry")])  # recent results of `entry_of`
    # The rest serve one cell at a time.
    cubes = Arena(_CUBE)  # a list of options and, in `sides`, a list of items for each gap
    sides = Arena(np.int32)
    corners = Arena(np.int32)  # a candidate: its cube, the side that was moved last, then a place in each list
    queue = Arena(heap.ENTRY)
    slots = Arena(np.int32)  # a hash table of items by state; those of earlier cells count as free


@bare_inline
def cell_at(search: Record, start: int, end: int) -> int:
    return int(end * search.reach + end - start - 1)


@bare_inline
def entry_of(chart: Chart, item: Record, label: int) -> int:
    """The item's entry for a label, or NONE."""
    if label == ANY:
        return int(item.entry)
    if not item.labels >> (label & 63) & 1:
        return NONE
    memo = chart.found[(item.entry * _SPREAD + label) & (MEMO_SIZE - 1)]
    if memo.first == item.entry and memo.label == label:
        return int(memo.entry)
    at = chart.entries[item.entry].next
    while at != NONE and chart.entries[at].label != label:
        at = chart.entries[at].next
    if at != NONE:
        memo.first, memo.label, memo.entry = item.entry, label, at
    return int(at)


@bare_inline
def gap_scores(chart: Chart, option: Record, item: Record, label: int) -> tuple[np.float32, np.float32]:
    """The item's best score in a gap with this label: as a match, and as a mismatch."""
    match = entry_of(chart, item, label)
    mismatched = IMPOSSIBLE if label == ANY else chart.entries[item.entry].score + option.mismatch
    return IMPOSSIBLE if match == NONE else chart.entries[match].score, mismatched


@bare_inline
def inside(chart: Chart, loaded: Options, rule: Record, arc: Record) -> np.float32:
    """The best score of one rule of an arc's option."""
    score = rule.score + arc.score
    for k in range(arc.gaps):
        item = chart.items[chart.tails[arc.first_tail + k]]
        matched, mismatched = gap_scores(
            chart, loaded.options[arc.option], item, loaded.labels[rule.first_label + 1 + k]
        )
        score += max(matched, mismatched)
    return np.float32(score)
