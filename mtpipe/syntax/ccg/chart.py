r"""What the supertags of each short span combine to, by CKY.

    application     X/Y  Y      => X          Y  X\Y    => X
    composition     X/Y  Y/Z    => X/Z        Y|Z  X\Y  => X|Z      and over two arguments; Y/Z is not nominal
    type raising    A  (X\A)/Z  => X/Z        A  X\Y    => X\(Y/A)  A is NP or PP, raised and composed; Y is S\NP
    conjunction     conj  X     => X\X        a comma, colon or semicolon may be the conj
    punctuation     .  X        => X          X  .      => X
    bare noun       N           => NP

A modifier, X|X, gives back the category that it matched, features and all. Every derivation of a span has as many
binary steps, so its cost is the number of raisings and bare nouns. The cheapest category wins, then the smallest,
then the first found, in an order that only the span's own supertags decide.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I32, I64
from mtpipe.core.jit import bare_helper, bare_inline, bare_kernel
from mtpipe.syntax.ccg.categories import MAX_ATOMS
from mtpipe.syntax.ccg.table import (
    BACKWARD,
    COLON,
    COMMA,
    CONJ,
    FORWARD,
    KNOWN,
    NONE,
    NP,
    PP,
    N,
    S,
    Table,
    functor,
    matches,
)

CELL = 24  # the most categories kept for one span


class _Chart(NamedTuple):
    """The cells of the spans that start at the latest few tokens: one row of `max_span` cells each, in a ring."""

    filled: I64  # [cell]
    category: I64  # [cell, item]
    cost: I64  # [cell, item]


def best_categories(table: Table, tags: I64, offsets: I64, max_span: int) -> I32:
    """[token, length - 1], with NONE where there is no category. A sentence's tags are all NONE, or none are."""
    cells = max_span * max_span
    chart = _Chart(np.zeros(cells, np.int64), np.empty((cells, CELL), np.int64), np.empty((cells, CELL), np.int64))
    best = np.full((len(tags), max_span), NONE, np.int32)
    _parse(table, chart, tags, offsets, best)
    return best


@bare_helper
def _add(chart: _Chart, cell: int, category: int, cost: int | np.int64) -> None:
    if category == NONE:
        return
    count = chart.filled[cell]
    for item in range(count):
        if chart.category[cell, item] == category:
            chart.cost[cell, item] = min(chart.cost[cell, item], cost)
            return
    if count < CELL:
        chart.category[cell, count], chart.cost[cell, count] = category, cost
        chart.filled[cell] += 1


@bare_helper
def _compose(table: Table, result: int, argument: int, other: int, slash: int) -> int:
    """What the functor with these parts makes of `other`, by application or composition.

    It passes on up to two forward arguments, or, if it looks backward, one backward argument.
    """
    # `core` is `other` less those arguments. The other two are the functors that had them, or both the backward one.
    core, last, last_but_one, crossed = other, NONE, NONE, slash == BACKWARD
    while not matches(table, argument, core):
        entry = table.entries[core]
        if entry.slash == FORWARD and last_but_one == NONE:
            last, last_but_one = (core, NONE) if last == NONE else (last, core)
        elif entry.slash == BACKWARD and crossed and last == NONE:
            last = last_but_one = core
        else:
            return NONE
        core = entry.result
    plain = table.entries[core].plain
    if crossed and last != NONE and table.entries[last].slash == FORWARD and NP <= plain <= N:
        return NONE
    if result == argument:
        return other
    if last_but_one != NONE and last_but_one != last:
        result = functor(table, result, table.entries[last_but_one].slash, table.entries[last_but_one].argument)
    return result if last == NONE else functor(table, result, table.entries[last].slash, table.entries[last].argument)


@bare_helper
def _raised(table: Table, left: int, right: int) -> int:
    """`left` is NP or PP: raised to look for a verb on its right, or else on its left, and composed with `right`."""
    entries = table.entries
    outer = entries[right]
    if outer.slash == BACKWARD:
        modified = entries[outer.argument]
        if modified.slash == BACKWARD and entries[modified.result].plain == S:
            return functor(table, outer.result, BACKWARD, functor(table, outer.argument, FORWARD, left))
    elif outer.slash == FORWARD:
        second = entries[outer.result].slash == FORWARD
        verb = entries[entries[outer.result].result if second else outer.result]
        if verb.slash == BACKWARD and matches(table, verb.argument, left):
            result = functor(table, verb.result, FORWARD, entries[outer.result].argument) if second else verb.result
            return functor(table, result, FORWARD, outer.argument)
    return NONE


@bare_inline
def _is_mark(category: int) -> bool:
    return COMMA <= category < KNOWN


@bare_inline
def _combine(table: Table, chart: _Chart, cell: int, left: int, right: int, cost: int) -> None:
    one, other = table.entries[left], table.entries[right]
    if one.slash == FORWARD:
        _add(chart, cell, _compose(table, one.result, one.argument, right, FORWARD), cost)
    if other.slash == BACKWARD:
        _add(chart, cell, _compose(table, other.result, other.argument, left, BACKWARD), cost)
    if one.plain == NP or one.plain == PP:
        _add(chart, cell, _raised(table, left, right), cost + 1)
    if _is_mark(right):
        _add(chart, cell, left, cost)
    elif _is_mark(left):
        _add(chart, cell, right, cost)
    if CONJ <= left <= COLON and not CONJ <= right < KNOWN:
        _add(chart, cell, functor(table, right, BACKWARD, right), cost)


@bare_inline
def _finish(table: Table, chart: _Chart, cell: int) -> int:
    """Adds the bare noun's NP, and returns the best category."""
    best, lowest = NONE, 0
    for item in range(chart.filled[cell]):
        category, cost = chart.category[cell, item], chart.cost[cell, item]
        if table.entries[category].plain == N:
            _add(chart, cell, NP, cost + 1)
        rank = cost * MAX_ATOMS + table.entries[category].size
        if best == NONE or rank < lowest:
            best, lowest = category, rank
    return best


@bare_kernel
def _parse(table: Table, chart: _Chart, tags: I64, offsets: I64, best: I32) -> None:
    width = best.shape[1]
    for sentence in range(len(offsets) - 1):
        for start in range(offsets[sentence + 1] - 1, offsets[sentence] - 1, -1):
            row = start % width * width
            for length in range(1, min(width, offsets[sentence + 1] - start) + 1):
                cell = row + length - 1
                chart.filled[cell] = 0
                if length == 1:
                    _add(chart, cell, tags[start], np.int64(0))
                for split in range(1, length):
                    left = row + split - 1
                    if chart.filled[left] == 0:
                        continue
                    right = (start + split) % width * width + length - split - 1
                    for i in range(chart.filled[left]):
                        for j in range(chart.filled[right]):
                            cost = chart.cost[left, i] + chart.cost[right, j]
                            _combine(table, chart, cell, chart.category[left, i], chart.category[right, j], cost)
                best[start, length - 1] = _finish(table, chart, cell)
