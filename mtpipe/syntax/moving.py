"""Trees for speech mode, in which each sentence's closing mark has gone to its front."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import offsets_of, rows_of
from mtpipe.syntax.layout import layout
from mtpipe.syntax.trees import Nodes, Trees
from mtpipe.text.speech import Move


def parse_unmoved(parse: Callable[[pa.ListArray], Trees], lines: pa.ListArray) -> Trees:
    """Trees over lines whose marks are at the front. The parser sees them as they were written."""
    written = Move.back(lines).tokens(lines)
    return moved_trees(parse(written), Move.forward(written))


def moved_trees(trees: Trees, move: Move) -> Trees:
    """A mark joins the lowest node above its sentence's first word that reaches the mark or an earlier word.

    So no brackets cross, and each phrase keeps its other words. One that held only the mark goes.
    """
    nodes, tree = trees.nodes, rows_of(trees.nodes.offsets)
    first = move.offsets[tree]
    start, end = first + nodes.start, first + nodes.end
    parent = nodes.parents()
    tags = np.flatnonzero(layout(nodes).is_tag)
    tag_at = np.full(move.offsets[-1], -1)
    tag_at[start[tags]] = tags

    real = (tag_at[move.origin] >= 0) & (move.goal < move.origin)
    origin, goal = move.origin[real], move.goal[real]
    host = tag_at[goal]
    while (inside := (start[host] >= goal) & (end[host] <= origin)).any():
        host = np.where(inside, parent[host], host)
    parent[tag_at[origin]] = host

    above, place = tags, move.places()[start[tags]]
    start, end = np.full(len(tree), move.offsets[-1]), np.zeros(len(tree), np.int64)
    while len(above):
        np.minimum.at(start, above, place)
        np.maximum.at(end, above, place + 1)
        above, place = parent[above][parent[above] >= 0], place[parent[above] >= 0]

    order = np.lexsort((-end, start))  # stable, so of two nodes over the same words the upper one stays first
    order = order[(start < end)[order]]
    offsets = offsets_of(np.bincount(tree[order], minlength=len(nodes.offsets) - 1))
    number = np.full(len(tree) + 1, -1)  # in its new tree; the last is for the roots' parent
    number[order] = np.arange(len(order)) - offsets[tree[order]]
    columns = nodes.label, start - first, end - first, number[parent]
    return Trees(Nodes(offsets, *(column[order].astype(np.int32) for column in columns)), trees.labels)
