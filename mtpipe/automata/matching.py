"""What application and composition share: rules by their roots, states that are made on demand, and matching."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache
from typing import Any

from mtpipe.automata.limits import too_many_rules
from mtpipe.automata.objects import ANY, Grammar
from mtpipe.automata.terms import Node, Terms
from mtpipe.core.arrays import I32

SLOT = (-1, 0)  # stands for any root that is a slot
CLASH = -2  # the label that is asked for when two different ones are
Chain = tuple[Any, "Chain"] | None  # a list that shares its tail with others


def unchained(chain: Chain) -> list[Any]:
    """Oldest first."""
    values = []
    while chain:
        value, chain = chain
        values.append(value)
    return values[::-1]


def both(asked: int, other: int) -> int:
    """The label that meets two demands."""
    return other if asked in (ANY, other) else asked if other == ANY else CLASH


def by_root(head: I32, terms: Terms) -> defaultdict[int, dict[Node, list[int]]]:
    """Each state's rules, by the root of one side."""
    rules = defaultdict[int, dict[Node, list[int]]](dict)
    roots = zip(terms.roots().clip(SLOT[0]).tolist(), terms.arity[terms.offsets[:-1]].tolist(), strict=True)
    for rule, (state, root) in enumerate(zip(head.tolist(), roots, strict=True)):
        rules[state].setdefault(root, []).append(rule)
    return rules


class States[K: Hashable]:
    """Numbers keys as they are met. Iterating goes on to those that are met meanwhile."""

    def __init__(self, doing: str, limit: int, why: str = "") -> None:
        self._numbers, self._keys = dict[K, int](), list[K]()
        self._left, self._error = limit, too_many_rules(doing, limit, why)

    def __getitem__(self, key: K) -> int:
        number = self._numbers.setdefault(key, len(self._keys))
        if number == len(self._keys):
            self._keys.append(key)
        return number

    def __len__(self) -> int:
        return len(self._keys)

    def __iter__(self) -> Iterator[tuple[int, K]]:
        return enumerate(self._keys)

    def spend(self, rules: int = 1) -> None:
        """Counts rules that are made or tried."""
        self._left -= rules
        if self._left < 0:
            raise self._error


class Matcher:
    """Finds a side of a rule among the trees of a grammar in normal form."""

    def __init__(self, grammar: Grammar) -> None:
        self.rules, self.scores = by_root(grammar.head, grammar.rhs), grammar.score.tolist()
        self.children = grammar.rhs.slots().to_lists()
        self.labels = cache(lambda state: {label for label, _ in self.rules[state]})

    def matches(self, side: Sequence[Node], state: int, budget: States[Any]) -> Iterator[tuple[float, list[int]]]:
        """For each way: the score of the grammar's rules, and its states at the side's slots."""
        ways: list[tuple[int, Chain, Chain, float]] = [(0, (state, None), None, 0.0)]
        while ways:
            at, waiting, bound, score = ways.pop()
            while waiting and side[at][0] < 0:
                at, bound, waiting = at + 1, (waiting[0], bound), waiting[1]
            if not waiting:
                yield score, unchained(bound)
                continue
            rules = self.rules[waiting[0]].get(side[at], ())
            budget.spend(max(len(rules) - 1, 0))
            for rule in reversed(rules):
                rest = waiting[1]
                for child in reversed(self.children[rule]):
                    rest = child, rest
                ways.append((at + 1, rest, bound, score + self.scores[rule]))

    def roots(self, state: int, rules: dict[Node, list[int]], asked: int = ANY) -> Iterator[int]:
        """Those of a transducer's rules whose root could match at a state."""
        yield from rules.get(SLOT, ())
        fewer, more = sorted((self.rules[state], rules), key=len)
        for root in fewer:
            if root in more and asked in (ANY, root[0]):
                yield from rules[root]
