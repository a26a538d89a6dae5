"""Minimal and composed rules (Galley et al. 2006), with scope pruning (Hopkins and Langmead 2010).

- A rule is a frontier node and a set of *expanded* frontier nodes below it, each a gap of the rule without it. They are
  added in pre-order, so each set is reached once. What the limits count only grows with the set, which ends the search.
- An unaligned word beside the source span of the root or of a gap may move into that span. A gap stays inside the
  span that the root had before. Every choice of nodes and of moves is one occurrence.
- Only the scope limits a minimal rule in which nothing has moved.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import Record, as_int
from mtpipe.core.jit import bare_helper, bare_inline, bare_kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.ghkm import MOST_GAPS, Ghkm
from mtpipe.grammar.compact import MAX_FRAGMENT, MAX_SOURCE, MAX_TARGET, Compact, header
from mtpipe.grammar.found import BATCH, Found, batches, begin_batch, count_rule, keep_rule
from mtpipe.grammar.ghkm.fragments import LABEL_SHIFT, LAST, LEAF
from mtpipe.grammar.ghkm.frontier import Corpus, Pair, read_pair
from mtpipe.syntax.trees import Nodes
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT, Pairs

# An end of a source span: where it is now, where its links put it, and the step by which it grows.
_EDGE = np.dtype([(name, np.int32) for name in ("at", "home", "step")])
_ROOT_EDGES = 2
# A node that has been expanded, and the rule's sums so far of what frontier.py calls growth.
_EXPANSION = np.dtype([(name, np.int32) for name in ("node", "size", "nodes", "symbols", "gaps")])


class _Limits(NamedTuple):
    """`Ghkm`, for kernels."""

    unary: bool
    compose: bool
    max_scope: int
    max_size: int
    max_depth: int
    max_nodes: int
    max_gaps: int
    max_source_symbols: int
    max_moved: int
    most_gaps: int  # of any rule
    merge: bool  # count recent repeats of a rule; else each is a row


class _Draft(Arenas):
    """The rule being made."""

    expanded = Arena(_EXPANSION)  # its root first
    leaves = Arena(np.int32)  # its tags and gaps, in target order
    gaps = Arena(np.int32)  # in source order
    fragment = Arena(np.int32)
    ending = Arena(np.int32)  # the row's target side, labels and fragment, which no move changes
    edges = Arena(_EDGE)  # the root's start and end, then each gap's


def extract(pairs: Pairs, links: Ragged, nodes: Nodes, settings: Ghkm, merge: bool = True) -> Iterator[Compact]:
    """The rules in batches, by pair and by root in pre-order. The trees are used as they are given."""
    limits = _Limits(
        **{name: getattr(settings, name) for name in _Limits._fields[:-2]}, most_gaps=MOST_GAPS, merge=merge
    )
    corpus, pair, draft = Corpus.of(pairs, links, *nodes), Pair(), _Draft()
    return batches(pairs, lambda row, found: _extract(corpus, row, limits, pair, draft, found), pair, draft)


@bare_inline
def _walk_fragment(pair: Pair, root: int, draft: _Draft) -> None:
    nodes, gaps, index = pair.nodes, draft.gaps, root
    for arena in (draft.leaves, gaps, draft.fragment):
        arena.truncate(0)
    while index < nodes[root].after:
        node = nodes[index]
        is_leaf = node.is_gap | node.is_leaf
        draft.fragment.append(node.label << LABEL_SHIFT | is_leaf * LEAF | (node.is_last | (index == root)) * LAST)
        if is_leaf:
            pair.target[node.word].position = len(draft.leaves)
            draft.leaves.append(index)
        if node.is_gap:
            place = gaps.new(1)
            while place and nodes[gaps[place - 1]].start > node.start:
                gaps[place], place = gaps[place - 1], place - 1
            gaps[place] = index
        index = as_int(node.after) if node.is_gap else index + 1


@bare_inline
def _add_edges(draft: _Draft, node: Record) -> None:
    for home, step in ((node.start, -1), (node.end, 1)):
        edge = draft.edges[draft.edges.new(1)]
        edge.at, edge.home, edge.step = home, home, step


@bare_inline
def _prepare(pair: Pair, root: int, draft: _Draft) -> None:
    """Writes the ending, and puts the edges at home."""
    ending = draft.ending
    ending.truncate(0)
    draft.edges.truncate(0)
    for at in range(len(draft.leaves)):
        ending.append(pair.target[pair.nodes[draft.leaves[at]].word].id)
    ending.append(pair.nodes[root].label)
    _add_edges(draft, pair.nodes[root])
    for k in range(len(draft.gaps)):
        gap = pair.nodes[draft.gaps[k]]
        ending[pair.target[gap.word].position] = ~k
        ending.append(gap.label)
        _add_edges(draft, gap)
    for at in range(len(draft.fragment)):
        ending.append(draft.fragment[at])


@bare_inline
def _words_before(draft: _Draft, gap: int) -> tuple[int, int]:
    """The source words between a gap and the one before it. The root's edges close the first run and the last."""
    start = draft.edges[2 * gap + 1 if gap else 0].at
    return as_int(start), as_int(draft.edges[2 * gap + _ROOT_EDGES if gap < len(draft.gaps) else 1].at)


@bare_inline
def _write_rule(corpus: Corpus, row: int, pair: Pair, draft: _Draft, limits: _Limits, most: int, found: Found) -> None:
    """With the edges where they are, if it has a low enough scope and at most so many source symbols."""
    gaps, values = len(draft.gaps), found.values
    length, scope, most_links = gaps, 0, 0
    for k in range(gaps + 1):
        start, end = _words_before(draft, k)
        length, scope = length + end - start, scope + (start == end)
        most_links += pair.source[end].first_link - pair.source[start].first_link
    if length > most or scope > limits.max_scope or (length == gaps == 1 and not limits.unary):
        return
    first = values.new(1 + length + len(draft.ending) + most_links)
    values[first] = header(length, len(draft.leaves), 1 + gaps, len(draft.fragment))
    for at in range(len(draft.ending)):
        values[first + 1 + length + at] = draft.ending[at]
    position, links = 0, first + 1 + length + len(draft.ending)
    for k in range(gaps + 1):
        start, end = _words_before(draft, k)
        for i in range(start, end):
            values[first + 1 + position] = pair.source[i].id
            for at in range(pair.source[i].first_link, pair.source[i + 1].first_link):
                values[links] = position << LINK_SHIFT | pair.target[corpus.links[at] & LINK_MASK].position
                links += 1
            position += 1
        if k < gaps:
            values[first + 1 + position] = ~k
            position += 1
    if limits.merge:
        count_rule(found, first, links, row)
    else:
        keep_rule(found, links, row)


@bare_inline
def _can_grow(pair: Pair, draft: _Draft, index: int) -> bool:
    """Whether the word beyond an edge is unaligned and free."""
    edges, edge = draft.edges, draft.edges[index]
    if index < _ROOT_EDGES:
        bound = as_int(index * (len(pair.source) - 1))
    elif index == _ROOT_EDGES or index == len(edges) - 1:
        bound = as_int(edges[index & 1].home)
    else:
        bound = as_int(edges[index + edge.step].at)
    word = edge.at + min(edge.step, 0)
    return bool(edge.at != bound and pair.source[word].first_link == pair.source[word + 1].first_link)


@bare_helper
def _write_rules(corpus: Corpus, row: int, pair: Pair, draft: _Draft, limits: _Limits, found: Found) -> None:
    """The rule of the expanded nodes with each choice of moves. The edges turn like the wheels of a counter."""
    root, sums = as_int(draft.expanded[0].node), draft.expanded[len(draft.expanded) - 1]
    _walk_fragment(pair, root, draft)
    if len(draft.gaps) > limits.most_gaps or len(draft.leaves) > MAX_TARGET or len(draft.fragment) > MAX_FRAGMENT:
        return
    _prepare(pair, root, draft)
    may_move = sums.gaps <= limits.max_gaps and _fits(sums, pair.nodes[root], pair.nodes[root], limits)
    moved, index = 0, 0
    while index < len(draft.edges):
        most = as_int(limits.max_source_symbols if moved or len(draft.expanded) > 1 else MAX_SOURCE)
        _write_rule(corpus, row, pair, draft, limits, most, found)
        index = 0
        while index < len(draft.edges):
            edge = draft.edges[index]
            if may_move and moved < limits.max_moved and _can_grow(pair, draft, index):
                edge.at, moved = edge.at + edge.step, moved + 1
                break
            edge.at, moved, index = edge.home, moved - abs(edge.at - edge.home), index + 1


@bare_inline
def _fits(sums: Record, root: Record, newest: Record, limits: _Limits) -> bool:
    """Whether a rule keeps to the limits that no larger one can come back within."""
    small = sums.size <= limits.max_size and sums.nodes <= limits.max_nodes
    return bool(small and sums.symbols <= limits.max_source_symbols and newest.reach - root.level <= limits.max_depth)


@bare_inline
def _expand(pair: Pair, draft: _Draft, index: int) -> Record:
    node, place = pair.nodes[index], draft.expanded.new(1)
    sums = draft.expanded[place]
    if place:
        draft.expanded[place] = draft.expanded[place - 1]
    else:
        sums.size, sums.nodes, sums.symbols, sums.gaps = 0, 1, 1, 1
    sums.size, sums.nodes = sums.size + node.size, sums.nodes + node.nodes
    sums.symbols, sums.gaps = sums.symbols + node.symbols, sums.gaps + node.gaps
    sums.node, node.is_gap = index, False
    return sums


@bare_inline
def _take_back(pair: Pair, draft: _Draft) -> int:
    """Makes the last expanded node a gap again, and returns the node after all that is below it."""
    node = pair.nodes[draft.expanded[len(draft.expanded) - 1].node]
    node.is_gap = True
    draft.expanded.truncate(len(draft.expanded) - 1)
    return as_int(node.after)


@bare_helper
def _compose(corpus: Corpus, row: int, pair: Pair, root: int, draft: _Draft, limits: _Limits, found: Found) -> None:
    """Writes all the rules of one root, the minimal one first."""
    top, index = pair.nodes[root], root
    while index == root or len(draft.expanded):
        if index >= top.after:
            index = _take_back(pair, draft)
        elif not pair.nodes[index].on_frontier:
            index += 1
        else:
            sums = _expand(pair, draft, index)
            fits = limits.compose and _fits(sums, top, pair.nodes[index], limits)
            if index == root or (fits and sums.gaps <= limits.max_gaps):
                _write_rules(corpus, row, pair, draft, limits, found)
            index = index + 1 if fits else _take_back(pair, draft)


@bare_kernel
def _extract(corpus: Corpus, row: int, limits: _Limits, pair: Pair, draft: _Draft, found: Found) -> int:
    """Extracts from this row on until a batch is full, and returns the next row."""
    begin_batch(found)
    while row < len(corpus.source_offsets) - 1 and len(found.count) < BATCH // 2:  # these rows are long
        read_pair(corpus, row, limits.unary, pair)
        for root in range(len(pair.nodes)):
            if pair.nodes[root].on_frontier:
                _compose(corpus, row, pair, root, draft, limits, found)
        row += 1
    return row
