"""Which source sides match an input: their words in order in one line, with a word or more in each gap.

- A line is a lattice, and a sentence is a straight one. Nodes are numbered through all the lines.
- A side is tried at each occurrence of its rarest word, and followed from there to the right and to the left.
- A gap may end at any later node of the line, whether or not a path leads there. So the answer is exact for sentences,
  and for lattices it has every side that the decoder can use, and some more.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I32, I64, Bools, offsets_of, rows_of
from mtpipe.core.hashing import group
from mtpipe.core.jit import bare_helper, kernel
from mtpipe.core.ragged import Ragged

ANY_SPAN = 1 << 30
_NO_MATCH = -1


class Arcs(NamedTuple):
    """Sorted by the node that they leave."""

    first: I64  # of each node
    word: I32
    start: I64
    end: I64
    last: I64  # the last node of its line

    @staticmethod
    def of(word: I32, start: I64, end: I64, last: I64, nodes: int) -> Arcs:
        order = np.argsort(start, kind="stable")
        return Arcs(offsets_of(np.bincount(start, minlength=nodes)), word[order], start[order], end[order], last[order])


class IndexedText(NamedTuple):
    forward: Arcs
    mirrored: Arcs  # from right to left: node n is node `nodes - 1 - n` there
    first_place: I64  # word w is on the forward arcs places[first_place[w]:first_place[w + 1]]
    places: I64

    @staticmethod
    def of(words: Ragged, start: I64, end: I64, vocabulary: int) -> IndexedText:
        """From each line's arcs: their word ids, negative outside the vocabulary, and their nodes, counted from 0."""
        line, lasts = rows_of(words.offsets), np.zeros(words.rows, np.int64)
        np.maximum.at(lasts, line, end)
        firsts = offsets_of(lasts + 1)
        first, nodes = firsts[line], int(firsts[-1])
        forward = Arcs.of(words.values, first + start, first + end, first + lasts[line], nodes)
        opposite = nodes - 1 - first
        mirrored = Arcs.of(words.values, opposite - end, opposite - start, opposite, nodes)
        known = forward.word[forward.word >= 0]
        places = np.argsort(forward.word, kind="stable")[len(line) - len(known) :]
        return IndexedText(forward, mirrored, offsets_of(np.bincount(known, minlength=vocabulary)), places)

    def matches(self, sides: Ragged, max_span: int = ANY_SPAN) -> Bools:
        """For each side: does it match some span of at most so many words? One without words is taken to."""
        distinct, longest_arc = group(sides), int((self.forward.end - self.forward.start).max(initial=1))
        return _matches(self, sides.take(distinct.first), max_span * longest_arc)[distinct.of_row]


@bare_helper
def _reach(arcs: Arcs, side: I32, at: int, step: np.int64, node: int, last: int, marks: I64, turn: int) -> int:
    """With side[at] ending at a node, the nearest node at which the rest of the side can end.

    The side so far can end at the nodes from `low` to `high`: at all of them, or at those marked with the turn.
    """
    low, high, anywhere = node, node, True
    while 0 <= at + step < len(side):
        at, turn = at + int(step), turn + 1
        if side[at] < 0:
            low, high, anywhere = low + 1, last, True
        else:
            leaving, low, high = range(arcs.first[low], arcs.first[high + 1]), last + 1, 0
            for arc in leaving:
                if arcs.word[arc] == side[at] and (anywhere or marks[~turn & 1, arcs.start[arc]] == turn - 1):
                    marks[turn & 1, arcs.end[arc]] = turn
                    low, high = min(low, arcs.end[arc]), max(high, arcs.end[arc])
            anywhere = False
        if low > last:
            return _NO_MATCH
    return low


@kernel
def _matches(index: IndexedText, sides: Ragged, most_nodes: int) -> Bools:
    found, (forward, mirrored, first, places) = np.zeros(len(sides.offsets) - 1, np.bool_), index
    top, turn = len(forward.first) - 2, 0
    marks = np.zeros((2, top + 1), np.int64)
    for row in range(len(found)):
        side = sides.values[sides.offsets[row] : sides.offsets[row + 1]]
        rarest, fewest = _NO_MATCH, len(places) + 1
        for at, word in enumerate(side):
            if word >= 0 and first[word + 1] - first[word] < fewest:
                rarest, fewest = at, first[word + 1] - first[word]
        found[row] = rarest == _NO_MATCH
        for k in range(0 if found[row] else fewest):
            arc, turn = places[first[side[rarest]] + k], turn + 2 * len(side)
            right = _reach(forward, side, rarest, np.int64(1), forward.end[arc], forward.last[arc], marks, turn)
            if right != _NO_MATCH:
                opening = mirrored.last[mirrored.first[top - forward.end[arc]]]
                start, back = top - forward.start[arc], np.int64(-1)
                left = _reach(mirrored, side, rarest, back, start, opening, marks, turn + len(side))
                if left != _NO_MATCH and right - (top - left) <= most_nodes:
                    found[row] = True
                    break
    return found
