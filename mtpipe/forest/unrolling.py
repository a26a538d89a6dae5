"""The k best derivations of a graph, which may have cycles, by the k-best search of the decoders."""

from collections.abc import Callable

import numpy as np

from mtpipe.core.arrays import F64, rows_of
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.forest.forest import Forest
from mtpipe.forest.graph import Graph
from mtpipe.forest.inside import NO_EDGE, best_edges, inside_best, shares
from mtpipe.forest.kbest import Derivations, kbest

_TINY, _HUGE = 1e-30, 1e30  # float32 holds both


def graph_kbest(
    graph: Graph, scores: F64, yields: Ragged, root: int, k: int, retry: Callable[..., None]
) -> Derivations:
    """Every edge is useful. `yields` are as a forest's symbols, and no two derivations have the same yield.

    The search is given what each edge loses against its node's best, which a float32 holds well however long the
    derivations are. Their scores are then added up again exactly.
    """
    best = inside_best(graph, graph.components(), scores)
    if (best.best_edge == NO_EDGE).any():
        raise InputError("The best derivation is so large that even the logarithm of its weight is out of range.")
    losses = np.clip(shares(graph, scores, best.score), -_HUGE, -_TINY)
    losses[best.best_edge] = 0
    place = np.argsort(best_edges(graph, best).components().nodes).astype(np.int32)
    tails = Ragged(graph.first_tail, place[graph.tails])
    ordered, edges = Graph.of(graph.nodes, place[rows_of(graph.first_edge)], tails)
    first_symbol, symbols = yields.take(edges)
    forest = Forest(**ordered._asdict(), first_symbol=first_symbol, symbols=symbols, score=losses[edges])
    found = kbest(forest, k, int(place[root]), retry)
    used = Ragged(found.edges.offsets, edges[found.edges.values].astype(np.int32))
    exact = np.add.reduceat(scores[used.values], used.offsets[:-1])
    order = np.argsort(-exact, kind="stable")
    return Derivations(exact[order], found.words.take(order), used.take(order))
