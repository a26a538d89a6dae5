"""Reading a batch of shards as one."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from mtpipe.core.files import read_table
from mtpipe.core.ragged import Ragged

Numbered = tuple[int, list[Path]]  # a batch's place among the batches, and its shards


def read_columns(shards: Sequence[Path], columns: list[str] | None = None) -> pa.Table:
    return pa.concat_tables(read_table(shard, columns) for shard in shards)


def read_sides(shards: Sequence[Path], *sides: str) -> list[Ragged]:
    return [Ragged.from_arrow(column) for column in read_columns(shards, list(sides)).columns]
