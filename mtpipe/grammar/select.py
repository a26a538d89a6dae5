"""Which rules are kept, and in what order. All totals are taken first, so pruning changes no feature.

The order is by source side, then by translation from the best, then by the gaps' labels. The best translation is the
commonest, and then the one with the best lexical weights. Further ties go to the lower word ids and label ids, which
are those of commoner words and labels.
"""

import numpy as np

from mtpipe.core.arrays import I32, I64, places_of
from mtpipe.core.hashing import Groups
from mtpipe.core.jit import kernel
from mtpipe.core.ragged import stretches
from mtpipe.core.settings.grammar import Pruning
from mtpipe.core.sorting import by_group, columns_of, order_by, ranks_of, sort_within
from mtpipe.core.stretches import Stretches
from mtpipe.grammar.compact import FRAGMENT, GAP_LABELS, LHS, Compact
from mtpipe.grammar.lexical import LexicalWeights
from mtpipe.grammar.piles import Key
from mtpipe.grammar.totals import gap_labels, source, target

DEMERIT = "demerit"  # a column: lower for a better translation, and the same for all its labellings
_HIGHEST = 2**30 - 1
_LEXICAL_STEPS = 1000  # in one unit of the lexical weights' logs; closer weights tie
_LABEL_BASE = 1_048_583  # a prime above any label's id


def shortlist(rules: Compact, shapes: Groups, settings: Pruning) -> I32:
    """The rows that are common enough and among the commonest labellings of their shape, a shape's together."""
    count, top = rules.columns["count"], settings.top_labelings
    order, firsts = by_group(shapes.of_row, len(shapes.first))
    if top and len(crowded := np.flatnonzero(np.diff(firsts) > top)):
        offsets, rows = stretches(order, firsts[crowded], firsts[crowded + 1])
        some, best = Compact(rules.rows, {}).take(rows), np.arange(len(rows), dtype=np.int32)
        rarest = _label_keys(some.part(LHS, GAP_LABELS))[1]
        sort_within(best, offsets, _descending(count.take(rows)) | rarest, _labels_and_fragment(some))
        kept = np.ones(len(order), np.bool_)
        kept[rows.take(best[places_of(offsets) >= top])] = False
        order = order[kept.take(order)]
    return order[count.take(order) >= settings.min_count] if settings.min_count > 1 else order


def demerits(shape_count: I64, lexical: LexicalWeights, shape_of_row: I32) -> I64:
    cost = -_LEXICAL_STEPS * (lexical.lex_given_source + lexical.lex_given_target)
    own = _descending(shape_count) | np.rint(cost).astype(np.int64)
    best = np.full(shape_of_row.max(initial=0) + 1, np.iinfo(np.int64).max)
    np.minimum.at(best, shape_of_row, own)
    return best.take(shape_of_row)


def arrange(rules: Compact, source_of_row: I32, shape_of_row: I32, top_rules: int) -> I32:
    """The rows of the best translations of each source side, in order. The rules have their DEMERIT."""
    order, firsts = by_group(shape_of_row, int(shape_of_row.max(initial=0)) + 1)
    firsts = firsts[np.diff(firsts, prepend=-1) > 0]  # some shapes have no rule left
    if len(firsts) <= len(order):
        sort_within(order, firsts, _label_keys(gap_labels(rules))[0], _labels_and_fragment(rules))
    shapes = rules.take(one_each := order.take(firsts[:-1]))
    best, offsets = by_group(*_source_ranks(shapes, source_of_row.take(one_each)))
    sort_within(best, offsets, shapes.columns[DEMERIT], target(shapes))
    if top_rules:
        best = best[places_of(offsets) < top_rules]
    return stretches(order, firsts.take(best), firsts[1:].take(best)).values


def _labels_and_fragment(rules: Compact) -> Stretches:
    return rules.part(LHS, FRAGMENT)


def _source_ranks(rules: Compact, source_of_row: I32) -> tuple[I32, int]:
    """The place of each rule's source side among the distinct ones, and their number."""
    row_of_source = np.full(source_of_row.max(initial=0) + 1, -1)
    row_of_source[source_of_row] = np.arange(len(source_of_row))
    used, ranks = np.flatnonzero(row_of_source >= 0), np.zeros(len(row_of_source), np.int32)
    sides = source(Compact(rules.rows, {}).take(row_of_source.take(used))).copied()
    ranks[used] = ranks_of(order_by(*columns_of(sides)))
    return ranks.take(source_of_row), len(used)


@kernel
def _label_keys(labels: Stretches) -> I64:
    """For each row: a number that equal rows share, and its highest label."""
    keys = np.empty((2, len(labels.starts)), np.int64)
    for row in range(keys.shape[1]):
        key = highest = 0
        for at in range(labels.starts[row], labels.ends[row]):
            key, highest = key * _LABEL_BASE + labels.values[at] & (1 << 62) - 1, max(highest, labels.values[at])
        keys[0, row], keys[1, row] = key, highest
    return keys


def _descending(counts: I64) -> I64:
    """Leaves the low 31 bits to a second key."""
    return _HIGHEST - np.minimum(counts, _HIGHEST) << 31


ORDER: Key = (  # what `arrange` sorts by
    source,
    lambda rules: Stretches.of_numbers(rules.columns[DEMERIT]),
    target,
    lambda rules: Stretches.of_numbers(_label_keys(gap_labels(rules))[0]),
    _labels_and_fragment,
)
