"""Counting rules, through two shuffles and no join.

1. Occurrences are bucketed by the hash of their unlabelled target side, so one task merges all copies of a rule and
   totals its target side.
2. Rules are bucketed by ranges of their unlabelled source side, so one task totals that, and the buckets' sorted
   outputs, end to end, are one sorted table.
"""

import numpy as np

from mtpipe.core.arrays import I32, I64
from mtpipe.core.hashing import Groups, group, hash_rows
from mtpipe.core.jit import kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.sorting import columns_of, order_by
from mtpipe.grammar.rules import Rules, RuleTable, anonymous, labelled


def target_bucket(rules: Rules, buckets: int) -> I64:
    return ((hash_rows(anonymous(rules.target)) >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32)).astype(
        np.int64
    )


def source_bounds(sample: Ragged, weights: np.ndarray, buckets: int) -> Ragged:
    """The source sides that cut a weighted sample of them into buckets of equal weight."""
    if not sample.rows:
        return sample
    order = order_by(*columns_of(sample))
    reached = np.cumsum(weights[order])
    return sample.take(order[np.searchsorted(reached, reached[-1] * np.arange(1, buckets) / buckets)])


def total_of(groups: Groups, counts: I64) -> I64:
    """For each row, the sum of its group's counts."""
    return groups.total(counts)[groups.of_row]


def merge(occurrences: RuleTable, corpora: int, has_labels: bool) -> RuleTable:
    """One row a rule: its count, its count in each corpus, its first line, its commonest links and totals."""
    rules, corpus = occurrences.rules, occurrences.columns["corpus"]
    shapes = group(rules.source, group(rules.target))
    distinct = group(rules.labels, shapes) if has_labels else shapes
    # Links are chosen for a shape, so that its labellings differ in nothing but their labels and counts.
    linked = _commonest(shapes, group(rules.links, shapes), hash_rows(rules.links).view(np.int64))
    first = distinct.first
    merged = Rules(*(side.take(first) for side in rules[:3]), rules.links.take(linked[shapes.of_row[first]]))
    by_corpus = np.bincount(corpus.astype(np.int64) * len(first) + distinct.of_row, minlength=corpora * len(first))
    by_corpus = by_corpus.reshape(corpora, len(first))
    first_line = np.full(len(first), np.iinfo(np.int64).max)
    np.minimum.at(first_line, distinct.of_row, occurrences.columns["line"])
    columns = {"count": by_corpus.sum(axis=0), "first_line": first_line}
    if corpora > 1:
        columns |= {f"count_{index}": counts.astype(np.int32) for index, counts in enumerate(by_corpus)}
    columns["target_total"] = total_of(group(anonymous(merged.target)), columns["count"])
    if has_labels:
        columns["labelled_target_total"] = total_of(group(labelled(merged.target, merged.labels)), columns["count"])
    return RuleTable(merged, columns)


@kernel
def _commonest(groups: Groups, variants: Groups, tie_break: I64) -> I32:
    """For each group, a row of the variant that it has most often."""
    counts = np.zeros(len(variants.first), np.int64)
    for variant in variants.of_row:
        counts[variant] += 1
    best = groups.first.copy()
    for variant, row in enumerate(variants.first):
        rival = best[groups.of_row[row]]
        if (counts[variant], tie_break[row]) > (counts[variants.of_row[rival]], tie_break[rival]):
            best[groups.of_row[row]] = row
    return best
