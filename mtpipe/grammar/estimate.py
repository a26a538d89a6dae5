"""From a bucket of counted rules, which holds every rule of its source sides, to the rules that are kept."""

from mtpipe.core.hashing import group
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.grammar import Pruning
from mtpipe.grammar.counts import total_of
from mtpipe.grammar.features import Totals, features
from mtpipe.grammar.lexicon import Lexicon, lexical_weights
from mtpipe.grammar.rules import RuleTable, labelled
from mtpipe.grammar.select import select


def estimate(
    table: RuleTable, lexicon: Lexicon, totals: Totals, settings: Pruning, text: Ragged | None
) -> tuple[RuleTable, list[str]]:
    """The kept rules in order, with their counts and features, and the features' names. `text` filters them."""
    rules, count = table.rules, table.columns["count"]
    sources = group(rules.source)
    shapes = group(rules.target, sources)
    columns = table.columns | lexical_weights(rules, lexicon)._asdict() | {"source_total": total_of(sources, count)}
    if "labelled_target_total" in columns:
        columns["labelled_source_total"] = total_of(group(labelled(rules.source, rules.labels)), count)
        columns["shape_count"] = total_of(shapes, count)
    table = RuleTable(rules, columns)
    kept = table.take(select(table, sources, shapes, settings, text))
    scores = features(kept, totals)
    counts = {name: column for name, column in kept.columns.items() if name.startswith(("count", "first_line"))}
    return RuleTable(kept.rules, counts | scores), list(scores)
