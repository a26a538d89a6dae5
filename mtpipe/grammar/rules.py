"""Rules in columns, and the tables that store them.

A side is a row of symbols: a word's id, or `~k` for the k-th gap in source order. The sides carry no labels, so a
source and a target together (a rule's *shape*) are the Hiero rule that all its labellings share.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from mtpipe.core.arrays import I32, I64, to_numpy
from mtpipe.core.files import made
from mtpipe.core.jit import kernel
from mtpipe.core.ragged import Ragged

Columns = dict[str, NDArray[Any]]
UNSCORED = "unscored_"  # begins the name of a real column that is packed, but is no feature


class Rules(NamedTuple):
    source: Ragged
    target: Ragged
    labels: Ragged  # the left-hand side, then each gap's label in source order
    links: Ragged  # between words, packed as in text/pairs.py; a gap takes a position

    def take(self, rows: I32 | I64) -> Rules:
        return Rules(*(column.take(rows) for column in self))

    def lhs(self) -> I32:
        return self.labels.values[self.labels.offsets[:-1]]


class RuleTable(NamedTuple):
    rules: Rules
    columns: Columns  # counts, totals and features, by name
    fragments: Ragged | None = None  # of a kind whose rules carry a piece of tree

    @property
    def rows(self) -> int:
        return self.rules.source.rows

    def take(self, rows: I32 | I64) -> RuleTable:
        columns = {name: column.take(rows) for name, column in self.columns.items()}
        return RuleTable(self.rules.take(rows), columns, self.fragments.take(rows) if self.fragments else None)

    def to_arrow(self) -> pa.Table:
        parts = self.rules._asdict() | ({"fragment": self.fragments} if self.fragments else {})
        table = pa.table({name: part.to_bytes() for name, part in parts.items()} | self.columns)
        return table.cast(pa.schema(field.with_nullable(False) for field in table.schema))  # quicker to store

    def write(self, path: Path) -> None:
        write_rules(path, [self])

    @staticmethod
    def from_arrow(table: pa.Table) -> RuleTable:
        rules = Rules(*(Ragged.from_bytes(table[name]) for name in Rules._fields))
        fragments = Ragged.from_bytes(table["fragment"]) if has_fragments(table.schema) else None
        names = table.column_names[len(rules) + bool(fragments) :]
        return RuleTable(rules, {name: to_numpy(table[name], None) for name in names}, fragments)


def write_rules(path: Path, tables: Iterable[RuleTable]) -> None:
    """Writes one or more tables, each as a row group. The options are those that write and read soonest."""
    groups = (table.to_arrow() for table in tables)
    first = next(groups)
    integers = [field.name for field in first.schema if pa.types.is_integer(field.type)]
    flags = [field.name for field in first.schema if field.type == pa.bool_()]
    plain = {*integers, "lex_given_source", "lex_given_target"}  # compression would gain little on these
    options = {
        "use_dictionary": False,
        "write_statistics": False,
        "write_batch_size": 1 << 16,
        "compression": {name: "none" if name in plain else "lz4" for name in first.column_names},
        "column_encoding": dict.fromkeys(integers, "DELTA_BINARY_PACKED") | dict.fromkeys(flags, "PLAIN"),
    }
    with pq.ParquetWriter(made(path), first.schema, **options) as writer:
        for table in filter(len, chain([first], groups)):
            writer.write_table(table)


def read_row_groups(paths: Iterable[Path], columns: list[str] | None = None) -> Iterator[pa.Table]:
    """A file with no rules gives one empty table."""
    for path in paths:
        file = pq.ParquetFile(path, memory_map=True)
        for groups in [[index] for index in range(file.num_row_groups)] or [[]]:
            yield file.read_row_groups(groups, columns, use_threads=False)


def has_fragments(schema: pa.Schema) -> bool:
    return "fragment" in schema.names and schema.field("fragment").type == pa.binary()


def labelled(side: Ragged, labels: Ragged) -> Ragged:
    """The side with `~label` for each gap."""
    return Ragged(side.offsets, _labelled(side, labels))


@kernel
def _labelled(side: Ragged, labels: Ragged) -> I32:
    values = side.values.copy()
    for row in range(len(side.offsets) - 1):
        for at in range(side.offsets[row], side.offsets[row + 1]):
            if values[at] < 0:
                values[at] = ~labels.values[labels.offsets[row] + 1 + ~values[at]]
    return values
