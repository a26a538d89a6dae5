"""Weights that sum to one in each group of rules: as an operation, and as the M step of training.

With ties, the best weights have no closed form. Each group has a Lagrange multiplier; a free rule's weight is
its count over its group's, and a tie's is its rules' counts over the sum of their groups'. Scaling each multiplier by
its group's total weight, again and again, converges on them. The first round gives Tiburon's estimate, which is exact
only where the groups that share a tie are alike.
"""

from dataclasses import replace
from functools import partial
from typing import Literal

import numpy as np

from mtpipe.automata.objects import Automaton, Transducer
from mtpipe.automata.weights import totals
from mtpipe.core.arrays import F64, I32, I64
from mtpipe.core.errors import InputError
from mtpipe.core.hashing import group
from mtpipe.core.ragged import Ragged

Normalization = Literal["joint", "conditional", "state"]
_ROUNDS, _SETTLED = 1000, 1e-12


def groups_of(automaton: Automaton, by: Normalization) -> I32:
    """Rules are together if they have one state and: one label at the root (joint), one left side (conditional)."""
    if by not in ("joint", "conditional", "state"):
        raise InputError(f"There is no normalization {by!r}. Choose joint, conditional or state.")
    if by == "state" or not isinstance(automaton, Transducer):
        return automaton.head
    lhs, pairs = automaton.lhs, np.arange(0, 2 * automaton.rules + 1, 2)
    if by == "joint":
        return group(Ragged(pairs, np.column_stack([automaton.head, lhs.roots().clip(-1)]).ravel())).of_row
    sides = group(Ragged(2 * lhs.offsets, np.column_stack([lhs.label, lhs.arity]).ravel())).of_row
    return group(Ragged(pairs, np.column_stack([automaton.head, sides]).ravel())).of_row


def normalize[A: Automaton](automaton: A, by: Normalization = "joint") -> A:
    """Each group's probabilities sum to 1, or its least cost is 0. Tied probabilities come out equal."""
    groups, scores = groups_of(automaton, by), automaton.score
    sums = totals(scores, groups, max(automaton.states, automaton.rules), automaton.semiring)
    scores = scores - np.where(sums > -np.inf, sums, 0)[groups]
    if automaton.tie.any() and automaton.semiring == "probability":
        scores = Estimator(groups, automaton.tie).scores(np.exp(scores), scores)
    return replace(automaton, score=scores)


def _sums(groups: I32 | I64, values: F64, size: int = 0) -> F64:
    return np.bincount(groups, values, size).astype(np.float64, copy=False)


def _ratio(above: F64, below: F64) -> F64:
    return np.divide(above, below, out=np.zeros(len(above)), where=below > 0)


class Estimator:
    def __init__(self, groups: I32, ties: I32) -> None:
        self._groups, self._is_tied, self._size = groups, ties > 0, int(groups.max(initial=0)) + 1
        self._ties = np.unique(ties[self._is_tied], return_inverse=True)[1]
        self._shared, self._places = np.unique(groups[self._is_tied], return_inverse=True)

    def _tied_weights(self, counts: F64, free_counts: F64) -> F64:
        """For each tied rule. No group's total is more than 1, with the best weights for its free rules."""
        ties, places = self._ties, self._places
        tie_counts, multipliers = _sums(ties, counts), free_counts + _sums(places, counts)
        multipliers[multipliers == 0] = _SETTLED * counts.sum()  # a group that no example uses still has to sum to 1
        for _ in range(_ROUNDS):
            weights = _ratio(tie_counts, _sums(ties, multipliers[places]))[ties]
            sums = _sums(places, weights) + _ratio(free_counts, multipliers)
            if sums.max() < 1 + _SETTLED:
                break
            multipliers *= sums
        excess = np.ones(len(tie_counts))
        np.maximum.at(excess, ties, sums[places])
        return weights / excess[ties]

    def scores(self, counts: F64, before: F64) -> F64:
        """Those that make the counts likeliest. A group's free rules keep their proportions if none has a count."""
        free, room, weights = np.where(self._is_tied, 0, counts), np.ones(self._size), np.zeros(len(counts))
        by_group = partial(_sums, self._groups, size=self._size)
        free_counts = by_group(free)
        if len(self._ties):
            weights[self._is_tied] = self._tied_weights(counts[self._is_tied], free_counts[self._shared])
            room = np.maximum(1 - by_group(weights), 0)
        free = np.where(self._is_tied | (free_counts > 0)[self._groups], free, np.exp(before))
        weights += free * _ratio(room, by_group(free))[self._groups]
        with np.errstate(divide="ignore"):
            return np.log(weights)
