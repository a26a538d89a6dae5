"""A whole rule in one row of int32, which is how rules travel through the shuffles: one hash, one copy, one column.

A row is a header, then the source side, the target side, the labels and the links. The header holds the lengths of the
first three.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I32, I64, to_numpy
from mtpipe.core.jit import bare_inline, kernel
from mtpipe.core.ragged import Ragged, stretches
from mtpipe.core.shuffle import split_rows
from mtpipe.core.varints import expand, squeeze
from mtpipe.grammar.rules import Columns, Rules

HEADER, SOURCE, TARGET, LABELS, LINKS = range(5)
_BITS = 10
_MASK = (1 << _BITS) - 1


@bare_inline
def header(source: int, target: int, labels: int) -> int:
    return (labels << _BITS | target) << _BITS | source


@bare_inline
def _start(rows: Ragged, row: int, part: int) -> int:
    if part > LINKS:
        return int(rows.offsets[row + 1])
    at = rows.offsets[row]
    lengths = rows.values[at] & (1 << _BITS * max(0, part - 1)) - 1  # of the parts before it
    return int(at + (part > HEADER) + (lengths & _MASK) + (lengths >> _BITS & _MASK) + (lengths >> 2 * _BITS))


@kernel
def _bounds(rows: Ragged, first: int, last: int) -> I64:
    bounds = np.empty((2, len(rows.offsets) - 1), np.int64)
    for row in range(bounds.shape[1]):
        bounds[0, row], bounds[1, row] = _start(rows, row, first), _start(rows, row, last + 1)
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
        return (self.rows.values[self.rows.offsets[:-1]] >> 2 * _BITS) - 1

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
