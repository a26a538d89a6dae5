"""Which rules of a bucket are kept, and in what order. All totals are taken first, so pruning changes no feature."""

import numpy as np

from mtpipe.core.arrays import I32, I64
from mtpipe.core.hashing import Groups, hash_rows
from mtpipe.core.settings.grammar import Pruning
from mtpipe.core.sorting import columns_of, order_by, ranks_of
from mtpipe.grammar.rules import RuleTable


def select(table: RuleTable, sources: Groups, shapes: Groups, settings: Pruning) -> I64:
    """The rows to keep: by source side, then by translation from the best, with a translation's labellings together."""
    rules, columns, fragments = table
    count, first = columns["count"], shapes.first
    source_sides = rules.source.take(sources.first)
    keep = count >= settings.min_count

    source_rank = ranks_of(order_by(*columns_of(source_sides)))[sources.of_row[first]]
    lexical = columns["lex_given_source"][first] + columns["lex_given_target"][first]
    tie_break = hash_rows(rules.target)[first] >> np.uint64(40)
    best_shapes = order_by(source_rank, _descending(shapes.total(count * keep)), np.round(lexical * -1000), tie_break)
    if settings.top_rules:
        keep &= (_place_in_run(source_rank[best_shapes]) < settings.top_rules)[ranks_of(best_shapes)][shapes.of_row]
    rows = np.flatnonzero(keep)
    shape_rank = ranks_of(best_shapes)[shapes.of_row[rows]]
    if len(first) == table.rows:
        return rows[order_by(shape_rank)]

    # Among labellings seen equally often, those with commoner labels, which have lower ids, match more.
    lhs, *gap_labels = columns_of(rules.labels.take(rows))
    ties = hash_rows(fragments)[rows] >> np.uint64(33) if fragments else np.zeros(len(rows), np.int32)
    if settings.top_labelings:
        rarest = np.max([lhs, *gap_labels], axis=0)
        best = order_by(shape_rank, _descending(count[rows]), rarest, lhs, *gap_labels, ties)
        best = best[_place_in_run(shape_rank[best]) < settings.top_labelings]
        rows, shape_rank, lhs, gap_labels = rows[best], shape_rank[best], lhs[best], [gap[best] for gap in gap_labels]
        ties = ties[best]
    return rows[order_by(shape_rank, *gap_labels, lhs, ties)]


def _descending(counts: I64) -> I64:
    return -np.minimum(counts, 2**31 - 1)


def _place_in_run(keys: I32) -> I64:
    """For sorted keys, how many equal ones come before each."""
    positions = np.arange(len(keys))
    return positions - np.maximum.accumulate(np.where(np.diff(keys, prepend=-1) != 0, positions, 0))
