"""A whole rule in one row of int32, which is how rules travel through the shuffles: one hash, one copy, one column.

A row is a header, then the source side, the target side, the labels and the links. The header holds the lengths of the
first three.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I32, I64, to_numpy
from mtpipe.core.jit import bare_inline
from mtpipe.core.ragged import Ragged, stretches
from mtpipe.grammar.rules import Columns, Rules

HEADER, SOURCE, TARGET, LABELS, LINKS = range(5)
_BITS = 10


@bare_inline
def header(source: int, target: int, labels: int) -> int:
    return (labels << _BITS | target) << _BITS | source


class Compact(NamedTuple):
    rows: Ragged
    columns: Columns

    def _start(self, part: int) -> I64:
        offsets, values = self.rows
        if part in (HEADER, LINKS + 1):
            return offsets[1:] if part else offsets[:-1]
        headers = values[offsets[:-1]]
        return offsets[:-1] + sum((headers >> _BITS * k & (1 << _BITS) - 1 for k in range(part - 1)), np.int32(1))

    def part(self, first: int, last: int | None = None) -> Ragged:
        """One part of every rule, or several that follow one another."""
        return stretches(self.rows.values, self._start(first), self._start((last or first) + 1))

    def lhs(self) -> I32:
        return self.rows.values[self._start(LABELS)]

    def gaps(self) -> I64:
        return self._start(LINKS) - self._start(LABELS) - 1

    def rules(self) -> Rules:
        return Rules(*map(self.part, (SOURCE, TARGET, LABELS, LINKS)))

    def take(self, rows: I32 | I64) -> "Compact":
        return Compact(self.rows.take(rows), {name: column.take(rows) for name, column in self.columns.items()})

    def to_arrow(self) -> pa.Table:
        return pa.table({"rule": self.rows.to_bytes()} | self.columns)

    @staticmethod
    def from_arrow(table: pa.Table) -> "Compact":
        columns = {name: to_numpy(table[name], None) for name in table.column_names[1:]}
        return Compact(Ragged.from_bytes(table["rule"]), columns)
