"""The source tokens that a translation read: a sentence's own, or those on its path through a lattice."""

from itertools import chain
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I32, I64, offsets_of
from mtpipe.model.translator import Decoded


class Reading(NamedTuple):
    tokens: list[str]
    ids: I32  # in the source vocabulary, or negative
    starts: I64  # the position that each leaves, counted through the line's pieces

    def in_tokens(self, spans: I32) -> I64:
        """From spans between positions."""
        return np.searchsorted(self.starts, spans)


def reading_of(decoded: Decoded, tokens: list[str]) -> Reading:
    """Of the best hypothesis. `tokens` are the line's, which count only if it was decoded as a straight sentence."""
    line, _, found, (rank, *_) = decoded
    firsts = offsets_of(np.array([len(piece.first_word) - 1 for piece in line], np.int64))
    ids = np.concatenate([np.zeros(0, np.int32), *(piece.words["source"] for piece in line)])
    starts = np.concatenate([firsts[:0], *map(np.add, (piece.words["start"] for piece in line), firsts, strict=False)])
    if not (texts := list(chain.from_iterable(piece.texts for piece in line))):
        return Reading(tokens[: len(ids)], ids, starts)
    path = found.paths.row(rank).tolist()
    return Reading([texts[arc] for arc in path], ids[path], starts[path])
