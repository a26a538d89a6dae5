"""Speech mode: a source with no punctuation, and a target whose sentences open with their closing marks.

A line that ends in a mark has each mark moved to the front of its sentence, so it then starts with one. Any other line
stays as it is, because nothing would show where its last, open sentence begins. So the first token of a line says
whether there is anything to move back.
"""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import I64, Bools, offsets_of, rows_of, to_numpy
from mtpipe.core.ragged import Ragged
from mtpipe.text.case import are_stops
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT
from mtpipe.text.tokens import are_punctuation, as_lists, filter_tokens, lengths_of


class Move(NamedTuple):
    """Stretches of tokens, each with a mark that goes from one end to the other. Places count through all the lines."""

    offsets: I64  # of the lines
    origin: I64  # where each mark is
    goal: I64  # where it goes

    @staticmethod
    def forward(lines: pa.Array) -> Move:
        """Of the closing marks to the front."""
        offsets = offsets_of(lengths_of(lines))
        return Move(offsets, *_closed(are_stops(lines.flatten()), offsets))

    @staticmethod
    def back(lines: pa.Array) -> Move:
        """Of the marks at the front to the end: the same, from right to left."""
        offsets = offsets_of(lengths_of(lines))
        last = offsets[-1] - 1
        origin, goal = _closed(are_stops(lines.flatten())[::-1], offsets[-1] - offsets[::-1])
        return Move(offsets, last - origin[::-1], last - goal[::-1])

    def places(self) -> I64:
        """Where each token goes."""
        steps = np.zeros(self.offsets[-1] + 1, np.int64)
        np.add.at(steps, self.goal + (self.goal > self.origin), 1)
        np.add.at(steps, self.origin + (self.goal > self.origin), -1)
        places = np.arange(self.offsets[-1]) + np.cumsum(steps)[:-1]
        places[self.origin] = self.goal
        return places

    def tokens(self, lists: pa.Array) -> pa.ListArray:
        """The lines in their new order; or their tags, of which a line may have none."""
        lengths, places = lengths_of(lists), self.places()
        order = np.argsort(places[np.repeat(lengths > 0, np.diff(self.offsets))])
        return as_lists(offsets_of(lengths), lists.flatten().take(order))


def _closed(is_mark: Bools, offsets: I64) -> tuple[I64, I64]:
    """The marks of the lines that end in one, and where each one's sentence starts."""
    marks = np.flatnonzero(is_mark)
    line = rows_of(offsets)[marks]
    starts = np.maximum(np.append(0, marks[:-1] + 1)[: len(marks)], offsets[line])
    closed = is_mark[offsets[line + 1] - 1]
    return marks[closed], starts[closed]


def marks_first(lines: pa.Array) -> pa.ListArray:
    return Move.forward(lines).tokens(lines)


def marks_last(lines: pa.Array) -> pa.ListArray:
    """Translations with their marks back. A decoder may write two in a row, and then a full stop gives way."""
    lines = Move.back(lines).tokens(lines)
    words, line = lines.flatten(), rows_of(offsets_of(lengths_of(lines)))
    is_mark, is_stop = are_stops(words), to_numpy(pc.equal(words, "."), np.bool_)
    twice = np.flatnonzero(is_mark[:-1] & is_mark[1:] & (line[:-1] == line[1:]))
    kept = np.ones(len(words), np.bool_)
    kept[twice[is_stop[twice + 1]] + 1] = kept[twice[is_stop[twice] & ~is_stop[twice + 1]]] = False
    return filter_tokens(lines, kept)


def moved_links(links: Ragged, source: pa.Array, move: Move) -> Ragged:
    """Links between `source` and a target, once the one has lost its punctuation and the other has made its move."""
    pair, spoken = rows_of(links.offsets), ~are_punctuation(source.flatten())
    first_source, first_target = offsets_of(lengths_of(source))[pair], move.offsets[pair]
    word, before = first_source + (links.values >> LINK_SHIFT), offsets_of(spoken)
    target = move.places()[first_target + (links.values & LINK_MASK)] - first_target
    moved = np.sort((pair << 32 | (before[word] - before[first_source]) << LINK_SHIFT | target)[spoken[word]])
    return Ragged(offsets_of(np.bincount(moved >> 32, minlength=links.rows)), moved.astype(np.int32))
