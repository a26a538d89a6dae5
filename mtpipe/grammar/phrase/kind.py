"""`grammar.kind = "phrase"`."""

from mtpipe.grammar.features import Totals
from mtpipe.grammar.kinds import Kind
from mtpipe.grammar.phrase.extract import extract
from mtpipe.grammar.phrase.reordering import COUNTS, log_probabilities
from mtpipe.grammar.rules import Columns, RuleTable

# Moses' four, in its order, then the others that say something of a rule with no gap and no label.
_FIRST = ("given_target", "lex_given_target", "given_source", "lex_given_source")
_FURTHER = (
    "rareness",
    "source_rareness",
    "target_rareness",
    "length_balance",
    "rule_count",
    "word_count",
    "unaligned_",
    "seen_",
    "in_corpus_",
)


def _features(table: RuleTable, common: Columns, totals: Totals) -> Columns:
    names = [*_FIRST, *(name for name in common if name.startswith(_FURTHER))]
    return {name: common[name] for name in names} | log_probabilities(table.columns)


KIND = Kind(extract, features=_features, totalled=tuple(COUNTS))
