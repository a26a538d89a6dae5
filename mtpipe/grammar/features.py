"""Rule features: named columns computed from the counts. Probabilities are natural logarithms."""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F32, I64, Bools
from mtpipe.grammar.lexicon import LexicalWeights
from mtpipe.grammar.rules import Columns, RuleTable, reorders

X_LABEL = 0


class Totals(NamedTuple):
    """What is known of the whole corpus, and is small enough to give every task."""

    by_label: I64  # occurrences of rules with each left-hand side
    is_simple: Bools  # for each label: is it a constituent's or a plain category's?
    length_ratio: float  # target words for each source word


def features(table: RuleTable, totals: Totals) -> dict[str, F32]:
    """All features of the table's rules. It has their counts, their totals and their lexical weights."""
    rules, columns = table
    count, lhs, gaps = columns["count"], rules.lhs(), rules.labels.lengths() - 1
    source_words, target_words = rules.source.lengths() - gaps, rules.target.lengths() - gaps
    found: Columns = {
        "given_lhs": _frequency(count, totals.by_label[lhs]),
        "given_source": _frequency(count, columns.get("labelled_source_total", columns["source_total"])),
        "given_target": _frequency(count, columns.get("labelled_target_total", columns["target_total"])),
        **{name: columns[name] for name in LexicalWeights._fields},
        "rule_count": np.ones(table.rows),
        "word_count": target_words,
        "is_purely_lexical": gaps == 0,
        "is_purely_abstract": source_words + target_words == 0,
        "is_x_rule": lhs == X_LABEL,
        "is_reordering": reorders(rules.target),
        "rareness": _rareness(count),
        "source_rareness": _rareness(columns["source_total"]),
        "target_rareness": _rareness(columns["target_total"]),
        "length_balance": np.abs(totals.length_ratio * source_words - target_words),
    }
    if "shape_count" in columns:  # labels split the counts thin, so a labelled rule also has those of its Hiero rule
        found |= {
            "shape_given_source": _frequency(columns["shape_count"], columns["source_total"]),
            "shape_given_target": _frequency(columns["shape_count"], columns["target_total"]),
            "shape_rareness": _rareness(columns["shape_count"]),
            "is_constituent": totals.is_simple[lhs],
        }
    return {name: column.astype(np.float32, copy=False) for name, column in found.items()}


def _frequency(count: I64, total: I64) -> F32:
    return np.log(count.astype(np.float32) / total.astype(np.float32))


def _rareness(count: I64) -> F32:
    return np.exp(1 - np.minimum(count, 80).astype(np.float32))  # beyond that it is too small for a float32
