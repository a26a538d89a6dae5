"""Trimming and pruning, and the total weights of states."""

from dataclasses import replace

import numpy as np

from mtpipe.automata.objects import Automaton, Grammar
from mtpipe.core.arrays import F64, offsets_of
from mtpipe.core.errors import InputError
from mtpipe.forest.inside import inside_best, inside_sums, useful, within


def trim[A: Automaton](automaton: A) -> A:
    """Without the rules and states that are in no derivation, or only in those of weight zero."""
    graph, rules = automaton.graph()
    kept = useful(graph, automaton.score[rules], automaton.start)
    if not kept.all():
        automaton = automaton.take(np.sort(rules[kept]))
    is_used = np.bincount(np.append(automaton.head, automaton.start), minlength=automaton.states) > 0
    if is_used.all():
        return automaton
    place, names = offsets_of(is_used).astype(np.int32), automaton.state_names
    return replace(
        automaton,
        states=int(place[-1]),
        start=int(place[automaton.start]),
        head=place[automaton.head],
        rhs=automaton.rhs.filled(place[automaton.rhs.slots().values]),
        state_names=[names[state] for state in np.flatnonzero(is_used).tolist()] if names else (),
    )


def prune[A: Automaton](automaton: A, margin: float) -> A:
    """With only the rules of derivations that are within a margin of the best: in ln of probability, or in cost."""
    if not margin >= 0:
        raise InputError(f"A margin is 0 or more, not {margin}.")
    automaton = trim(automaton)
    graph, rules = automaton.graph()
    return trim(automaton.take(np.sort(rules[within(graph, automaton.score[rules], automaton.start, margin)])))


def state_totals(grammar: Grammar) -> F64:
    """For each state, the semiring's sum over its derivations, as a score. It is +inf where that has no bound."""
    graph, rules = grammar.graph()
    if grammar.semiring == "tropical":
        return inside_best(graph, graph.components(), grammar.score[rules]).score
    return inside_sums(graph, graph.components(), grammar.score[rules])


def log_derivations(grammar: Grammar) -> float:
    """Of a trimmed grammar, ln of the number of derivations."""
    graph, _ = grammar.graph()
    components = graph.components()
    if components.cyclic.any():
        return np.inf
    return float(inside_sums(graph, components, np.zeros(grammar.rules))[grammar.start])
