"""A few rows of a stored rule table. They have what packing leaves out: counts, links and first lines."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.arrays import I64
from mtpipe.core.files import read_parts


def rules_at(shards: Iterable[Path], numbers: I64, columns: list[str] | None = None) -> pa.Table:
    """`numbers` are places in the packed grammar, ascending. Only the row groups that hold them are read."""
    first, tables = 0, []

    def take(opened: Any) -> None:
        nonlocal first
        file = pq.ParquetFile(opened)
        tables.append(file.read_row_groups([], columns))
        for group in range(file.num_row_groups):
            start, first = first, first + file.metadata.row_group(group).num_rows
            if len(rows := numbers[slice(*np.searchsorted(numbers, [start, first]))] - start):
                tables.append(file.read_row_group(group, columns, use_threads=False).take(rows))

    for shard in shards:
        read_parts([shard], take)
    return pa.concat_tables(tables).combine_chunks()
