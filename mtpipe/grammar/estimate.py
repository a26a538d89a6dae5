"""From a bucket of counted rules, which holds every rule of its source sides, to the rules that are kept."""

import numpy as np

from mtpipe.core.arrays import I32
from mtpipe.core.hashing import Groups, group
from mtpipe.core.settings.grammar import Pruning
from mtpipe.grammar.compact import SOURCE, Compact
from mtpipe.grammar.counts import total_of
from mtpipe.grammar.features import Totals, features
from mtpipe.grammar.lexicon import Lexicon, lexical_weights
from mtpipe.grammar.matching import IndexedText
from mtpipe.grammar.rules import RuleTable, labelled
from mtpipe.grammar.select import select

_ONE_WORD_EACH = 5  # a header, two words, a label and a link


def rare_word_labels(counted: Compact) -> I32:
    """The left-hand sides of the rules that translate one word as one word, and were seen once."""
    short = np.flatnonzero((counted.rows.lengths() == _ONE_WORD_EACH) & (counted.columns["count"] == 1))
    return counted.take(short).lhs()


def estimate(
    counted: Compact, lexicon: Lexicon, totals: Totals, settings: Pruning, text: IndexedText | None
) -> tuple[RuleTable, list[str]]:
    """The kept rules in order, with their counts and features, and the features' names. `text` filters them."""
    if text is not None:  # a source side goes or stays whole, so no total changes
        counted = counted.take(np.flatnonzero(text.matches(counted.part(SOURCE))))
    rules, count, has_labels = counted.rules(), counted.columns["count"], "labelled_target_total" in counted.columns
    sources = group(rules.source)
    shapes = group(rules.target, sources) if has_labels else Groups.singletons(len(count))
    columns = counted.columns | lexical_weights(rules, lexicon)._asdict() | {"source_total": total_of(sources, count)}
    if has_labels:
        columns["labelled_source_total"] = total_of(group(labelled(rules.source, rules.labels)), count)
        columns["shape_count"] = total_of(shapes, count)
    table = RuleTable(rules, columns)
    kept = table.take(select(table, sources, shapes, settings))
    scores = features(kept, totals)
    counts = {name: column for name, column in kept.columns.items() if name.startswith(("count", "first_line"))}
    return RuleTable(kept.rules, counts | scores), list(scores)
