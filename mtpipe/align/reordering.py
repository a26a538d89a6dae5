"""Putting the target words into the source's order, by permuting the children of each node of the target tree.

An HMM expects the next link to be near the last. Between languages of unlike order it is not, until one is reordered.
What to swap is learnt, as in Yamada and Knight (2001), but for two siblings at a time: from how often, under a parent
with that label, siblings with those labels are linked to source words in the opposite order. Children are then sorted
by how many siblings they can expect to follow. A constituent stays in one piece, and a sentence with no tree as it is.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import xxhash

from mtpipe.align.events import MARGIN, Batch
from mtpipe.core.arrays import F32, F64, I32, I64, offsets_of, places_of, rows_of, sum_by_key
from mtpipe.core.jit import kernel
from mtpipe.core.ragged import Ragged
from mtpipe.syntax.trees import Trees
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT

KEEP_PRIOR = 2  # siblings that are taken to have been seen in their own order
_LABEL_BITS = 21  # labels are known by a hash, which is the same in every shard


class Swaps(NamedTuple):
    keys: I64  # the labels of a parent and two children; ascending
    swapped: F64
    seen: F64

    @staticmethod
    def total(parts: Iterable[Swaps]) -> Swaps:
        return Swaps(*sum_by_key(*map(np.concatenate, zip(*parts, strict=True))))

    def chances(self, keys: I64) -> F64:
        place = np.searchsorted(self.keys, keys)
        known = np.append(self.keys, -1)[place] == keys
        return np.where(known, np.append(self.swapped / (self.seen + KEEP_PRIOR), 0)[place], 0)


class Siblings(NamedTuple):
    """Every two children of one node, in some trees."""

    offsets: I64  # where each sentence starts, among the words of all
    start: I64  # each node's first word there
    end: I64
    left: I64  # the earlier node of each two
    right: I64
    keys: I64  # as in Swaps

    @staticmethod
    def of(trees: Trees, offsets: I64) -> Siblings:
        nodes, tree, parent = trees.nodes, rows_of(trees.nodes.offsets), trees.nodes.parents()
        children = np.argsort(parent, kind="stable")[np.count_nonzero(parent < 0) :]
        later = np.searchsorted(parent[children], parent[children], side="right") - np.arange(len(children)) - 1
        first, between = rows_of(offsets_of(later)), places_of(offsets_of(later))
        left, right = children[first], children[first + 1 + between]
        hashes = [xxhash.xxh32_intdigest(label.encode()) % (1 << _LABEL_BITS) for label in trees.labels]
        label = np.array(hashes, np.int64)[nodes.label]
        keys = (label[parent[left]] << _LABEL_BITS | label[left]) << _LABEL_BITS | label[right]
        return Siblings(offsets, offsets[tree] + nodes.start, offsets[tree] + nodes.end, left, right, keys)

    def count_swaps(self, links: Ragged) -> Swaps:
        """Compares the mean source positions of two siblings' links, where both have links."""
        word = self.offsets[rows_of(links.offsets)] + (links.values & LINK_MASK)

        def under_each_node(weights: F64) -> F64:
            before = np.cumsum(np.bincount(word + 1, weights, self.offsets[-1] + 1))
            return np.asarray(before[self.end] - before[self.start])

        count, positions = under_each_node(np.ones(len(word))), under_each_node(1.0 * (links.values >> LINK_SHIFT))
        lead = positions[self.left] * count[self.right] - positions[self.right] * count[self.left]
        return Swaps.total([Swaps(self.keys, (lead > 0).astype(np.float64), (lead != 0).astype(np.float64))])

    def new_places(self, swaps: Swaps) -> I64:
        """Where each word goes, among the words of all sentences."""
        nodes, words, chance = len(self.start), self.offsets[-1], swaps.chances(self.keys)
        follows = np.bincount(self.left, chance, nodes) + np.bincount(self.right, 1 - chance, nodes)
        swapped = follows[self.left] > follows[self.right]
        left, right, width = self.left[swapped], self.right[swapped], self.end - self.start
        move = np.bincount(left, width[right], nodes) - np.bincount(right, width[left], nodes)
        steps = np.bincount(self.start, move, words + 1) - np.bincount(self.end, move, words + 1)
        return np.arange(words) + np.cumsum(steps[:-1]).astype(np.int64)


def reordered(batch: Batch, places: I64) -> Batch:
    """The batch with its target words in their new places. Its events stay as they are."""
    cells, classes = np.empty_like(batch.cells), np.empty_like(batch.target_classes)
    cells[_cell_places(batch, places, MARGIN)], classes[places] = batch.cells, batch.target_classes
    return batch._replace(cells=cells, target_classes=classes)


def in_text_order(posteriors: F32, batch: Batch, places: I64) -> F32:
    """From the posteriors of a reordered batch."""
    return posteriors.take(_cell_places(batch, places, 0), axis=1)


@kernel
def _cell_places(batch: Batch, places: I64, margin: int) -> I32:
    moved, at = np.empty(len(batch.cells), np.int32), 0
    for pair in range(len(batch.source_offsets) - 1):
        start, end = batch.target_offsets[pair], batch.target_offsets[pair + 1]
        for _ in range(batch.source_offsets[pair + 1] - batch.source_offsets[pair] + margin):
            for word in range(start, end + margin):
                moved[at] = at + (places[word] - word if word < end else 0)
                at += 1
    return moved[:at]
