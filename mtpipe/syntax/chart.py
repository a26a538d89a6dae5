"""Binary trees over scored spans: the best one, the chance of each span, and the way to and from real trees.

- A binary tree over n words is its 2n - 1 spans in pre-order, so any subtree is a run of them.
- A span's label names a chain of phrases, outermost first, such as S over VP. NO_PHRASE is the empty chain: a bare
  word, or a span that only binarisation made. Children are grouped from the left: ((a b) c) d.
- A tree scores the sum of its spans' scores, `scores[start, end]`, whatever their labels.
"""

import math
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F32, F64, I32, I64
from mtpipe.core.jit import bare_helper, bare_kernel
from mtpipe.core.ragged import Ragged
from mtpipe.syntax.trees import Nodes

NO_PHRASE = 0


class Spans(NamedTuple):
    start: I32
    end: I32
    label: I32

    @staticmethod
    def blank(count: int) -> Spans:
        return Spans(*np.zeros((3, count), np.int32))


def best_spans(scores: F32, lengths: I64) -> Spans:
    """The best tree of each sentence, one after another, without labels. `scores` is [sentence, start, end]."""
    spans = Spans.blank(int((2 * lengths - 1).sum()))
    _best(scores, lengths, np.empty(scores.shape[1:], np.float32), np.empty(scores.shape[1:], np.int32), spans)
    return spans


@bare_helper
def _branch(spans: Spans, at: int, middle: np.int64) -> None:
    """Writes the two children of span `at`."""
    right = at + 2 * (middle - spans.start[at])
    spans.start[at + 1], spans.end[at + 1] = spans.start[at], middle
    spans.start[right], spans.end[right] = middle, spans.end[at]


@bare_kernel
def _best(scores: F32, lengths: I64, best: F32, split: I32, spans: Spans) -> None:
    root = 0
    for sentence in range(len(lengths)):
        n = lengths[sentence]
        for end in range(1, n + 1):
            best[end - 1, end] = 0
            for start in range(end - 2, -1, -1):
                top, where = np.float32(-np.inf), start + 1
                for middle in range(start + 1, end):
                    score = best[start, middle] + best[middle, end]
                    if score > top:
                        top, where = score, middle
                best[start, end], split[start, end] = top + scores[sentence, start, end], where
        spans.end[root] = n
        for at in range(root, root + 2 * n - 1):
            if spans.end[at] - spans.start[at] > 1:
                _branch(spans, at, np.int64(split[spans.start[at], spans.end[at]]))
        root += 2 * n - 1


def span_chances(scores: F32, lengths: I64) -> tuple[F32, float]:
    """Each span's probability of being in the tree, and the sum of the sentences' log partition functions."""
    chances = np.zeros_like(scores)
    return chances, _inside_outside(scores, lengths, np.empty(scores.shape[1:]), chances)


@bare_kernel
def _inside_outside(scores: F32, lengths: I64, inside: F64, chances: F32) -> float:
    total = 0.0
    for sentence in range(len(lengths)):
        n, score, chance = lengths[sentence], scores[sentence], chances[sentence]
        for end in range(1, n + 1):
            inside[end - 1, end] = score[end - 1, end]
            for start in range(end - 2, -1, -1):
                top, mass = -np.inf, 0.0
                for middle in range(start + 1, end):
                    top = max(top, inside[start, middle] + inside[middle, end])
                for middle in range(start + 1, end):
                    mass += math.exp(inside[start, middle] + inside[middle, end] - top)
                inside[start, end] = score[start, end] + top + math.log(mass)
        total += inside[0, n]
        chance[0, n] = 1
        for end in range(n, 1, -1):
            for start in range(end - 1):
                if chance[start, end] < 1e-7:  # most spans, once training is under way
                    continue
                below = inside[start, end] - score[start, end]
                for middle in range(start + 1, end):
                    share = chance[start, end] * math.exp(inside[start, middle] + inside[middle, end] - below)
                    chance[start, middle] += share
                    chance[middle, end] += share
    return total


def binarised(offsets: I64, phrases: Spans) -> Spans:
    """Each sentence's binary tree, from slot `2 * offsets[sentence]` on. Tokens are counted through all sentences.

    `phrases` are in pre-order, and no two cover the same tokens.
    """
    spans = Spans.blank(2 * offsets[-1])
    by_end = np.lexsort((phrases.start, phrases.end))
    ending = np.searchsorted(phrases.end[by_end], np.arange(offsets[-1] + 2))
    _binarise(offsets, Spans(*(column[by_end] for column in phrases)), ending, spans)
    return spans


@bare_kernel
def _binarise(offsets: I64, phrases: Spans, ending: I64, spans: Spans) -> None:
    for sentence in range(len(offsets) - 1):
        first, last = offsets[sentence], offsets[sentence + 1]
        if first < last:
            spans.start[2 * first], spans.end[2 * first] = first, last
        for at in range(2 * first, 2 * last - 1):
            start, end = spans.start[at], spans.end[at]
            middle = np.int64(end - 1)
            for phrase in range(ending[end], ending[end + 1]):
                if phrases.start[phrase] == start:
                    spans.label[at] = phrases.label[phrase]
                elif phrases.start[phrase] > start:
                    middle = min(middle, phrases.start[phrase])
            if end - start > 1:
                _branch(spans, at, middle)


def unbinarised(offsets: I64, spans: Spans, chains: Ragged, tags: I32, root: int) -> Nodes:
    """The trees of spans laid out as `binarised` gives them. Several binary trees in one sentence share its root."""
    room = len(offsets) + len(tags) + int(chains.lengths()[spans.label].sum())
    nodes = Nodes(np.zeros(len(offsets), np.int64), *np.empty((4, room), np.int32))
    _unbinarise(offsets, spans, chains, tags, root, nodes)
    return Nodes(nodes.offsets, *(column[: nodes.offsets[-1]] for column in nodes[1:]))


@bare_kernel
def _unbinarise(offsets: I64, spans: Spans, chains: Ragged, tags: I32, root: int, nodes: Nodes) -> None:
    count = 0
    for sentence in range(len(offsets) - 1):
        first, last, top = offsets[sentence], offsets[sentence + 1], count
        if first < last:
            nodes.label[top], nodes.start[top], nodes.end[top], nodes.parent[top] = root, 0, last - first, -1
            count += 1
        for at in range(2 * first, 2 * last):
            start, end, label = spans.start[at] - first, spans.end[at] - first, spans.label[at]
            stop = chains.offsets[label + 1]
            for link in range(chains.offsets[label], stop + (end - start == 1)):
                parent = count - 1
                while nodes.end[parent] < end:
                    parent = top + nodes.parent[parent]
                nodes.label[count] = chains.values[link] if link < stop else tags[first + start]
                nodes.start[count], nodes.end[count], nodes.parent[count] = start, end, parent - top
                count += 1
        nodes.offsets[sentence + 1] = count
