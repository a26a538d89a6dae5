"""EM for grammars and transducers (Graehl, Knight and May 2008).

Each example's derivation forest is built once. Shards are counted apart and added up in order, so the result does not
depend on where they were counted. In the tropical semiring only each example's best derivation is counted.
"""

import logging
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mtpipe.automata.corpus import Examples, Shard, read_shard, shards_of
from mtpipe.automata.normalizing import Estimator, Normalization, groups_of, normalize
from mtpipe.automata.objects import Automaton
from mtpipe.automata.parsing import parse_examples
from mtpipe.automata.table import NONE
from mtpipe.core.arrays import F64, I32, I64, offsets_of
from mtpipe.core.errors import InputError
from mtpipe.forest.graph import Components, Graph
from mtpipe.forest.inside import NO_EDGE, expected_counts, inside_best, inside_sums, shares

ITERATIONS = 10
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained[A: Automaton]:
    automaton: A
    log_likelihoods: list[float]  # of the examples that have a derivation: at the start, and after each iteration
    skipped: int  # the examples that have none


class Forests(NamedTuple):
    """A shard's."""

    graph: Graph
    components: Components
    rules: I32  # those that it uses; NONE is for edges that end no rule
    places: I32  # for each edge, in `rules`
    roots: I64  # for each example, or NONE
    counts: F64
    summed: bool


class Counts(NamedTuple):
    rules: I32
    counts: F64
    log_likelihood: float
    derived: int  # examples
    skipped: int


def build_forests(automaton: Automaton, shard: Shard) -> Forests:
    inputs, outputs, counts = read_shard(shard, automaton)
    parsed = parse_examples(automaton, outputs, inputs)
    edges = parsed.view("edges")
    tails = np.column_stack([edges["waited"], edges["done"]])
    first_tail = offsets_of(tails.ravel() != NONE)[::2].copy()
    graph = Graph(parsed.view("first_edge").copy(), first_tail, tails[tails != NONE])
    is_used = np.bincount(edges["rule"] - NONE, minlength=1) > 0
    rules, places = np.flatnonzero(is_used).astype(np.int32) + NONE, offsets_of(is_used)[edges["rule"] - NONE]
    roots, summed = parsed.view("roots").copy(), automaton.semiring == "probability"
    return Forests(graph, graph.components(), rules, places.astype(np.int32), roots, counts, summed)


def count_rules(forests: Forests, scores: F64) -> Counts:
    """The E step."""
    graph, components, rules, places, roots, times, summed = forests
    own = np.append(scores, 0)[rules][places]
    if summed:
        inside = inside_sums(graph, components, own)
        share = shares(graph, own, inside)
    else:
        (inside, chosen), share = inside_best(graph, components, own), np.full(len(own), -np.inf)
        share[chosen[chosen != NO_EDGE]] = 0
    totals = np.append(inside, -np.inf)[roots]
    if (totals == np.inf).any():
        raise InputError("An example's weight is infinite, through a cycle of rules. Normalize by state.")
    derived = totals > -np.inf
    counts = np.bincount(places, expected_counts(graph, components, share, roots[derived], times[derived]), len(rules))
    likelihood, real = math.fsum(totals[derived] * times[derived]), rules != NONE
    return Counts(rules[real], counts[real], likelihood, int(derived.sum()), int((~derived).sum()))


def run_em[A: Automaton](
    automaton: A, expect: Callable[[F64], Iterable[Counts]], iterations: int, by: Normalization
) -> Trained[A]:
    """`expect` gives each shard's counts, in order."""
    if iterations < 0:
        raise InputError(f"The number of iterations is 0 or more, not {iterations}.")
    scores = normalize(replace(automaton, semiring="probability"), by).score
    estimator, history = Estimator(groups_of(automaton, by), automaton.tie), list[float]()
    for iteration in range(iterations + 1):
        counts, likelihood, derived, skipped = np.zeros(automaton.rules), 0.0, 0, 0
        for part in expect(scores):
            counts[part.rules] += part.counts
            likelihood += part.log_likelihood
            derived += part.derived
            skipped += part.skipped
        if not derived + skipped:
            raise InputError("There are no examples to train on. Check their file.")
        if not derived:
            raise InputError(f"None of the {skipped:,} examples has a derivation. Check their symbols and their order.")
        if skipped and not iteration:
            _log.warning(f"{skipped:,} of {skipped + derived:,} examples have no derivation, and are left out.")
        _log.info(f"Iteration {iteration}: log-likelihood {likelihood:.6f}")
        history.append(likelihood)
        if iteration < iterations:
            better, used = estimator.scores(counts, scores), counts > 1e-200
            # The weights of ties are found only nearly, and must never be worse than those that they replace.
            if not automaton.tie.any() or counts[used] @ better[used] >= counts[used] @ scores[used]:
                scores = better
    return Trained(replace(automaton, score=scores), history, skipped)


def train[A: Automaton](
    automaton: A,
    examples: Examples,
    *,
    iterations: int = ITERATIONS,
    by: Normalization = "joint",
    encoding: str = "utf-8",
) -> Trained[A]:
    """`examples` is a file's name, or else trees or strings for a grammar and pairs for a transducer."""
    forests = [build_forests(automaton, shard) for shard in shards_of(examples, automaton, encoding, hold=True)]
    return run_em(automaton, lambda scores: (count_rules(some, scores) for some in forests), iterations, by)
