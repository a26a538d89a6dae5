"""Binarising trees (Wang, Knight and Marcu 2007), so that part of a wide constituent can be translated alone.

One child of each node is the seed. Its siblings join it one at a time, nearest first, those on its right before those
on its left. Each step but the last makes a *virtual* node, such as @VP inside a VP.
"""

import numpy as np

from mtpipe.core.arrays import I32, I64, offsets_of, rows_of
from mtpipe.core.jit import kernel
from mtpipe.core.settings.ghkm import Binarization
from mtpipe.syntax.heads import head_children
from mtpipe.syntax.trees import Nodes, Trees

VIRTUAL = "@"


def binarize(trees: Trees, how: Binarization) -> Trees:
    """The seed is the head child; or the first, which branches to the `left`; or the last."""
    if how == "none":
        return trees
    offsets, label, start, end, _ = trees.nodes
    child = np.flatnonzero(trees.nodes.parent >= 0)
    parent = trees.nodes.parents()[child]
    if how == "head":
        seed = head_children(trees)[parent]
    else:
        edge, seeds = start if how == "left" else end, np.zeros(len(label), np.int64)
        outermost = edge[child] == edge[parent]
        seeds[parent[outermost]] = child[outermost]
        seed = seeds[parent]
    low, high = np.minimum(start[child], start[seed]), np.where(child < seed, end[parent], end[child])
    made = (child != seed) & (high - low < (end - start)[parent])
    virtual = [VIRTUAL + name.removeprefix(VIRTUAL).partition("-")[0] for name in trees.labels]
    numbers = {name: number for number, name in enumerate(dict.fromkeys(trees.labels + virtual))}
    virtual_label = np.array([numbers[name] for name in virtual], np.int32)

    tree = rows_of(offsets)
    added = tree[parent[made]], virtual_label[label[parent[made]]], low[made], high[made]
    tree, *columns = np.hstack([np.stack([tree, label, start, end]), np.stack(added)])
    order = np.argsort((tree << 16 | columns[1]) << 16 | 0xFFFF - columns[2], kind="stable")
    offsets = offsets_of(np.bincount(tree, minlength=len(offsets) - 1))
    label, start, end = (column[order].astype(np.int32) for column in columns)
    return Trees(Nodes(offsets, label, start, end, _parents_by_span(offsets, start, end)), list(numbers))


@kernel
def _parents_by_span(offsets: I64, start: I32, end: I32) -> I32:
    parent = np.empty(len(start), np.int32)
    for tree in range(len(offsets) - 1):
        root = offsets[tree]
        for node in range(root, offsets[tree + 1]):
            above = node - root - 1
            while above >= 0 and end[root + above] <= start[node]:
                above = parent[root + above]
            parent[node] = above
    return parent
