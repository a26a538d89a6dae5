"""Backward application: the grammar of the input trees that a transducer takes to given outputs.

First the right sides are matched with the outputs, which gives instances of rules over goals. A state of the result is
then all that one input subtree has to meet: no demand if it was deleted, one goal, or several if it was copied. Several
are met together: each goal in turn becomes the left side of an instance, and those are then walked in step.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache

import numpy as np

from mtpipe.automata.matching import CLASH, Matcher, States, both, by_root
from mtpipe.automata.normal import normal_form
from mtpipe.automata.objects import ANY, Grammar, Transducer, Tree, asked_for
from mtpipe.automata.parsing import Instances, derivations
from mtpipe.automata.reading import String
from mtpipe.automata.shaping import trim
from mtpipe.automata.terms import Node, Terms, united
from mtpipe.core.arrays import F64
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.forest.graph import Graph
from mtpipe.forest.inside import useful

_DOING = "Backward application"
_ENDLESS = "With a cycle of rules that copy, it may never end. "
_GOAL = -1
Demand = tuple[int, int]  # _GOAL and a goal, or an instance and a node of the transducer's left sides
State = tuple[tuple[Demand, ...], int]  # in order, and the label that the root must have


def _against_grammar(transducer: Transducer, grammar: Grammar, limit: int) -> tuple[Instances, F64]:
    grammar = normal_form(grammar.over(transducer.symbols), limit)
    matcher, rules, rhs = Matcher(grammar), by_root(transducer.head, transducer.rhs), cache(transducer.rhs.row)
    goals = States[tuple[int, int]](_DOING, limit)
    goals[transducer.start, grammar.start]
    used, heads, tails, scores = list[int](), list[int](), list[list[int]](), list[float]()
    for head, (state, source) in goals:
        for rule in matcher.roots(source, rules[state]):
            called = [~label for label, _ in rhs(rule) if label < 0]
            for score, bound in matcher.matches(rhs(rule), source, goals):
                goals.spend()
                used.append(rule)
                heads.append(head)
                tails.append([goals[goal] for goal in zip(called, bound, strict=True)])
                scores.append(score)
    found = Instances(len(goals), np.array(used, np.int64), np.array(heads, np.int64), Ragged.from_lists(tails))
    return found, np.array(scores)


def _alphabet(transducer: Transducer, before: Transducer | None) -> tuple[list[str], list[Node]]:
    """What a deleted subtree may be made of. A label that is only ever asked for is taken to be a leaf."""
    symbols, places = united(transducer.symbols, before.symbols if before else ())
    sides = [transducer.lhs, *([before.rhs.renamed(places)] if before else [])]
    known = {node for side in sides for node in zip(side.label.tolist(), side.arity.tolist(), strict=True)}
    nodes = {node for node in known if node[0] >= 0}
    asked = set((transducer.lhs.slots().values - 1).tolist()) - {ANY} - {label for label, _ in nodes}
    return symbols, sorted(nodes | {(label, 0) for label in asked})


class _Inputs:
    def __init__(self, transducer: Transducer, found: Instances, scores: F64, alphabet: list[Node], limit: int) -> None:
        graph, order = Graph.of(found.states, found.heads, found.tails)
        self._of_goal: list[list[int]] = [[] for _ in range(found.states)]
        for instance in np.sort(order[useful(graph, scores[order], 0)]).tolist():
            self._of_goal[found.heads[instance]].append(instance)
        lhs, self._tails, self._scores, self._alphabet = transducer.lhs, found.tails, scores.tolist(), alphabet
        self._label, self._arity, self._ends = lhs.label.tolist(), lhs.arity.tolist(), lhs.ends().tolist()
        self._roots, self._read = lhs.offsets[found.rules].tolist(), transducer.variables.take(found.rules)
        self._variable = lhs.filled(lhs.slot_numbers()).label.tolist()  # ~ its number, at each variable
        self.states = States[State](_DOING, limit, "" if transducer.linear else _ENDLESS)
        self.states[((_GOAL, 0),), ANY]

    def _slot(self, demands: Iterable[Demand], asked: int) -> Node:
        """A demand that has come to a variable turns into the goals that read it."""
        settled = list[Demand]()
        for instance, node in demands:
            if instance == _GOAL or self._label[node] >= 0:
                settled.append((instance, node))
            else:
                calls = zip(self._tails.row(instance).tolist(), self._read.row(instance).tolist(), strict=True)
                settled += ((_GOAL, goal) for goal, variable in calls if variable == ~self._variable[node])
                asked = both(asked, asked_for(self._label[node]))
        self.states.spend(len(settled) * (len(settled) - 1))  # steep, so that endless copying is soon stopped
        return ~self.states[tuple(sorted(settled)), asked], 0

    def rules(self, demands: tuple[Demand, ...], asked: int) -> Iterator[tuple[list[Node], float]]:
        if asked == CLASH:
            return
        if not demands:
            anything = self._slot((), ANY)
            yield from (([node, *[anything] * node[1]], 0.0) for node in self._alphabet if asked in (ANY, node[0]))
        elif demands[0][0] == _GOAL:
            for instance in self._of_goal[demands[0][1]]:
                root = self._roots[instance]
                if len(demands) > 1 or self._label[root] < 0:
                    yield [self._slot([(instance, root), *demands[1:]], asked)], self._scores[instance]
                elif asked in (ANY, self._label[root]):
                    nodes = ((node, self._label[node]) for node in range(root, self._ends[root]))
                    side = [
                        self._slot([(instance, at)], ANY) if own < 0 else (own, self._arity[at]) for at, own in nodes
                    ]
                    yield side, self._scores[instance]
        elif len(roots := {(self._label[node], self._arity[node]) for _, node in demands}) == 1:
            side, children = [roots.pop()], [(instance, node + 1) for instance, node in demands]
            for _ in range(side[0][1]):
                side.append(self._slot(children, ANY))
                children = [(instance, self._ends[node]) for instance, node in children]
            if asked in (ANY, side[0][0]):
                yield side, 0.0


def backward(output: Grammar | Tree | String, transducer: Transducer, before: Transducer | None, limit: int) -> Grammar:
    """`before` is the transducer that comes before it in a cascade, whose outputs it may delete."""
    if transducer.strings and not isinstance(output, tuple):
        raise InputError("A tree-to-string transducer is applied backward to a string, not to a tree or a grammar.")
    if isinstance(output, Grammar):
        found, scores = _against_grammar(transducer, output, limit)
    else:
        found = derivations(transducer.right_sides(), output, limit)
        scores = np.zeros(len(found.rules))
    symbols, alphabet = _alphabet(transducer, before)
    inputs = _Inputs(transducer, found, scores + transducer.score[found.rules], alphabet, limit)
    heads, sides, weights = list[int](), list[list[Node]](), list[float]()
    for head, state in inputs.states:
        for side, score in inputs.rules(*state):
            inputs.states.spend()
            heads.append(head)
            sides.append(side)
            weights.append(score)
    grammar = replace(transducer.right_sides(), symbols=symbols, strings=False)
    return trim(grammar.with_rules(len(inputs.states), np.array(heads), Terms.of(sides), np.array(weights)))
