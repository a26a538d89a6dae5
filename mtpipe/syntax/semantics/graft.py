"""Grafts marks onto trees (Baker and others 2012).

- The nodes that cover just a mark's tokens are relabelled: NP becomes NP-PER. That is a whole unary chain, so the graft
  shows whichever node names the span. The root is never relabelled, and a node takes one graft only.
- A mark over some adjacent siblings gets a new NP above them.
- A mark that crosses brackets is left out.
"""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I32, I64, to_numpy
from mtpipe.core.jit import bare_helper, bare_inline, bare_kernel
from mtpipe.syntax.semantics.marks import UNMARKED, Marks
from mtpipe.syntax.trees import Nodes, Trees

_INSERTED = "NP"
_GRAFTED = re.compile(r"([^@+/\\][^+/\\]*)-(\w+)")
_NONE = -1


def split_label(label: str) -> tuple[str, str]:
    """A label without its graft, and the graft's kind or "". A combined label is no node's, so it has none."""
    match = _GRAFTED.fullmatch(label)
    return (match[1], match[2]) if match else (label, "")


class _Growth(NamedTuple):
    """The new trees, and what is needed on the way to them."""

    nodes: Nodes  # with the labels that they had
    mark: I32  # grafted onto each new node, or UNMARKED
    moved: I32  # each old node's place in its new tree
    inserted: I32  # the place of each mark's new node, or _NONE


def graft(trees: Trees, offsets: I64, marks: Marks) -> Trees:
    """`offsets` are the sentences' token offsets. A sentence without a tree stays so."""
    labels, old, room = [*trees.labels, _INSERTED], len(trees.nodes.label), len(marks.start)
    label, start, end, parent, mark, moved = np.empty((6, old + room), np.int32)
    grown = _Growth(
        Nodes(np.zeros_like(offsets), label, start, end, parent), mark, moved, np.full(room, _NONE, np.int32)
    )
    _graft(trees.nodes, offsets, marks.at_tokens(offsets[-1]), marks.start, marks.end, len(labels) - 1, grown)

    count, kinds = grown.nodes.offsets[-1], marks.kind.dictionary_encode()
    kind = np.append(to_numpy(kinds.indices, np.int64) + 1, 0)[mark[:count]]
    suffixes = ["", *(f"-{name}" for name in kinds.dictionary.to_pylist())]
    pairs = pa.array(kind * len(labels) + label[:count]).dictionary_encode()
    names = [_named(labels[k % len(labels)], suffixes[k // len(labels)]) for k in pairs.dictionary.to_pylist()]
    distinct = pa.array(names, pa.string()).dictionary_encode()
    label = to_numpy(distinct.indices.take(pairs.indices), np.int32)
    nodes = Nodes(grown.nodes.offsets, label, start[:count], end[:count], parent[:count])
    return Trees(nodes, distinct.dictionary.to_pylist())


def _named(label: str, suffix: str) -> str:
    return label if split_label(label)[1] else label + suffix


@bare_helper
def _siblings_reach(nodes: Nodes, node: int, stop: int, end: int) -> bool:
    """Whether a later sibling ends at `end`. The tree's nodes stop at `stop`."""
    for later in range(node + 1, stop):
        if nodes.parent[later] == nodes.parent[node] and nodes.end[later] >= end:
            return bool(nodes.end[later] == end)
    return False


@bare_inline
def _add(grown: _Growth, at: int, label: int, start: int, end: int, parent: int, mark: int) -> None:
    grown.nodes.label[at], grown.nodes.start[at], grown.nodes.end[at] = label, start, end
    grown.nodes.parent[at], grown.mark[at] = parent, mark


@bare_kernel
def _graft(nodes: Nodes, offsets: I64, mark_at: I32, starts: I64, ends: I64, new_label: int, grown: _Growth) -> None:
    at = 0
    for tree in range(len(offsets) - 1):
        root, stop, new_root = nodes.offsets[tree], nodes.offsets[tree + 1], at
        for node in range(root, stop):
            start, end, above = nodes.start[node], nodes.end[node], root + nodes.parent[node]
            mark, parent, own = mark_at[offsets[tree] + start], _NONE, UNMARKED
            if node > root:
                parent = grown.moved[above]
            if node > root and mark != UNMARKED:
                low, high = starts[mark] - offsets[tree], ends[mark] - offsets[tree]
                parent_is_wider = above == root or nodes.start[above] < low or nodes.end[above] > high
                if start == low and end == high:
                    own = mark
                elif end <= high and parent_is_wider:
                    if start == low and _siblings_reach(nodes, node, stop, high):
                        _add(grown, at, new_label, low, high, parent, mark)
                        grown.inserted[mark] = at - new_root
                        at += 1
                    if grown.inserted[mark] != _NONE:
                        parent = grown.inserted[mark]
            _add(grown, at, nodes.label[node], start, end, parent, own)
            grown.moved[node] = at - new_root
            at += 1
        grown.nodes.offsets[tree + 1] = at
