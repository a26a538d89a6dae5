"""From a bucket of counted rules, which holds every rule of its source sides, to the rules that are kept."""

from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I32
from mtpipe.core.hashing import Groups
from mtpipe.core.settings.grammar import Pruning
from mtpipe.grammar.compact import Compact
from mtpipe.grammar.features import Totals, features
from mtpipe.grammar.kinds import Kind
from mtpipe.grammar.lexical import LexicalWeights, lexical_weights
from mtpipe.grammar.lexicon import Lexicon
from mtpipe.grammar.matching import IndexedText
from mtpipe.grammar.piles import Pile
from mtpipe.grammar.rules import UNSCORED, RuleTable
from mtpipe.grammar.select import DEMERIT, ORDER, arrange, demerits, shortlist
from mtpipe.grammar.totals import Grouped, Sums, fragment, gap_labels, source, target, with_totals

_WORKING = ("_total", "shape_count", DEMERIT, *LexicalWeights._fields)  # how the names end of columns not stored


class Estimator(NamedTuple):
    kind: Kind
    lexicon: Lexicon
    totals: Totals
    settings: Pruning
    text: IndexedText | None  # filters the rules

    def estimate(self, pile: Pile) -> Iterator[tuple[RuleTable, list[str]]]:
        """One or more tables of the kept rules in order, with counts and features, and the features' names."""
        return map(self._scored, [self._in_memory(pile.whole())] if pile.fits else self._in_pieces(pile))

    def _in_memory(self, counted: Compact) -> Compact:
        grouped = Grouped(self._filtered(counted), {})
        rules, shapes = grouped.with_totals(self._sums()), self._shapes(grouped)
        rows, lexical, rated = self._rate(rules, shapes)
        kept = arrange(rated, grouped.by(source).of_row.take(rows), shapes.of_row.take(rows), self.settings.top_rules)
        return rules.take(rows.take(kept)).having({name: one.take(kept) for name, one in lexical._asdict().items()})

    def _in_pieces(self, pile: Pile) -> Iterator[Compact]:
        """The same steps, each as a pass through files."""
        pile = with_totals(pile.replaced_by(map(self._filtered, pile.batches())), self._sums())
        pile = pile.replaced_by(rules for piece in pile.cut((source, target)) for rules in self._rate_piece(piece))
        before = None  # a rule of each translation that the last source side has been given
        for piece in pile.cut(ORDER):
            rules = before.followed_by(piece.whole()) if before else piece.whole()
            grouped = Grouped(rules, {})
            sources, shapes = grouped.by(source).of_row, self._shapes(grouped).of_row
            kept = arrange(rules, sources, shapes, self.settings.top_rules)
            new = rules.take(kept[before.rows.rows if before else 0 :])
            yield new.having(lexical_weights(new, self.lexicon)._asdict())
            if self.settings.top_rules and len(kept):
                last = kept[sources[kept] == sources[kept[-1]]]
                before = rules.take(last[np.unique(shapes[last], return_index=True)[1]])

    def _filtered(self, rules: Compact) -> Compact:
        """A source side goes or stays whole, so no total changes."""
        return rules.take(np.flatnonzero(self.text.matches(source(rules).copied()))) if self.text else rules

    def _sums(self) -> Sums:
        own = {f"{name}_source_total": name for name in self.kind.totalled}
        labelled: Sums = {(source, gap_labels): {"labelled_source_total": "count"}} if self.kind.label else {}
        return {(source,): {"source_total": "count"} | own, **labelled}

    def _shapes(self, grouped: Grouped) -> Groups:
        return grouped.by(source, target) if self.kind.label else Groups.singletons(grouped.rules.rows.rows)

    def _rate(self, rules: Compact, shapes: Groups) -> tuple[I32, LexicalWeights, Compact]:
        """The shortlisted rows, their lexical weights, and those rules with just their DEMERIT."""
        rows = shortlist(rules, shapes, self.settings)
        some, shape_count = Compact(rules.rows, {}).take(rows), rules.columns.get("shape_count", rules.columns["count"])
        lexical = lexical_weights(some, self.lexicon)
        demerit = demerits(shape_count.take(rows), lexical, shapes.of_row.take(rows))
        return rows, lexical, some.having({DEMERIT: demerit})

    def _rated(self, rules: Compact) -> Compact:
        rows, _, rated = self._rate(rules, self._shapes(Grouped(rules, {})))
        return rules.take(rows).having(rated.columns)

    def _rate_piece(self, piece: Pile) -> Iterator[Compact]:
        """A piece that does not fit holds the labellings of one shape."""
        rated = map(self._rated, piece.batches())
        if piece.fits:
            yield from rated
        elif self.settings.top_labelings:
            yield reduce(lambda best, more: self._rated(best.followed_by(more)), rated)
        else:
            least = min(rules.columns[DEMERIT].min(initial=np.iinfo(np.int64).max) for rules in rated)
            for rules in map(self._rated, piece.batches()):
                yield rules.having({DEMERIT: np.full(rules.rows.rows, least)})

    def _scored(self, kept: Compact) -> tuple[RuleTable, list[str]]:
        table = RuleTable(kept.rules(), kept.columns, fragment(kept).copied() if self.kind.has_fragments else None)
        table.columns["lhs_total"] = self.totals.tallies.by_label.take(table.rules.lhs())
        scores = self.kind.features(table, features(table, self.totals, self.settings.features), self.totals)
        counts = {name: column for name, column in table.columns.items() if not name.endswith(_WORKING)}
        # Real numbers come first. Small counts and flags follow, and take a byte each in a packed grammar.
        names = sorted(
            (name for name in scores if not name.startswith(UNSCORED)), key=lambda n: scores[n].itemsize == 1
        )
        return table._replace(columns=counts | scores), names
