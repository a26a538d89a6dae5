"""Sorting rules as the packed grammar needs them, through files, so that memory holds one bucket."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from mtpipe.core.hashing import group
from mtpipe.core.ragged import Ragged
from mtpipe.core.shuffle import bucket_count, read_bucket, split_rows, write_buckets
from mtpipe.core.sorting import columns_of, order_by, range_of_rows, ranks_of
from mtpipe.grammar.counts import source_bounds
from mtpipe.grammar.rules import RuleTable

SCORE = " score"  # a column that says which rules are best; no feature's name has a space
RULES_PER_BUCKET = 400_000
_SAMPLE_EVERY = 1000


def sorted_buckets(blocks: Iterable[RuleTable], scratch: Path) -> Iterator[RuleTable]:
    """Takes in all the blocks at once, and then sorts each bucket when it is asked for."""
    paths, sample, rules = [], [], 0
    for number, table in enumerate(blocks):
        paths.append(scratch / f"{number}.arrow")
        write_buckets(paths[-1], [table.to_arrow()])
        sample += table.rules.source.take(np.arange(0, table.rows, _SAMPLE_EVERY)).to_lists()
        rules += table.rows
    buckets = bucket_count(rules, RULES_PER_BUCKET)
    bounds = source_bounds(Ragged.from_lists(sample), np.ones(len(sample)), buckets)
    for path in paths if buckets > 1 else ():
        table = RuleTable.from_arrow(read_bucket([path], 0))
        parts = split_rows(range_of_rows(table.rules.source, bounds), buckets)
        path.unlink()
        write_buckets(path, (table.take(rows).to_arrow() for rows in parts))
    return (_sorted(RuleTable.from_arrow(read_bucket(paths, bucket))) for bucket in range(buckets if paths else 0))


def _sorted(table: RuleTable) -> RuleTable:
    """By source side, then by translation from the best, with a translation's labellings together."""
    rules = table.rules
    sources = group(rules.source)
    shapes = group(rules.target, sources)
    source_rank = ranks_of(order_by(*columns_of(rules.source.take(sources.first))))
    best = np.full(len(shapes.first), -np.inf)
    np.maximum.at(best, shapes.of_row, table.columns[SCORE])
    shape_rank = ranks_of(np.lexsort((-best, source_rank[sources.of_row[shapes.first]])))
    lhs, *gap_labels = columns_of(rules.labels)
    return table.take(order_by(shape_rank[shapes.of_row], *gap_labels, lhs))
