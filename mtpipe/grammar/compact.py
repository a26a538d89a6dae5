"""A whole rule in one row of int32, which is how rules travel through the shuffles: one hash, one copy, one column.

A row is a header, then the source side, the target side, the labels, the fragment and the links. The header holds the
lengths of the first four, which with them are the rule's identity. Most kinds of grammar have no fragments.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I32, I64, Bools, to_numpy
from mtpipe.core.jit import bare_inline, kernel
from mtpipe.core.ragged import Ragged, stretches
from mtpipe.core.shuffle import split_rows
from mtpipe.core.varints import expand, squeeze
from mtpipe.grammar.rules import Columns, Rules

HEADER, SOURCE, TARGET, LABELS, FRAGMENT, LINKS = range(6)
MAX_SOURCE, MAX_TARGET, MAX_LABELS, MAX_FRAGMENT = 127, 127, 63, 1000  # the longest parts that a header can hold
_TARGET_SHIFT, _LABELS_SHIFT, _FRAGMENT_SHIFT = 7, 14, 20


@bare_inline
def header(source: int, target: int, labels: int, fragment: int) -> int:
    return source | target << _TARGET_SHIFT | labels << _LABELS_SHIFT | fragment << _FRAGMENT_SHIFT


@bare_inline
def starts(rows: Ragged, row: int) -> tuple[int, int, int, int, int, int, int]:
    """Where each part of a row starts, and where the row ends."""
    at = rows.offsets[row]
    lengths = np.int64(rows.values[at])
    target = at + 1 + (lengths & MAX_SOURCE)
    labels = target + (lengths >> _TARGET_SHIFT & MAX_TARGET)
    fragment = labels + (lengths >> _LABELS_SHIFT & MAX_LABELS)
    return at, at + 1, target, labels, fragment, fragment + (lengths >> _FRAGMENT_SHIFT), rows.offsets[row + 1]


@kernel
def _bounds(rows: Ragged, first: int, last: int) -> I64:
    bounds = np.empty((2, len(rows.offsets) - 1), np.int64)
    for row in range(bounds.shape[1]):
        at = starts(rows, row)
        bounds[0, row], bounds[1, row] = at[first], at[last + 1]
    return bounds


class Compact(NamedTuple):
    rows: Ragged
    columns: Columns

    def part(self, first: int, last: int | None = None) -> Ragged:
        """One part of every rule, or several that follow one another."""
        return stretches(self.rows.values, *_bounds(self.rows, first, last or first))

    def lhs(self) -> I32:
        return self.rows.values[_bounds(self.rows, LABELS, LABELS)[0]]

    def gaps(self) -> I32:
        return (self.rows.values[self.rows.offsets[:-1]] >> _LABELS_SHIFT & MAX_LABELS) - 1

    def are_word_pairs(self) -> Bools:
        """Which rules translate one word as one word?"""
        lengths = self.rows.values[self.rows.offsets[:-1]] & (1 << _FRAGMENT_SHIFT) - 1
        return np.equal(lengths, 1 | 1 << _TARGET_SHIFT | 1 << _LABELS_SHIFT)

    def rules(self) -> Rules:
        return Rules(*map(self.part, (SOURCE, TARGET, LABELS, LINKS)))

    def take(self, rows: I32 | I64) -> "Compact":
        return Compact(self.rows.take(rows), {name: column.take(rows) for name, column in self.columns.items()})

    def in_buckets(self, bucket_of_row: I64, buckets: int) -> Iterator[pa.Table]:
        """A table for each bucket, in few bytes. The columns hold integers that are not negative."""
        narrow = {name: one.astype(np.min_scalar_type(one.max(initial=0))) for name, one in self.columns.items()}
        for rows in split_rows(bucket_of_row, buckets):
            yield pa.table(
                {"rule": squeeze(self.rows.take(rows))} | {name: one.take(rows) for name, one in narrow.items()}
            )

    @staticmethod
    def from_arrow(table: pa.Table) -> "Compact":
        columns = {name: to_numpy(table[name], np.int64) for name in table.column_names[1:]}
        return Compact(expand(table["rule"]), columns)
