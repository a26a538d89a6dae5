"""A whole rule in one row of int32, which is how rules travel through the shuffles: one hash, one copy, one column.

A row is a header, then the source side, the target side, the labels, the fragment and the links. The header holds the
lengths of the first four, which with them are the rule's identity. Most kinds of grammar have no fragments.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I32, I64, Bools
from mtpipe.core.jit import bare_inline, kernel
from mtpipe.core.memory import AHEAD, BLOCK, copy_block, prefetch
from mtpipe.core.ragged import Ragged
from mtpipe.core.stretches import Stretches, chained
from mtpipe.grammar.rules import Columns, Rules

HEADER, SOURCE, TARGET, LHS, GAP_LABELS, FRAGMENT, LINKS, ROW_END = range(8)
MAX_SOURCE, MAX_TARGET, MAX_LABELS, MAX_FRAGMENT = 127, 127, 63, 1000  # the longest parts that a header can hold
_TARGET_SHIFT, _LABELS_SHIFT, _FRAGMENT_SHIFT = 7, 14, 20
_WORD_PAIR = 1 | 1 << _TARGET_SHIFT | 1 << _LABELS_SHIFT  # the header of one word, one word and one label
_COLUMNS = len(Rules._fields)


@bare_inline
def header(source: int, target: int, labels: int, fragment: int) -> int:
    return source | target << _TARGET_SHIFT | labels << _LABELS_SHIFT | fragment << _FRAGMENT_SHIFT


@bare_inline
def starts(rows: Stretches, row: int) -> tuple[int, int, int, int, int, int, int, int]:
    """Where each part of a row starts, and where the row ends."""
    prefetch(rows.values, rows.starts[min(row + AHEAD, len(rows.starts) - 1)])
    at = rows.starts[row]
    lengths = np.int64(rows.values[at])
    target = at + 1 + (lengths & MAX_SOURCE)
    lhs = target + (lengths >> _TARGET_SHIFT & MAX_TARGET)
    fragment = lhs + (lengths >> _LABELS_SHIFT & MAX_LABELS)
    return at, at + 1, target, lhs, lhs + 1, fragment, fragment + (lengths >> _FRAGMENT_SHIFT), rows.ends[row]


@kernel
def _bounds(rows: Stretches, first: int, last: int) -> I64:
    bounds = np.empty((2, len(rows.starts)), np.int64)
    for row in range(bounds.shape[1]):
        at = starts(rows, row)
        bounds[0, row], bounds[1, row] = at[first], at[last + 1]
    return bounds


@kernel
def _split(rows: Stretches, size: int) -> tuple[I64, I32]:
    """The offsets and the values of each column of Rules. Whole blocks are copied, as in core/ragged.py."""
    offsets = np.zeros((_COLUMNS, len(rows.starts) + 1), np.int64)
    values = np.empty(_COLUMNS * (size + BLOCK), np.int32)
    for row in range(len(rows.starts)):
        at = starts(rows, row)
        parts = (at[SOURCE], at[TARGET]), (at[TARGET], at[LHS]), (at[LHS], at[FRAGMENT]), (at[LINKS], at[ROW_END])
        for column in range(_COLUMNS):
            start, end = parts[column]
            to = column * (size + BLOCK) + offsets[column, row] - start
            offsets[column, row + 1] = offsets[column, row] + end - start
            if end - start <= BLOCK and start + BLOCK <= len(rows.values):
                copy_block(values, to + start, rows.values, start)
            else:
                for index in range(start, end):
                    values[to + index] = rows.values[index]
    return offsets, values.reshape(_COLUMNS, size + BLOCK)


class Compact(NamedTuple):
    rows: Ragged | Stretches
    columns: Columns

    def part(self, first: int, last: int | None = None) -> Stretches:
        """One part of every rule, or several that follow one another."""
        return Stretches(self.rows.values, *_bounds(Stretches.of(self.rows), first, last or first))

    def lhs(self) -> I32:
        return self.rows.values.take(self.part(LHS).starts)

    def _headers(self) -> I32:
        return self.rows.values.take(Stretches.of(self.rows).starts)

    def gaps(self) -> I32:
        return (self._headers() >> _LABELS_SHIFT & MAX_LABELS) - 1

    def are_word_pairs(self) -> Bools:
        """Which rules translate one word as one word?"""
        return np.equal(self._headers() & (1 << _FRAGMENT_SHIFT) - 1, _WORD_PAIR)

    def rules(self) -> Rules:
        rows = Stretches.of(self.rows)
        offsets, values = _split(rows, int((rows.ends - rows.starts).sum()))
        return Rules(*(Ragged(ends, some[: ends[-1]]) for ends, some in zip(offsets, values, strict=True)))

    def take(self, rows: I32 | I64) -> Compact:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return Compact(Stretches.of(self.rows).take(rows), columns)

    def having(self, columns: Columns) -> Compact:
        return Compact(self.rows, self.columns | columns)

    def followed_by(self, others: Compact) -> Compact:
        columns = {name: np.append(column, others.columns[name]) for name, column in self.columns.items()}
        return Compact(chained(self.rows, others.rows), columns)
