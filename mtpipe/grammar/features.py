"""Rule features: named columns computed from the counts. Probabilities are natural logarithms."""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F32, I64, U8, Bools
from mtpipe.core.jit import kernel
from mtpipe.grammar.rules import Columns, Rules, RuleTable

X_LABEL = 0


class Totals(NamedTuple):
    """What is known of the whole corpus, and is small enough to give every task."""

    by_label: I64  # occurrences of rules with each left-hand side
    is_simple: Bools  # for each label: is it a constituent's or a plain category's?
    labels: list[str]
    length_ratio: float  # target words for each source word


class _Gaps(NamedTuple):
    """Where a rule's gaps are, and what they ask for. Each is 0 or 1, but for the last two."""

    is_reordering: U8  # they change their order
    source_opens_with_gap: U8
    source_ends_with_gap: U8
    target_opens_with_gap: U8
    target_ends_with_gap: U8
    opening_gap_moves: U8  # the source side opens with a gap, and the target side does not open with that one
    closing_gap_moves: U8
    constituent_gaps: U8
    x_gaps: U8


def features(table: RuleTable, totals: Totals) -> Columns:
    """The features that all kinds have, from counts, totals and lexical weights. Each is float32, uint8 or bool."""
    rules, columns, _ = table
    count, lhs, arity = columns["count"], rules.lhs(), rules.labels.lengths() - 1
    source_words, target_words = rules.source.lengths() - arity, rules.target.lengths() - arity
    *places, constituent_gaps, x_gaps = gaps = _Gaps(*_describe_gaps(rules, totals.is_simple))
    reals: Columns = {
        "given_lhs": _frequency(count, totals.by_label[lhs]),
        "given_source": _frequency(count, columns.get("labelled_source_total", columns["source_total"])),
        "given_target": _frequency(count, columns.get("labelled_target_total", columns["target_total"])),
        "lex_given_source": columns["lex_given_source"],
        "lex_given_target": columns["lex_given_target"],
        "rareness": _rareness(count),
        "source_rareness": _rareness(columns["source_total"]),
        "target_rareness": _rareness(columns["target_total"]),
        "length_balance": np.abs(totals.length_ratio * source_words - target_words).astype(np.float32),
    }
    tallies: Columns = {
        "rule_count": np.ones(table.rows, np.bool_),
        "word_count": target_words.astype(np.uint8),
        "unaligned_source": columns["unaligned_source"].astype(np.uint8),
        "unaligned_target": columns["unaligned_target"].astype(np.uint8),
        "is_purely_lexical": arity == 0,
        "is_purely_abstract": source_words + target_words == 0,
        "is_x_rule": lhs == X_LABEL,
        **{name: flags.view(np.bool_) for name, flags in zip(_Gaps._fields, places, strict=False)},
    }
    if "shape_count" in columns:  # labels split the counts thin, so a labelled rule also has those of its Hiero rule
        reals["shape_given_source"] = _frequency(columns["shape_count"], columns["source_total"])
        reals["shape_given_target"] = _frequency(columns["shape_count"], columns["target_total"])
        reals["shape_rareness"] = _rareness(columns["shape_count"])
        tallies["is_constituent"] = totals.is_simple[lhs]
        tallies |= {"constituent_gaps": constituent_gaps, "x_gaps": x_gaps}
        tallies["reordered_constituents"] = constituent_gaps * gaps.is_reordering
    return reals | tallies


def _frequency(count: I64, total: I64) -> F32:
    return np.log(count.astype(np.float32) / total.astype(np.float32))


def _rareness(count: I64) -> F32:
    return np.exp(1 - np.minimum(count, 80).astype(np.float32))  # beyond that it is too small for a float32


@kernel
def _describe_gaps(rules: Rules, is_simple: Bools) -> U8:
    found = np.zeros((9, len(rules.source.offsets) - 1), np.uint8)
    for row in range(found.shape[1]):
        source = rules.source.values[rules.source.offsets[row] : rules.source.offsets[row + 1]]
        target = rules.target.values[rules.target.offsets[row] : rules.target.offsets[row + 1]]
        reordering, expected, simple, plain = False, ~0, 0, 0
        for symbol in target:
            reordering |= (symbol < 0) & (symbol != expected)
            expected -= symbol < 0
        for at in range(rules.labels.offsets[row] + 1, rules.labels.offsets[row + 1]):
            simple += is_simple[rules.labels.values[at]]
            plain += rules.labels.values[at] == X_LABEL
        opens, ends = source[0] < 0, source[-1] < 0
        moves = opens & (target[0] != source[0]), ends & (target[-1] != source[-1])
        for field, flag in enumerate((reordering, opens, ends, target[0] < 0, target[-1] < 0, *moves)):
            found[field, row] = flag
        found[-2, row], found[-1, row] = simple, plain
    return found
