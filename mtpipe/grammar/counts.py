"""Counting rules, through two shuffles and no join.

1. Rules are bucketed by the hash of their unlabelled target side, so one task merges all copies of a rule and
   totals its target side.
2. They are bucketed by ranges of their unlabelled source side, so one task totals that, and the buckets' sorted
   outputs, end to end, are one sorted table.
Every tie is broken by the rules' content, so neither the buckets nor the order within them change a result.
"""

from collections.abc import Iterator

import numpy as np

from mtpipe.core.arrays import I32, I64
from mtpipe.core.hashing import Groups, group, hash_rows
from mtpipe.core.jit import kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.sorting import columns_of, order_by
from mtpipe.core.stretches import Stretches
from mtpipe.grammar import totals
from mtpipe.grammar.compact import Compact
from mtpipe.grammar.kinds import Kind
from mtpipe.grammar.piles import Pile
from mtpipe.grammar.totals import Grouped, Sums, anonymous_target, identity, with_totals


def target_bucket(rules: Compact, buckets: int) -> I64:
    """Scales the top 31 bits of a hash, which is quicker than a remainder."""
    return (hash_rows(anonymous_target(rules)) >> np.uint64(33)).view(np.int64) * buckets >> 31


def source_bounds(sample: Ragged, weights: np.ndarray, buckets: int) -> Ragged:
    """The source sides that cut a weighted sample of them into buckets of equal weight."""
    if not sample.rows:
        return sample
    order = order_by(*columns_of(sample))
    reached = np.cumsum(weights[order])
    return sample.take(order[np.searchsorted(reached, reached[-1] * np.arange(1, buckets) / buckets)])


def count(pile: Pile, kind: Kind, corpora: int) -> Iterator[Compact]:
    """The rules of a bucket of target sides, merged and with their totals."""
    if pile.fits:
        return iter([Grouped(_merge(pile.whole(), corpora), {}).with_totals(_sums(kind))])
    merged = pile.replaced_by(_merge(piece.whole(), corpora) for piece in pile.cut((identity,)))
    return with_totals(merged, _sums(kind)).batches()


def _sums(kind: Kind) -> Sums:
    labelled = anonymous_target, totals.gap_labels_in_target_order
    return {
        (anonymous_target,): {"target_total": "count"},
        **({labelled: {"labelled_target_total": "count"}} if kind.label else {}),
        **({(anonymous_target, totals.both_sides): {"shape_count": "count"}} if kind.label else {}),
        **({(*labelled, totals.lhs, totals.fragment): {"fragment_total": "count"}} if kind.has_fragments else {}),
    }


def _merge(found: Compact, corpora: int) -> Compact:
    """One row a rule, with its commonest links, its count, its count in each corpus and its first line."""
    rows, rules, counts = Stretches.of(found.rows), group(identity(found)), found.columns["count"]
    repeated = np.flatnonzero(np.bincount(rules.of_row).take(rules.of_row) > 1)
    links, chosen = rows.take(repeated), rules.first.copy()  # equal rules differ in just their links
    _choose(chosen, repeated, rules.of_row, group(links), counts, hash_rows(links).view(np.int64))
    first_line = np.full(len(chosen), np.iinfo(np.int64).max)
    np.minimum.at(first_line, rules.of_row, found.columns["line"])
    columns = {"count": rules.total(counts), "first_line": first_line}
    columns |= {
        name: rules.total(one) for name, one in found.columns.items() if name not in ("count", "line", "corpus")
    }
    if corpora > 1:
        by_corpus = np.zeros((corpora, len(chosen)), np.int64)
        np.add.at(by_corpus.ravel(), found.columns["corpus"] * len(chosen) + rules.of_row, counts)
        columns |= {f"count_{index}": column for index, column in enumerate(by_corpus)}
    return Compact(rows.take(chosen), columns)


@kernel
def _choose(chosen: I32, rows: I64, rule_of_row: I32, variants: Groups, counts: I64, tie_break: I64) -> None:
    """For each rule among `rows`, chooses a row of the variant that it has most often."""
    totals = np.zeros(len(variants.first), np.int64)
    for at, row in enumerate(rows):
        totals[variants.of_row[at]] += counts[row]
    best_total, best_tie = np.zeros(len(chosen), np.int64), np.zeros(len(chosen), np.int64)
    for variant, at in enumerate(variants.first):
        rule = rule_of_row[rows[at]]
        if (totals[variant], tie_break[at]) > (best_total[rule], best_tie[rule]):
            chosen[rule], best_total[rule], best_tie[rule] = rows[at], totals[variant], tie_break[at]
