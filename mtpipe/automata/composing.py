"""Composition, by running the second transducer over each right side of the first (Baker 1979; Maletti 2006).

- A new state is one of each transducer, with the label that the second has asked for at the root of the first's output.
- The second stops at the first's slots. It may not copy or delete a part that holds one, or look into one: what will
  stand there, and at what weight, is not yet chosen. Copying is safe only if there is no choice and no weight.
- Rules that read nothing in the second, and rules that write nothing in the first, could take turns in many orders.
  Only one is made: all those of the second come first.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache, reduce
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mtpipe.automata.applying import check_cascade
from mtpipe.automata.limits import RULES
from mtpipe.automata.matching import CLASH, SLOT, Chain, States, both, by_root, unchained
from mtpipe.automata.objects import ANY, Transducer, asked_for, variable_for
from mtpipe.automata.shaping import trim
from mtpipe.automata.terms import Node, Terms, united
from mtpipe.automata.writing import dumps
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged

_COPIES = "is not linear: it copies what the first, which has choices or weights, has yet to write"
_DELETES = "is deleting: it drops what the first has yet to write, and with it the first's checks and weights"
_EXTENDED = "is extended: a left side reaches from one rule of the first into the next"
_LOOPS = "has a cycle of rules that read nothing, which it can run inside a right side of the first"


class NotComposable(InputError):
    """No transducer is sure to do what two do in turn. The message says which property is in the way."""


class _Side(NamedTuple):
    """A right side of the first transducer."""

    nodes: list[Node]
    ends: list[int]
    slots_before: list[int]  # for each node, and for the end
    variables: list[int]


class _Call(NamedTuple):
    """A state of the second transducer, at a node of a `_Side`."""

    state: int
    node: int
    asked: int
    idle: int  # how many rules that read nothing have led to it


def compose(*transducers: Transducer, limit: int = RULES) -> Transducer:
    """One transducer that gives each pair the weight that these give it in turn, or NotComposable."""
    check_cascade(transducers)
    return reduce(lambda first, second: _Composer(trim(first), trim(second), limit).composed(), transducers)


class _Composer:
    def __init__(self, first: Transducer, second: Transducer, limit: int) -> None:
        symbols, places = united(second.symbols, first.symbols)
        lhs = first.lhs.renamed(places).filled(np.append(0, places + 1)[first.lhs.slots().values])
        self._first, self._second = replace(first, symbols=symbols, lhs=lhs, rhs=first.rhs.renamed(places)), second
        self._firsts, self._seconds = by_root(first.head, first.lhs), by_root(second.head, second.lhs)
        self._is_function = not first.score.any() and all(
            len(rules) == 1 and (root != SLOT or len(roots) == 1)
            for roots in self._firsts.values()
            for root, rules in roots.items()
        )
        self._left, self._right = cache(second.lhs.row), cache(second.rhs.row)
        self._ends = first.rhs.ends()
        # The last says whether the second may still use rules that read nothing.
        self._states = States[tuple[int, int, int, bool]]("Composition", limit)

    def _refusal(self, rule: int, why: str) -> NotComposable:
        text = dumps(self._second.take(np.array([rule]))).split("\n")[-2]
        remedy = "Apply them as a cascade instead."
        return NotComposable(f"These transducers cannot be composed. The second {why}, in {text[:200]}. {remedy}")

    def _side(self, rule: int) -> _Side:
        nodes, (start, end) = self._first.rhs.row(rule), self._first.rhs.offsets[rule : rule + 2]
        slots_before = list(accumulate((label < 0 for label, _ in nodes), initial=0))
        return _Side(
            nodes, (self._ends[start:end] - start).tolist(), slots_before, self._first.variables.row(rule).tolist()
        )

    def _applied(self, rule: int, side: _Side, call: _Call, rest: Chain) -> Chain:
        """What is left to write once a rule of the second has answered a call. None if the rule does not match."""
        node, bound, unseen, lhs = call.node, list[tuple[int, int, int]](), False, self._left(rule)
        idle = call.idle + 1 if lhs[0][0] < 0 else 0
        skipped = 0  # nodes of the left side, below one that could not be seen
        for label, arity in lhs:
            found = side.nodes[node] if not skipped else SLOT
            if skipped:
                skipped += arity - 1
            elif label < 0:
                asked = both(asked_for(label), call.asked if node == call.node else ANY)
                if both(asked, max(found[0], ANY)) == CLASH:
                    return None
                bound.append((node, asked if found[0] < 0 else ANY, idle))
                node = side.ends[node]
            elif found[0] < 0:
                node, skipped, unseen = node + 1, arity, True
            elif found == (label, arity):
                node += 1
            else:
                return None
        if unseen:
            raise self._refusal(rule, _EXTENDED)
        read = self._second.variables.row(rule).tolist()
        if idle > self._second.states:
            raise self._refusal(rule, _LOOPS)
        for variable, (node, _, _) in enumerate(bound):
            times = read.count(variable) if side.slots_before[side.ends[node]] > side.slots_before[node] else 1
            if not times or (times > 1 and not self._is_function):
                raise self._refusal(rule, _COPIES if times else _DELETES)
        for label, arity in reversed(self._right(rule)):
            rest = (label, arity) if label >= 0 else _Call(~label, *bound[read.pop()]), rest
        return rest

    def _runs(self, side: _Side, call: _Call, rules: list[int]) -> Iterator[tuple[list[Node], list[int], float]]:
        """The right sides, with variables and scores, that the second writes if it starts with one of these rules."""
        end: Chain = (None, None)
        ways: list[tuple[_Call, list[int], Chain, Chain, Chain, float]] = [(call, rules, end, None, None, 0.0)]
        while ways:
            call, rules, after, written_before, read_before, before = ways.pop()
            for rule in rules:
                self._states.spend()
                rest, written, read = self._applied(rule, side, call, after), written_before, read_before
                score = before + self._second.score[rule]
                while rest:
                    part, rest = rest
                    if part is None:
                        yield unchained(written), unchained(read), score
                    elif not isinstance(part, _Call):
                        written = part, written
                    elif (node := side.nodes[part.node])[0] < 0:
                        written = (~self._states[~node[0], part.state, part.asked, True], 0), written
                        read = side.variables[side.slots_before[part.node]], read
                    else:
                        known = self._seconds[part.state]
                        ways.append((part, known.get(node, []) + known.get(SLOT, []), rest, written, read, score))
                        break

    def _rules(
        self, state: int, other: int, asked: int, may_idle: bool
    ) -> Iterator[tuple[list[Node], list[Node], list[int], float]]:
        call, seconds = _Call(other, 0, asked, 0), self._seconds[other]
        for run in self._runs(_Side([(~state, 0)], [1], [0, 1], [0]), call, seconds.get(SLOT, []) * may_idle):
            yield [(variable_for(ANY), 0)], *run
        for rule in (rule for rules in self._firsts[state].values() for rule in rules):
            side, own = self._side(rule), self._first.score[rule]
            root, lhs = side.nodes[0], self._first.lhs.row(rule)
            if root[0] < 0:
                self._states.spend()
                yield lhs, [(~self._states[~root[0], other, asked, False], 0)], side.variables, own
            elif asked in (ANY, root[0]):
                for rhs, read, score in self._runs(side, call, seconds.get(root, [])):
                    yield lhs, rhs, read, own + score

    def composed(self) -> Transducer:
        self._states[self._first.start, self._second.start, ANY, True]
        made = [(head, *rule) for head, state in self._states for rule in self._rules(*state)]
        heads, lhs, rhs, read, scores = zip(*made, strict=True) if made else [()] * 5
        whole = replace(
            self._first,
            states=len(self._states),
            state_names=(),
            start=0,
            head=np.array(heads, np.int32),
            lhs=Terms.of(lhs),
            rhs=Terms.of(rhs),
            variables=Ragged.from_lists(read),
            score=np.array(scores, np.float64),
            tie=np.zeros(len(made), np.int32),
            strings=self._second.strings,
        )
        return trim(whole)
