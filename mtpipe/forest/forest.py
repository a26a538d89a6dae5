"""The forest: a weighted hypergraph in flat arrays.

Nodes are in topological order, so an edge's tails come before its head, and the last node is the root. Every node has
an edge. A derivation's score is the sum of its edges' scores, and higher is better.
"""

from typing import NamedTuple

from mtpipe.core.arrays import F32, I64
from mtpipe.core.ragged import Ragged


class Forest(NamedTuple):
    first_edge: I64  # the edges into node n are first_edge[n] to first_edge[n + 1]
    tails: Ragged  # each edge's tail nodes
    symbols: Ragged  # each edge's yield: words, and ~k for the yield of its k-th tail
    score: F32  # each edge's own score
