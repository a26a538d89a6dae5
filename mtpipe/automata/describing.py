"""Facts about an automaton, and its picture."""

import math
from dataclasses import replace

import numpy as np

from mtpipe.automata.determinizing import determinize
from mtpipe.automata.drawing import Hyperedge, forest_svg
from mtpipe.automata.limits import LimitError
from mtpipe.automata.normal import normal_form
from mtpipe.automata.objects import Automaton, Grammar, Transducer, Tree
from mtpipe.automata.shaping import log_derivations, trim
from mtpipe.automata.symbols import text_of
from mtpipe.automata.terms import term_texts
from mtpipe.automata.weights import spelled
from mtpipe.automata.writing import state_names

DRAWN_RULES = 300
_EXACT = 1000  # ln of the largest count that is worked out exactly
_COUNTING_RULES = 500_000  # that determinisation may make, to count trees
Count = int | float | str | None  # math.inf if infinite; text such as 1.5e2000 if huge; None if not known


def _derivations(grammar: Grammar) -> Count:
    size = log_derivations(grammar)
    if size > _EXACT:
        return math.inf if size == math.inf else spelled(size, "probability", 4)
    graph, counts = grammar.graph()[0], [0] * grammar.states
    first_edge, first_tail, tails = (array.tolist() for array in graph)
    for node in graph.components().nodes.tolist():
        for edge in range(first_edge[node], first_edge[node + 1]):
            counts[node] += math.prod(counts[tail] for tail in tails[first_tail[edge] : first_tail[edge + 1]])
    return counts[grammar.start]


def _trees(grammar: Grammar) -> Count:
    try:
        plain = normal_form(replace(grammar, score=np.zeros(grammar.rules), semiring="tropical"))
        return math.inf if log_derivations(plain) == math.inf else _derivations(determinize(plain, _COUNTING_RULES))
    except LimitError:
        return None


def info(automaton: Automaton) -> dict[str, Count | bool]:
    """Its kind and size; a grammar's numbers of derivations and of different trees; a transducer's class."""
    facts: dict[str, Count | bool] = {"kind": automaton.kind, "states": automaton.states, "rules": automaton.rules}
    if isinstance(automaton, Transducer):
        facts |= {"linear": automaton.linear, "non-deleting": automaton.nondeleting, "extended": automaton.extended}
        facts["input-epsilon rules"] = int((automaton.lhs.roots() < 0).sum())
    elif isinstance(automaton, Grammar):
        facts["derivations"] = _derivations(grammar := trim(automaton))
        if not grammar.strings:
            facts["trees"] = _trees(grammar)
    return facts


def draw(thing: Tree | Grammar) -> str:
    """As SVG. A grammar is drawn as a forest, in which #1, #2 and so on stand for a rule's states, in order."""
    if isinstance(thing, Tree):
        return thing._repr_svg_()
    grammar = trim(thing)
    if grammar.rules > DRAWN_RULES:
        raise LimitError(f"A picture has room for {DRAWN_RULES} rules, and this has {grammar.rules:,}. Prune it first.")
    order, names, rhs = grammar.graph()[0].components().nodes[::-1], state_names(grammar), grammar.rhs
    place, numbers = np.argsort(order), rhs.slot_numbers()
    slots = [f"#{number}" for number in range(numbers.max(initial=0) + 1, 0, -1)]
    sides = term_texts(
        rhs.filled(numbers), [*(text_of(symbol).replace("\n", " ") for symbol in grammar.symbols), *slots]
    )
    rules = zip(place[grammar.head].tolist(), sides, grammar.score.tolist(), rhs.slots().to_lists(), strict=True)
    edges = [
        Hyperedge(head, f"{side} / {spelled(score, grammar.semiring, 3)}", place[tails].tolist())
        for head, side, score, tails in rules
    ]
    return forest_svg([text_of(names[state]) for state in order], edges)
