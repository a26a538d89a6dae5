"""Where the nodes of many trees stand, as arrays."""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I64, Bools, offsets_of, rows_of
from mtpipe.syntax.trees import Nodes


class Layout(NamedTuple):
    """Tokens are counted through all the trees; a missing tree has none."""

    offsets: I64  # each tree's first token
    tree: I64  # of each node
    start: I64
    end: I64
    is_tag: Bools
    is_phrase: Bools  # neither a tag nor the root


def layout(nodes: Nodes) -> Layout:
    tree = rows_of(nodes.offsets)
    below_root = nodes.parent >= 0
    is_tag = np.ones(len(tree), np.bool_)
    is_tag[nodes.parents()[below_root]] = False
    offsets = offsets_of(np.bincount(tree[is_tag], minlength=len(nodes.offsets) - 1))
    return Layout(offsets, tree, offsets[tree] + nodes.start, offsets[tree] + nodes.end, is_tag, below_root & ~is_tag)
