"""A grammar's best derivations, and random ones."""

import random
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple, overload

import numpy as np

from mtpipe.automata.limits import LimitError, bounded
from mtpipe.automata.objects import Grammar, Tree
from mtpipe.automata.reading import String
from mtpipe.automata.shaping import state_totals, trim
from mtpipe.automata.terms import Node, Terms, term_texts
from mtpipe.automata.weights import Semiring, spelled, totals, weight_of
from mtpipe.core.arrays import F64
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.forest.inside import shares
from mtpipe.forest.unrolling import graph_kbest

SAMPLE_RULES = 100_000  # in one random derivation
_TRIES = 20  # in a row, for a derivation that is no larger


class Weighted(NamedTuple):
    item: Tree | String
    score: float  # ln of its probability, or minus its cost: this never underflows
    semiring: Semiring

    @property
    def weight(self) -> float:
        return weight_of(self.score, self.semiring)


class Listing(Sequence[Weighted]):
    """Trees or strings with their weights. It prints as one `tree # weight` a line."""

    def __init__(self, grammar: Grammar, terms: Terms, scores: F64) -> None:
        self._grammar, self.terms, self.scores = grammar, terms, scores

    def __len__(self) -> int:
        return len(self.scores)

    @overload
    def __getitem__(self, index: int) -> Weighted: ...
    @overload
    def __getitem__(self, index: slice) -> Listing: ...
    def __getitem__(self, index: int | slice) -> Weighted | Listing:
        if isinstance(index, slice):
            return Listing(self._grammar, self.terms.take(np.arange(len(self))[index]), self.scores[index])
        nodes = self.terms.row(range(len(self))[index])
        labels = tuple(self._grammar.symbols[label] for label, _ in nodes)
        item = labels if self._grammar.strings else Tree(labels, tuple(arity for _, arity in nodes))
        return Weighted(item, float(self.scores[index]), self._grammar.semiring)

    def __iter__(self) -> Iterator[Weighted]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        weights = (spelled(score, self._grammar.semiring, 7) for score in self.scores.tolist())
        return "\n".join(map("{} # {}".format, term_texts(self.terms, self._grammar.symbols), weights, strict=True))


def best(grammar: Grammar, k: int = 1, *, yields: bool = False) -> Listing:
    """The trees, or their yields, of the k best derivations. After `determinize`, no tree comes twice."""
    if k < 1:
        raise InputError(f"Ask for one derivation or more, not {k}.")
    grammar = trim(grammar.yields() if yields else grammar)
    if not grammar.rules:
        return Listing(grammar, Terms.of([]), np.zeros(0))
    (graph, rules), (offsets, label, arity) = grammar.graph(), grammar.rhs
    # What the search writes is places on right sides, after a mark for the rule. So no two derivations read the same.
    places = np.arange(len(label), dtype=np.int32)
    places[label < 0] = ~grammar.rhs.slot_numbers()
    marks = len(label) + np.arange(grammar.rules)
    written = Ragged(offsets + np.arange(len(offsets)), np.insert(places, offsets[:-1], marks)).take(rules)
    retry = partial(bounded, "Listing derivations")
    found = graph_kbest(graph, grammar.score[rules], written, grammar.start, min(k, 1 << 62), retry)
    _, nodes, _ = real = Terms.strings(found.words).where(found.words.values < len(label))
    return Listing(grammar, Terms(real.offsets, label[nodes], arity[nodes]), found.score)


def sample(grammar: Grammar, n: int = 1, *, yields: bool = False, seed: int | None = None) -> Listing:
    """Random derivations, each as likely as its share of the total weight; a cost c counts as the weight exp(-c).

    Where the total is infinite, each rule is as likely as its share among its state's rules.
    """
    if n < 1:
        raise InputError(f"Ask for one derivation or more, not {n}.")
    grammar = trim(grammar.yields() if yields else grammar)
    if not grammar.rules:
        raise InputError("This grammar derives nothing, so there is nothing to sample.")
    (graph, rules), draw = grammar.graph(), random.Random(seed).random
    inside = state_totals(replace(grammar, semiring="probability"))
    if np.isfinite(inside).all():
        chances = np.exp(shares(graph, grammar.score[rules], inside))
    else:
        chances = np.exp(grammar.score - totals(grammar.score, grammar.head, graph.nodes, "probability")[grammar.head])
        chances = chances[rules]

    @cache
    def choices(state: int) -> list[float]:
        bounds = np.cumsum(chances[graph.first_edge[state] : graph.first_edge[state + 1]])
        return list((bounds[:-1] / bounds[-1]).tolist())

    @cache
    def expansion(state: int, choice: int) -> tuple[list[Node], float]:
        rule = rules[graph.first_edge[state] + choice]
        return grammar.rhs.row(rule)[::-1], float(grammar.score[rule])

    def derive() -> tuple[list[Node], float]:
        for _ in range(_TRIES):
            done, waiting, score = list[Node](), [(~grammar.start, 0)], 0.0
            for _ in range(SAMPLE_RULES):
                state = ~waiting.pop()[0]
                nodes, own = expansion(state, bisect_right(choices(state), draw()))
                waiting += nodes
                score += own
                while waiting and waiting[-1][0] >= 0:
                    done.append(waiting.pop())
                if not waiting:
                    return done, score
        raise LimitError(f"Sampling stopped: {_TRIES} derivations in a row had more than {SAMPLE_RULES:,} rules.")

    trees, scores = zip(*(derive() for _ in range(n)), strict=True)
    return Listing(grammar, Terms.of(trees), np.array(scores))
