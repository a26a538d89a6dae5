"""Joining shards into batches, for steps whose work on one shard is too little for a task."""

from collections.abc import Sequence
from pathlib import Path

import pyarrow.parquet as pq


def count_words(shard: Path, side: str) -> int:
    """The words in a shard's `source` or `target` column, read from its footer. An empty sentence counts as one."""
    footer = pq.read_metadata(shard)
    column = footer.schema.to_arrow_schema().get_field_index(side)
    return sum(footer.row_group(group).column(column).num_values for group in range(footer.num_row_groups))


def batches_of(shards: Sequence[Path], sizes: Sequence[int], count: int) -> list[list[Path]]:
    """At most `count` runs of consecutive shards, of about equal size."""
    batches: dict[int, list[Path]] = {}
    before, total = 0, sum(sizes) + 1
    for shard, size in zip(shards, sizes, strict=True):
        batches.setdefault((before + size // 2) * count // total, []).append(shard)
        before += size
    return list(batches.values())
