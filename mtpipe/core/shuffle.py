"""A shuffle through files: each map task writes one Parquet file with a row group for each bucket."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.arrays import I64, offsets_of

MAX_BUCKETS = 256  # reads grow as maps times buckets
FAST_PARQUET = {"compression": "lz4", "use_dictionary": False, "write_statistics": False}


def bucket_count(rows: int, rows_per_bucket: int) -> int:
    """Grows with the data, so that a task's memory does not."""
    return min(MAX_BUCKETS, max(1, -(-rows // rows_per_bucket)))


def split_rows(bucket_of_row: I64, buckets: int) -> list[I64]:
    """The rows of each bucket, in their order."""
    order = np.argsort(bucket_of_row.astype(np.uint16), kind="stable")
    return np.split(order, offsets_of(np.bincount(bucket_of_row, minlength=buckets))[1:-1])


def write_buckets(path: Path, buckets: Iterable[pa.Table]) -> None:
    """Writes one table for each bucket, in order. Empty ones keep their place."""
    tables = iter(buckets)
    first = next(tables)
    with pq.ParquetWriter(path, first.schema, **FAST_PARQUET) as writer:
        writer.write_table(first, row_group_size=max(1, len(first)))
        for table in tables:
            writer.write_table(table, row_group_size=max(1, len(table)))


def read_bucket(paths: Iterable[Path], bucket: int) -> pa.Table:
    """One bucket's rows from every map task's file, in the order of the files."""
    return pa.concat_tables(
        pq.ParquetFile(path, memory_map=True).read_row_group(bucket, use_threads=False) for path in paths
    )
