"""A shard of sentence pairs, and a shard of the links between their words, as they are stored."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.arrays import I32, I64, to_numpy
from mtpipe.core.files import made, read_table
from mtpipe.core.ragged import Ragged

LINK_SHIFT = 16  # a link is source position << LINK_SHIFT | target position
LINK_MASK = (1 << LINK_SHIFT) - 1


class Pairs(NamedTuple):
    line: I64  # each pair's place among all input pairs, kept or not, from 0
    corpus: I32  # its corpus' place in data.train; the same throughout a shard
    source: Ragged  # word ids
    target: Ragged

    @staticmethod
    def read(path: Path) -> Pairs:
        table = read_table(path)
        sides = Ragged.from_arrow(table["source"]), Ragged.from_arrow(table["target"])
        return Pairs(to_numpy(table["line"], np.int64), to_numpy(table["corpus"], np.int32), *sides)

    def write(self, path: Path) -> None:
        columns = [self.line, self.corpus, self.source.to_arrow(), self.target.to_arrow()]
        pq.write_table(pa.table(columns, names=self._fields), made(path))


def read_links(path: Path) -> Ragged:
    """One row for each pair of the shard: its links, ascending and without repeats."""
    return Ragged.from_arrow(read_table(path)["links"])


def write_links(path: Path, links: Ragged) -> None:
    pq.write_table(pa.table({"links": links.to_arrow()}), made(path))
