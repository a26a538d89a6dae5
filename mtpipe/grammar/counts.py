"""Counting rules, through two shuffles and no join.

1. Rules are bucketed by the hash of their unlabelled target side, so one task merges all copies of a rule and
   totals its target side.
2. They are bucketed by ranges of their unlabelled source side, so one task totals that, and the buckets' sorted
   outputs, end to end, are one sorted table.
"""

import numpy as np

from mtpipe.core.arrays import I32, I64
from mtpipe.core.hashing import Groups, group, hash_rows
from mtpipe.core.jit import kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.sorting import columns_of, order_by
from mtpipe.grammar.compact import FRAGMENT, HEADER, LABELS, TARGET, Compact
from mtpipe.grammar.rules import anonymous, labelled


def target_bucket(rules: Compact, buckets: int) -> I64:
    return ((hash_rows(anonymous(rules.part(TARGET))) >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32)).astype(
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


def merge(found: Compact, corpora: int, has_labels: bool, has_fragments: bool) -> Compact:
    """One row a rule, with its commonest links, its count, its count in each corpus, its first line and totals."""
    rules, counts = group(found.part(HEADER, FRAGMENT)), found.columns["count"]
    repeated = np.flatnonzero(np.bincount(rules.of_row)[rules.of_row] > 1)
    links, chosen = found.rows.take(repeated), rules.first.copy()  # equal rules differ in just their links
    _choose(chosen, repeated, rules.of_row, group(links), counts, hash_rows(links).view(np.int64))
    first_line = np.full(len(chosen), np.iinfo(np.int64).max)
    np.minimum.at(first_line, rules.of_row, found.columns["line"])
    merged = Compact(found.rows.take(chosen), {"count": rules.total(counts), "first_line": first_line})
    summed = [name for name in found.columns if name not in ("count", "line", "corpus")]
    merged.columns.update({name: rules.total(found.columns[name]) for name in summed})
    if corpora > 1:
        by_corpus = np.zeros((corpora, len(chosen)), np.int64)
        np.add.at(by_corpus.ravel(), found.columns["corpus"] * len(chosen) + rules.of_row, counts)
        merged.columns.update({f"count_{index}": column for index, column in enumerate(by_corpus)})
    target, count = merged.part(TARGET), merged.columns["count"]
    merged.columns["target_total"] = total_of(group(anonymous(target)), count)
    if has_labels:
        targets = group(labelled(target, merged.part(LABELS)))
        merged.columns["labelled_target_total"] = total_of(targets, count)
        if has_fragments:
            roots = Ragged(np.arange(len(count) + 1), merged.lhs())
            merged.columns["fragment_total"] = total_of(group(merged.part(FRAGMENT), group(roots, targets)), count)
    return merged


@kernel
def _choose(chosen: I32, rows: I64, rule_of_row: I32, variants: Groups, counts: I64, tie_break: I64) -> None:
    """For each rule among `rows`, chooses a row of the variant that it has most often."""
    totals = np.zeros(len(variants.first), np.int64)
    for at, row in enumerate(rows):
        totals[variants.of_row[at]] += counts[row]
    best = np.zeros((len(chosen), 2), np.int64)
    for variant, at in enumerate(variants.first):
        rule = rule_of_row[rows[at]]
        if (totals[variant], tie_break[at]) > (best[rule, 0], best[rule, 1]):
            chosen[rule], best[rule, 0], best[rule, 1] = rows[at], totals[variant], tie_break[at]
