"""A shuffle of tables: each map task writes one Arrow file with a record batch for each bucket.

Not Parquet: every reader would parse the footer of all the buckets, which makes a shuffle cubic in their number.
For more than MAX_BUCKETS there is core/blocks.py.
"""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I64, offsets_of, one_chunk
from mtpipe.core.files import read_parts

MAX_BUCKETS = 256  # reads grow as maps times buckets
_ONE_THREAD = pa.ipc.IpcReadOptions(use_threads=False)


def bucket_count(rows: int, rows_per_bucket: int, most: int = MAX_BUCKETS) -> int:
    """Grows with the data, so that a task's memory does not."""
    return min(most, max(1, -(-rows // rows_per_bucket)))


def split_rows(bucket_of_row: I64, buckets: int) -> list[I64]:
    """The rows of each bucket, in their order."""
    order = np.argsort(bucket_of_row.astype(np.uint16), kind="stable")
    return np.split(order, offsets_of(np.bincount(bucket_of_row, minlength=buckets))[1:-1])


def write_buckets(path: Path, buckets: Iterable[pa.Table]) -> None:
    """Writes one table for each bucket, in order. Empty ones keep their place."""
    tables = iter(buckets)
    first = next(tables)
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_batch(pa.record_batch(list(map(one_chunk, table.columns)), schema=table.schema))


def read_bucket(paths: Iterable[Path], bucket: int) -> pa.Table:
    """One bucket's rows from every map task's file, in the order of the files. Integer columns may differ in width."""
    batches = read_parts(paths, lambda file: pa.ipc.open_file(file, options=_ONE_THREAD).get_batch(bucket))
    tables = [pa.Table.from_batches([batch]) for batch in batches]
    return pa.concat_tables(tables, promote_options="permissive")
