"""Constituency trees, many at a time, in flat arrays. Words are not stored: a node covers token positions."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.arrays import I32, I64, one_chunk, rows_of, to_numpy
from mtpipe.core.files import made, read_table
from mtpipe.core.ragged import Ragged

ROOT = "ROOT"


class Nodes(NamedTuple):
    """Each tree's nodes in pre-order: first its ROOT, and a part-of-speech node above every token."""

    offsets: I64  # tree i has nodes offsets[i] to offsets[i + 1]; a sentence without a tree has none
    label: I32  # an index into Trees.labels
    start: I32  # the first token that the node covers
    end: I32  # one past its last
    parent: I32  # counted from the tree's first node; -1 for the root

    def parents(self) -> I64:
        """Each node's parent, counted through all the trees; -1 for a root."""
        return np.where(self.parent < 0, -1, self.parent + self.offsets[rows_of(self.offsets)])


class Trees(NamedTuple):
    nodes: Nodes
    labels: list[str]

    @staticmethod
    def missing(sentences: int) -> Trees:
        """No tree for any of so many sentences."""
        return Trees(Nodes(np.zeros(sentences + 1, np.int64), *np.zeros((4, 0), np.int32)), [])

    @staticmethod
    def from_arrow(table: pa.Table) -> Trees:
        labels = one_chunk(table["label"]).flatten().dictionary_encode()
        start, end, parent = (Ragged.from_arrow(table[name]) for name in ("start", "end", "parent"))
        nodes = Nodes(start.offsets, to_numpy(labels.indices, np.int32), start.values, end.values, parent.values)
        return Trees(nodes, labels.dictionary.to_pylist())

    def to_arrow(self) -> pa.Table:
        """One row a tree, so that Arrow can filter, slice and join them."""
        offsets, label, start, end, parent = self.nodes
        columns = {
            "label": pa.array(self.labels, pa.string()).take(label),
            "start": start,
            "end": end,
            "parent": parent,
        }
        rows = pa.array(offsets, pa.int32())
        return pa.table({name: pa.ListArray.from_arrays(rows, pa.array(values)) for name, values in columns.items()})

    @staticmethod
    def read(path: Path) -> Trees:
        return Trees.from_arrow(read_table(path))

    def write(self, path: Path) -> None:
        pq.write_table(self.to_arrow(), made(path))
