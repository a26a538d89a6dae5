"""A forest that may have cycles, and its strongly connected components (Tarjan 1972, with no recursion).

Unlike those of a `Forest`, its nodes are in any order and may have no edge, and its scores are kept apart.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I32, I64, Bools, offsets_of, rows_of
from mtpipe.core.jit import search_kernel
from mtpipe.core.ragged import Ragged

_UNSEEN = -1


class Components(NamedTuple):
    """Bottom-up: an edge's tails are in its head's component or in an earlier one."""

    first: I64  # component c is nodes[first[c]:first[c + 1]]
    nodes: I32
    cyclic: Bools  # for each component


class _Search(NamedTuple):
    """A value for each node, but for the two stacks."""

    number: I64  # its place in `open`, and past them all once its component is done
    lowest: I64  # the lowest such number that it reaches
    next_tail: I64
    path: I64  # the nodes that are being visited
    open: I64  # the nodes that have no component yet


class Graph(NamedTuple):
    first_edge: I64  # the edges into node n are first_edge[n] to first_edge[n + 1]
    first_tail: I64  # likewise for each edge
    tails: I32

    @staticmethod
    def of(nodes: int, heads: I32 | I64, tails: Ragged) -> tuple[Graph, I64]:
        """From edges in any order. Also gives each edge's place in that order."""
        order = np.argsort(heads, kind="stable")
        return Graph(offsets_of(np.bincount(heads, minlength=nodes)), *tails.take(order)), order

    @property
    def nodes(self) -> int:
        return len(self.first_edge) - 1

    def components(self) -> Components:
        size = self.nodes
        found = Components(np.zeros(size + 1, np.int64), np.empty(size, np.int32), np.zeros(size, np.bool_))
        count = _components(self, _Search(*np.full((5, size), _UNSEEN, np.int64)), found)
        return Components(found.first[: count + 1], found.nodes, found.cyclic[:count])

    def over_tails(self, values: np.ndarray) -> np.ndarray:
        """For each edge, the sum of its tails' values."""
        return np.bincount(rows_of(self.first_tail), values[self.tails], len(self.first_tail) - 1)


@search_kernel
def _components(graph: Graph, search: _Search, found: Components) -> int:
    size, count, opened = len(search.number), 0, 0
    for start in range(size):
        search.path[0], depth = start, int(search.number[start] == _UNSEEN)
        while depth:
            node = search.path[depth - 1]
            first, end = graph.first_tail[graph.first_edge[node]], graph.first_tail[graph.first_edge[node + 1]]
            if search.number[node] == _UNSEEN:
                search.number[node], search.lowest[node], search.next_tail[node] = opened, size, first
                search.open[opened] = node
                opened += 1
            if search.next_tail[node] < end:
                tail = graph.tails[search.next_tail[node]]
                if search.number[tail] == _UNSEEN:
                    search.path[depth] = tail
                    depth += 1
                    continue
                if search.number[tail] < size:
                    search.lowest[node] = min(search.lowest[node], search.number[tail], search.lowest[tail])
                search.next_tail[node] += 1
                continue
            depth -= 1
            if search.lowest[node] >= search.number[node]:
                found.cyclic[count] = search.lowest[node] == search.number[node]
                at = found.first[count]
                while search.number[node] < size:
                    opened -= 1
                    found.nodes[at], search.number[search.open[opened]] = search.open[opened], size
                    at += 1
                count += 1
                found.first[count] = at
    return count
