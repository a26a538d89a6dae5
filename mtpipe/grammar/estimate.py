"""From a bucket of counted rules, which holds every rule of its source sides, to the rules that are kept."""

import numpy as np

from mtpipe.core.arrays import I32
from mtpipe.core.hashing import Groups, group
from mtpipe.core.settings.grammar import Pruning
from mtpipe.grammar.compact import FRAGMENT, SOURCE, Compact
from mtpipe.grammar.counts import total_of
from mtpipe.grammar.features import Totals, features
from mtpipe.grammar.kinds import Kind
from mtpipe.grammar.lexicon import LexicalWeights, Lexicon, lexical_weights
from mtpipe.grammar.matching import IndexedText
from mtpipe.grammar.rules import UNSCORED, RuleTable, labelled
from mtpipe.grammar.select import select

_WORKING = ("_total", "shape_count", *LexicalWeights._fields)  # how the names end of columns that are not stored


def rare_word_labels(counted: Compact, once: int) -> I32:
    """The left-hand sides of the rules that translate one word as one word, and were seen once."""
    return counted.take(np.flatnonzero(counted.are_word_pairs() & (counted.columns["count"] <= once))).lhs()


def estimate(
    counted: Compact, kind: Kind, lexicon: Lexicon, totals: Totals, settings: Pruning, text: IndexedText | None
) -> tuple[RuleTable, list[str]]:
    """The kept rules in order, with their counts and features, and the features' names. `text` filters them."""
    if text is not None:  # a source side goes or stays whole, so no total changes
        counted = counted.take(np.flatnonzero(text.matches(counted.part(SOURCE))))
    rules, count, has_labels = counted.rules(), counted.columns["count"], "labelled_target_total" in counted.columns
    sources = group(rules.source)
    shapes = group(rules.target, sources) if has_labels else Groups.singletons(len(count))
    columns = counted.columns | lexical_weights(rules, lexicon)._asdict() | {"source_total": total_of(sources, count)}
    columns |= {f"{name}_source_total": total_of(sources, columns[name]) for name in kind.totalled}
    if has_labels:
        columns["labelled_source_total"] = total_of(group(labelled(rules.source, rules.labels)), count)
        columns["shape_count"] = total_of(shapes, count)
    table = RuleTable(rules, columns, counted.part(FRAGMENT) if kind.has_fragments else None)
    kept = table.take(select(table, sources, shapes, settings))
    kept.columns["lhs_total"] = totals.by_label[kept.rules.lhs()]
    scores = kind.features(kept, features(kept, totals), totals)
    counts = {name: column for name, column in kept.columns.items() if not name.endswith(_WORKING)}
    # Real numbers come first. Small counts and flags follow, and take a byte each in a packed grammar.
    names = sorted((name for name in scores if not name.startswith(UNSCORED)), key=lambda n: scores[n].itemsize == 1)
    return kept._replace(columns=counts | scores), names
