"""Rule features: named columns computed from the counts. Probabilities are natural logarithms."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F32, I32, I64, U8, Bools
from mtpipe.core.jit import bare_kernel
from mtpipe.grammar.rules import Columns, Rules, RuleTable
from mtpipe.grammar.tallies import DISCOUNTED, Tallies, good_turing

X_LABEL = 0
_COMMON = 80  # the rareness of a higher count is too small for a float32
_COUNT_BINS = {"seen_once": (1, 1), "seen_twice": (2, 2), "seen_3_to_4_times": (3, 4), "seen_5_to_9_times": (5, 9)}


class Totals(NamedTuple):
    """What is known of the whole corpus, and is small enough to give every task."""

    tallies: Tallies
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


class _Facts(NamedTuple):
    """What the features of some rules are made from."""

    columns: Columns  # counts, totals and lexical weights
    totals: Totals
    lhs: I32
    arity: I64
    source_words: I64
    target_words: I64
    gaps: _Gaps
    smoothed: bool

    @property
    def labelled(self) -> bool:
        return "shape_count" in self.columns

    def frequency(self, count: str, *totals: str) -> F32:
        """The log of a count over the first of these totals that the rules have."""
        total, counts = next(self.columns[name] for name in totals if name in self.columns), self.columns[count]
        frequency = counts.astype(np.float32) / total.astype(np.float32)
        if self.smoothed:
            by_count = self.totals.tallies.by_count if count == "count" else self.totals.tallies.by_shape_count
            frequency *= good_turing(by_count).take(np.minimum(counts, DISCOUNTED))
        return np.log(frequency)


def features(table: RuleTable, totals: Totals, groups: Collection[str]) -> Columns:
    """The basic features and those of some groups, for rules of any kind. Each is float32, uint8 or bool."""
    rules, arity = table.rules, table.rules.labels.lengths() - 1
    words = rules.source.lengths() - arity, rules.target.lengths() - arity
    gaps = _Gaps(*np.zeros((len(_Gaps._fields), table.rows), np.uint8))
    _describe_gaps(rules, totals.is_simple, gaps)
    facts = _Facts(table.columns, totals, rules.lhs(), arity, *words, gaps, "smoothed" in groups)
    chosen = _basic, *(group for name, group in _GROUPS.items() if name in groups)
    return {name: column for group in chosen for name, column in group(facts).items()}


def _basic(rules: _Facts) -> Columns:
    return {
        "given_lhs": rules.frequency("count", "lhs_total"),
        "given_source": rules.frequency("count", "labelled_source_total", "source_total"),
        "given_target": rules.frequency("count", "labelled_target_total", "target_total"),
        "lex_given_source": rules.columns["lex_given_source"],
        "lex_given_target": rules.columns["lex_given_target"],
        "rareness": _rareness(rules.columns["count"]),
        "rule_count": np.ones(len(rules.lhs), np.bool_),
        "word_count": rules.target_words.astype(np.uint8),
        "is_purely_lexical": rules.arity == 0,
        "is_purely_abstract": rules.source_words + rules.target_words == 0,
        "is_x_rule": rules.lhs == X_LABEL,
    }


def _sides(rules: _Facts) -> Columns:
    balance = np.abs(rules.totals.length_ratio * rules.source_words - rules.target_words).astype(np.float32)
    rareness = {f"{side}_rareness": _rareness(rules.columns[f"{side}_total"]) for side in ("source", "target")}
    return rareness | {"length_balance": balance}


def _unaligned(rules: _Facts) -> Columns:
    return {name: rules.columns[name] for name in ("unaligned_source", "unaligned_target")}


def _gaps(rules: _Facts) -> Columns:
    return {name: flags.view(np.bool_) for name, flags in zip(_Gaps._fields, rules.gaps[:-2], strict=False)}


def _monotone(rules: _Facts) -> Columns:
    return {"is_monotone": (rules.arity > 1) & (rules.gaps.is_reordering == 0)}


def _unlabelled(rules: _Facts) -> Columns:
    """Labels split the counts thin, so a labelled rule also has those of its Hiero rule."""
    if not rules.labelled:
        return {}
    return {
        "shape_given_source": rules.frequency("shape_count", "source_total"),
        "shape_given_target": rules.frequency("shape_count", "target_total"),
        "shape_rareness": _rareness(rules.columns["shape_count"]),
    }


def _labels(rules: _Facts) -> Columns:
    if not rules.labelled:
        return {}
    return {
        "is_constituent": rules.totals.is_simple.take(rules.lhs),
        "constituent_gaps": rules.gaps.constituent_gaps,
        "x_gaps": rules.gaps.x_gaps,
        "reordered_constituents": rules.gaps.constituent_gaps * rules.gaps.is_reordering,
    }


def _count_bins(rules: _Facts) -> Columns:
    count = rules.columns["shape_count" if rules.labelled else "count"]
    return {name: (low <= count) & (count <= high) for name, (low, high) in _COUNT_BINS.items()}


def _corpora(rules: _Facts) -> Columns:
    numbers = {name.removeprefix("count_"): column for name, column in rules.columns.items()}
    return {f"in_corpus_{number}": column > 0 for number, column in numbers.items() if number.isdigit()}


_GROUPS: dict[str, Callable[[_Facts], Columns]] = {
    "sides": _sides,
    "unaligned": _unaligned,
    "gaps": _gaps,
    "monotone": _monotone,
    "unlabelled": _unlabelled,
    "labels": _labels,
    "count_bins": _count_bins,
    "corpora": _corpora,
}


def _rareness(count: I64) -> F32:
    return np.exp(1 - np.minimum(count, _COMMON).astype(np.float32))


@bare_kernel
def _describe_gaps(rules: Rules, is_simple: Bools, gaps: _Gaps) -> None:
    for row in range(len(rules.source.offsets) - 1):
        source = rules.source.values[rules.source.offsets[row] : rules.source.offsets[row + 1]]
        target = rules.target.values[rules.target.offsets[row] : rules.target.offsets[row + 1]]
        reordering, expected, simple, plain = False, ~0, 0, 0
        for symbol in target:
            reordering |= (symbol < 0) & (symbol != expected)
            expected -= symbol < 0
        for at in range(rules.labels.offsets[row] + 1, rules.labels.offsets[row + 1]):
            simple += is_simple[rules.labels.values[at]]
            plain += rules.labels.values[at] == X_LABEL
        gaps.is_reordering[row], gaps.constituent_gaps[row], gaps.x_gaps[row] = reordering, simple, plain
        gaps.source_opens_with_gap[row], gaps.source_ends_with_gap[row] = source[0] < 0, source[-1] < 0
        gaps.target_opens_with_gap[row], gaps.target_ends_with_gap[row] = target[0] < 0, target[-1] < 0
        gaps.opening_gap_moves[row] = (source[0] < 0) & (target[0] != source[0])
        gaps.closing_gap_moves[row] = (source[-1] < 0) & (target[-1] != source[-1])
