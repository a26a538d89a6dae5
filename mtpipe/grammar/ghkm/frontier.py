"""Which nodes of a target tree can be translated apart from the rest (Galley, Hopkins, Knight and Marcu 2004).

- A node's source span runs from its first linked word to its last. The root's is the whole sentence.
- A node is on the *frontier* if it has a link, and no word of its source span is linked outside it.
- Without unary rules, a node that has its parent's source span is not (Chung, Fang and Gildea 2011).
- A frontier node's *minimal rule* is the tree from it down to the nearest frontier nodes, which are its gaps. So an
  unaligned source word belongs to the lowest frontier node that has linked words on both sides of it: it attaches high.
"""

import numpy as np

from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.jit import bare_helper, bare_inline
from mtpipe.grammar.bitext import Bitext
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT

_PLACE = (
    "label",
    "word",  # its first target word
    "after",  # the first node that is not below it
    "parent",
    "level",  # how many nodes are above it
    "is_leaf",  # it is a tag
    "is_last",  # of its parent's children
    "start",  # its source span
    "end",
    "links",
    "on_frontier",
    "owner",  # the nearest frontier node above it
    "is_gap",  # of the rule being made, if it is in it: a frontier node that has not been expanded
)
# What a frontier node's minimal rule adds to a rule, when it takes the place of the gap for that node.
_GROWTH = (
    "size",  # nodes that are neither tags nor gaps
    "nodes",
    "symbols",  # gaps and linked source words
    "gaps",
    "reach",  # one more than the level of its deepest node that is neither a tag nor a gap
)
NODE = np.dtype([(name, np.int32) for name in _PLACE + _GROWTH])
_SOURCE_WORD = np.dtype(
    [
        ("id", np.int32),
        ("first_link", np.int32),
        ("linked_before", np.int32),  # how many earlier words have links
    ]
)
_TARGET_WORD = np.dtype(
    [
        ("id", np.int32),
        ("tag", np.int32),  # its node
        ("position", np.int32),  # in the rule being made
    ]
)
_UNLINKED = 1 << 30  # as `start`, with 0 as `end`


class Corpus(Bitext):
    node_offsets = Arena(np.int64)  # these are as in `Nodes`
    label = Arena(np.int32)
    start = Arena(np.int32)
    end = Arena(np.int32)
    parent = Arena(np.int32)


class Pair(Arenas):
    source = Arena(_SOURCE_WORD)  # one more entry closes the ranges
    target = Arena(_TARGET_WORD)
    nodes = Arena(NODE)  # in pre-order


@bare_inline
def _read_tree(corpus: Corpus, row: int, pair: Pair) -> None:
    first, nodes = corpus.node_offsets[row], pair.nodes
    nodes.truncate(corpus.node_offsets[row + 1] - first)
    pair.target.truncate(corpus.target_offsets[row + 1] - corpus.target_offsets[row])
    for index in range(len(nodes)):
        node, parent = nodes[index], corpus.parent[first + index]
        node.label, node.word, node.parent = corpus.label[first + index], corpus.start[first + index], parent
        node.after, node.start, node.end, node.links = index + 1, _UNLINKED, 0, 0
        node.is_leaf, node.is_last, node.level = True, True, 0
        if parent >= 0:
            nodes[parent].is_leaf, node.level = False, nodes[parent].level + 1
            node.is_last = corpus.end[first + index] == corpus.end[first + parent]
        word = pair.target[node.word]
        word.id, word.tag = corpus.target[corpus.target_offsets[row] + node.word], index  # the lowest comes last


@bare_inline
def _find_spans(corpus: Corpus, row: int, pair: Pair) -> None:
    first, at, linked = corpus.source_offsets[row], corpus.link_offsets[row], 0
    words = corpus.source_offsets[row + 1] - first
    pair.source.truncate(words + 1)
    for i in range(words + 1):
        word = pair.source[i]
        word.id, word.first_link, word.linked_before = corpus.source[first + i] if i < words else 0, at, linked
        while at < corpus.link_offsets[row + 1] and corpus.links[at] >> LINK_SHIFT == i:
            tag = pair.nodes[pair.target[corpus.links[at] & LINK_MASK].tag]
            tag.start, tag.end, tag.links = min(tag.start, i), i + 1, tag.links + 1
            at += 1
        linked += at > word.first_link
    for index in range(len(pair.nodes) - 1, 0, -1):
        node = pair.nodes[index]
        parent = pair.nodes[node.parent]
        parent.start, parent.end = min(parent.start, node.start), max(parent.end, node.end)
        parent.links, parent.after = parent.links + node.links, max(parent.after, node.after)
    pair.nodes[0].start, pair.nodes[0].end = 0, words


@bare_inline
def _measure_minimal_rules(pair: Pair, unary: bool) -> None:
    for index in range(len(pair.nodes)):
        node = pair.nodes[index]
        parent = pair.nodes[max(0, node.parent)]
        first, last = pair.source[min(node.start, node.end)], pair.source[node.end]
        repeats = index > 0 and node.start == parent.start and node.end == parent.end
        node.on_frontier = 0 < node.links == last.first_link - first.first_link and (unary or not repeats)
        node.is_gap, node.owner = node.on_frontier, node.parent if parent.on_frontier else parent.owner
        if index == 0:
            node.owner = 0
        node.size = node.nodes = node.reach = 0
        node.symbols, node.gaps = last.linked_before - first.linked_before - 1, -1
        owner = pair.nodes[node.owner]
        if index > 0:
            owner.nodes += 1
            if node.on_frontier:
                owner.symbols, owner.gaps = owner.symbols - node.symbols, owner.gaps + 1
        if not node.is_leaf:
            rule = node if node.on_frontier else owner
            rule.size, rule.reach = rule.size + 1, max(rule.reach, node.level + 1)


@bare_helper
def read_pair(corpus: Corpus, row: int, unary: bool, pair: Pair) -> None:
    """Leaves every frontier node a gap. A pair without a tree has no nodes."""
    _read_tree(corpus, row, pair)
    if len(pair.nodes):
        _find_spans(corpus, row, pair)
        _measure_minimal_rules(pair, unary)
