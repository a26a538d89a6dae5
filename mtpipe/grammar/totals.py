"""Sums of a column over the rules that share some of their parts: in memory, or over a pile that does not fit."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I32, I64
from mtpipe.core.hashing import Groups, group
from mtpipe.core.jit import kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.stretches import Stretches
from mtpipe.grammar.compact import FRAGMENT, GAP_LABELS, HEADER, LHS, SOURCE, TARGET, Compact, starts
from mtpipe.grammar.piles import Key, Part, Pile

Sums = Mapping[Key, Mapping[str, str]]  # for each key: the name of each total, and the column that it sums


def identity(rules: Compact) -> Stretches:
    return rules.part(HEADER, FRAGMENT)


def source(rules: Compact) -> Stretches:
    return rules.part(SOURCE)


def target(rules: Compact) -> Stretches:
    return rules.part(TARGET)


def both_sides(rules: Compact) -> Stretches:
    return rules.part(SOURCE, TARGET)


def anonymous_target(rules: Compact) -> Stretches:
    """The target side with all its gaps alike."""
    return target(rules)._replace(values=np.maximum(rules.rows.values, ~0))


def lhs(rules: Compact) -> Stretches:
    return rules.part(LHS)


def gap_labels(rules: Compact) -> Stretches:
    return rules.part(GAP_LABELS)


def gap_labels_in_target_order(rules: Compact) -> Stretches:
    return Stretches.of(Ragged(*_in_target_order(Stretches.of(rules.rows))))


def fragment(rules: Compact) -> Stretches:
    return rules.part(FRAGMENT)


@kernel
def _in_target_order(rows: Stretches) -> tuple[I64, I32]:
    offsets, labels = np.zeros(len(rows.starts) + 1, np.int64), np.empty(len(rows.values), np.int32)
    count = 0
    for row in range(len(rows.starts)):
        at = starts(rows, row)
        for place in range(at[TARGET], at[LHS]):  # a word writes a label too, but does not keep it
            symbol = rows.values[np.uint64(place)]
            labels[np.uint64(count)] = rows.values[np.uint64(at[LHS] - min(symbol, 0))]
            count += symbol < 0
        offsets[row + 1] = count
    return offsets, labels[:count]


class Grouped(NamedTuple):
    """Rules, and the groups that have been found among them, so that keys which start alike share that work."""

    rules: Compact
    found: dict[Key, Groups]

    def by(self, *key: Part) -> Groups:
        if key not in self.found:
            self.found[key] = group(key[-1](self.rules), self.by(*key[:-1]) if key[1:] else None)
        return self.found[key]

    def with_totals(self, sums: Sums) -> Compact:
        totals = {
            name: self.by(*key).total(self.rules.columns[column]).take(self.by(*key).of_row)
            for key, names in sums.items()
            for name, column in names.items()
        }
        return self.rules.having(totals)


def with_totals(pile: Pile, sums: Sums) -> Pile:
    """Takes one pass through files for each key."""
    for key, names in sums.items():
        pile = pile.replaced_by(rules for piece in pile.cut(key) for rules in _totalled(piece, key, names))
    return pile


def _totalled(piece: Pile, key: Key, names: Mapping[str, str]) -> Iterator[Compact]:
    if piece.fits:
        yield Grouped(piece.whole(), {}).with_totals({key: names})
        return
    totals = np.sum([[rules.columns[column].sum() for column in names.values()] for rules in piece.batches()], axis=0)
    for rules in piece.batches():
        yield rules.having({name: np.full(rules.rows.rows, total) for name, total in zip(names, totals, strict=True)})
