"""Inside and outside scores of a graph, and pruning by them. Scores are logarithms, so nothing underflows.

- A component without a cycle is visited once. One with a cycle is swept until it settles (Gauss-Seidel).
- A sum that does not settle is +inf. A best score that does not is an error, since no derivation is then the best.
- The outside pass needs only each edge's share: its inside score less its head's. For sums, that is the logarithm of
  its probability given its head, and for best scores it is what taking that edge loses.
"""

import math
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F64, I32, I64, Bools, offsets_of, rows_of
from mtpipe.core.errors import InputError
from mtpipe.core.jit import bare_inline, search_kernel
from mtpipe.core.ragged import Ragged
from mtpipe.forest.graph import Components, Graph

NO_EDGE = -1
_SWEEPS = 1000  # that a sum may take in any component
_SPARE_VISITS = 10_000_000  # of edges, which all components share for more sweeps than that
_SETTLED, _NEARLY_SETTLED = 1e-13, 1e-9  # changes in one sweep
_ROUNDING = 1e-9
_NO_BEST = (
    "Longer derivations have ever better weights, so none is the best. Normalize the weights, or check the semiring."
)


class Inside(NamedTuple):
    score: F64  # each node's; -inf if it has no derivation
    best_edge: I64  # each node's, when scores are not summed


def inside_sums(graph: Graph, components: Components, scores: F64) -> F64:
    """For each node, the logarithm of the summed weights of its derivations."""
    found = _blank(graph)
    _inside(graph, components, scores, True, _SWEEPS, found)
    return found.score


def inside_best(graph: Graph, components: Components, scores: F64) -> Inside:
    """Each node's best derivation. The best edges form no cycle."""
    found, sweeps = _blank(graph), 16
    while not _inside(graph, components, scores, False, sweeps, found):
        if best_edges(graph, found).components().cyclic.any():
            raise InputError(_NO_BEST)
        sweeps *= 2
    if (found.score == np.inf).any():
        raise InputError(_NO_BEST)
    return found


def best_edges(graph: Graph, best: Inside) -> Graph:
    has_one = best.best_edge != NO_EDGE
    return Graph(offsets_of(has_one), *Ragged(graph.first_tail, graph.tails).take(best.best_edge[has_one]))


def shares(graph: Graph, scores: F64, inside: F64) -> F64:
    """-inf for an edge that is in no derivation."""
    with np.errstate(invalid="ignore"):
        share = scores + graph.over_tails(inside) - inside[rows_of(graph.first_edge)]
    return np.where(np.isnan(share), -np.inf, np.minimum(share, 0))


def expected_counts(graph: Graph, components: Components, share: F64, roots: I32 | I64, times: F64) -> F64:
    """How often each edge is used, when so many derivations are drawn from each root."""
    counts = np.zeros(len(share))
    _outside(graph, components, np.exp(share), True, np.bincount(roots, times, graph.nodes).astype(np.float64), counts)
    return counts


def within(graph: Graph, scores: F64, root: int, margin: float) -> Bools:
    """Which edges are in a derivation that is at most `margin` below the best."""
    components = graph.components()
    share = shares(graph, scores, inside_best(graph, components, scores).score)
    pending, through = np.full(graph.nodes, -np.inf), np.full(len(scores), -np.inf)
    pending[root] = 0
    _outside(graph, components, share, False, pending, through)
    return through >= -min(margin + _ROUNDING, np.finfo(np.float64).max)


def useful(graph: Graph, scores: F64, root: int) -> Bools:
    """Which edges are in a derivation that has no score of -inf."""
    return within(graph, np.where(scores > -np.inf, 0, scores), root, 0)


def _blank(graph: Graph) -> Inside:
    return Inside(np.full(graph.nodes, -np.inf), np.full(graph.nodes, NO_EDGE, np.int64))


@bare_inline
def _update(graph: Graph, scores: F64, summed: bool, node: int, found: Inside) -> float:
    """Works a node's score out from those of its tails, and returns by how much it rose."""
    top, total, best, before = -np.inf, 0.0, NO_EDGE, found.score[node]
    for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
        score = scores[edge]
        for at in range(graph.first_tail[edge], graph.first_tail[edge + 1]):
            score += found.score[graph.tails[at]]
        if score > top:
            total = total * math.exp(top - score) + 1 if summed and best != NO_EDGE else 1.0
            top, best = score, edge
        elif summed and -np.inf < score < np.inf:
            total += math.exp(score - top)
    top += math.log(total) if total > 1 else 0.0
    # Rounding must not let a cycle that changes nothing pass for an improvement.
    if top <= before or (not summed and top - before < _SETTLED * (10 + abs(top))):
        return 0.0
    found.score[node], found.best_edge[node] = top, best
    return float(top - before)


@bare_inline
def _sweep(graph: Graph, nodes: I32, scores: F64, summed: bool, found: Inside) -> tuple[float, int]:
    """The largest rise of a score, and the number of edges visited."""
    change, visits = 0.0, 0
    for node in nodes:
        change = max(change, _update(graph, scores, summed, node, found))
        visits += graph.first_edge[node + 1] - graph.first_edge[node]
    return change, visits


@search_kernel
def _inside(graph: Graph, components: Components, scores: F64, summed: bool, sweeps: int, found: Inside) -> bool:
    """Says whether all best scores settled."""
    spare = _SPARE_VISITS * summed
    for component in range(len(components.cyclic)):
        nodes = components.nodes[components.first[component] : components.first[component + 1]]
        change, done = np.inf, 0
        while change > _SETTLED and (done < sweeps or spare > 0):
            change, visits = _sweep(graph, nodes, scores, summed, found)
            change = change if components.cyclic[component] else 0.0
            done += change < np.inf  # it is infinite while nodes get their first derivations, which comes to an end
            spare -= visits * (done > sweeps)
        if change > _SETTLED and not summed:
            return False
        if change > _NEARLY_SETTLED:
            for node in nodes:
                found.score[node] = np.inf if found.score[node] > -np.inf else -np.inf
    return True


@bare_inline
def _pass_on(graph: Graph, share: F64, summed: bool, node: int, pending: F64, through: F64) -> bool:
    """Passes what is pending at a node on to its edges and their tails. Says whether that was enough to matter."""
    nothing, matters = 0.0 if summed else -np.inf, False
    amount, pending[node] = pending[node], nothing
    if amount == nothing:
        return False
    for edge in range(graph.first_edge[node], graph.first_edge[node + 1]):
        before, passed = through[edge], amount * share[edge] if summed else amount + share[edge]
        through[edge] = before + passed if summed else max(before, passed)
        if through[edge] > before:
            matters |= not summed or passed > _SETTLED * before
            for place in range(graph.first_tail[edge], graph.first_tail[edge + 1]):
                tail = graph.tails[place]
                pending[tail] = pending[tail] + passed if summed else max(pending[tail], passed)
    return matters


@search_kernel
def _outside(graph: Graph, components: Components, share: F64, summed: bool, pending: F64, through: F64) -> None:
    """From the top down, finds what goes `through` each edge: its count if `summed`, or else its best score."""
    for component in range(len(components.cyclic) - 1, -1, -1):
        again = True
        while again:
            again = False
            for at in range(components.first[component + 1] - 1, components.first[component] - 1, -1):
                again |= _pass_on(graph, share, summed, components.nodes[at], pending, through)
            again &= components.cyclic[component]
