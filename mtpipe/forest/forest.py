"""The forest: a weighted hypergraph in flat arrays.

Nodes are in topological order, so an edge's tails come before its head, and the last node is the root. Every node has
an edge. A derivation's score is the sum of its edges' scores, and higher is better.
"""

import numpy as np

from mtpipe.core.arenas import Arena, Arenas


class Forest(Arenas):
    first_edge = Arena(np.int64)  # the edges into node n are first_edge[n] to first_edge[n + 1]
    first_tail = Arena(np.int64)  # likewise for each edge
    tails = Arena(np.int32)
    first_symbol = Arena(np.int64)
    symbols = Arena(np.int32)  # an edge's yield: words, and ~k for the yield of its k-th tail
    score = Arena(np.float32)  # each edge's own
