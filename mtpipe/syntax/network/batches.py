"""Sentences of about one length, side by side."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import I64, Bools, offsets_of, to_numpy
from mtpipe.text.tokens import lengths_of

MAX_WORDS = 120  # a longer sentence is cut into pieces, which keeps time linear and memory bounded
_BREAKS = ("^[,،，]$", "^[;:؛；]$", "^[.!?؟۔।。！？]$")  # where to cut, from worse to better


class Batch(NamedTuple):
    """A layer's rows are the cells of the [position, sentence] grid, in that order."""

    first: I64  # each sentence's first token
    lengths: I64

    @property
    def width(self) -> int:
        return len(self.lengths)

    def real(self) -> Bools:
        """[position, sentence]: false for padding."""
        return np.arange(self.lengths.max())[:, None] < self.lengths

    def tokens(self) -> I64:
        """Each row's token. Padding repeats the sentence's last."""
        return (self.first + np.minimum(np.arange(self.lengths.max())[:, None], self.lengths - 1)).ravel()

    def mirror(self) -> I64:
        """The order of rows that reverses each sentence and leaves its padding at the end. It is its own inverse."""
        position = np.arange(self.lengths.max())[:, None]
        mirrored = np.where(position < self.lengths, self.lengths - 1 - position, position)
        return (mirrored * self.width + np.arange(self.width)).ravel()


def by_length(lengths: I64, rows: int) -> list[I64]:
    """Groups of sentences, each of about `rows` words with its padding."""
    order = np.argsort(-lengths, kind="stable")
    groups, at = [], 0
    while at < len(order):
        groups.append(order[at : at + max(rows // lengths[order[at]], 1)])
        at += len(groups[-1])
    return groups


def token_offsets(sentences: pa.ListArray) -> I64:
    return offsets_of(lengths_of(sentences))


def pieces(sentences: pa.ListArray) -> tuple[I64, I64]:
    """The first token and the length of every sentence that has words, or of its pieces if it is too long."""
    offsets, cuts = token_offsets(sentences), []
    for long in np.flatnonzero(np.diff(offsets) > MAX_WORDS):
        words, at = sentences[long].values, 0
        merit = np.dot([1, 2, 3], [to_numpy(pc.match_substring_regex(words, mark), np.int64) for mark in _BREAKS])
        while len(words) - at > MAX_WORDS:
            window = merit[at + MAX_WORDS // 8 : at + MAX_WORDS]
            at += MAX_WORDS - int(window[::-1].argmax())
            cuts.append(offsets[long] + at)
    bounds = np.union1d(offsets, np.array(cuts, np.int64))
    return bounds[:-1], np.diff(bounds)
