"""Which source sides match a text as a whole: their words in order in one line, with a word or more in each gap.

A side is tried at each occurrence of its rarest word. From there each run of words is put as near as it can go, to
the right and to the left, which finds a match if there is one, and the shortest.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I32, I64, Bools, offsets_of, rows_of
from mtpipe.core.hashing import group
from mtpipe.core.jit import bare_helper, kernel
from mtpipe.core.ragged import Ragged

ANY_SPAN = 1 << 30
_NO_MATCH = -1


class IndexedText(NamedTuple):
    text: Ragged  # word ids, negative for words outside the vocabulary
    line: I64  # of each position
    first_place: I64  # word w is at the positions places[first_place[w]:first_place[w + 1]]
    places: I64

    @staticmethod
    def of(text: Ragged, vocabulary: int) -> "IndexedText":
        known = text.values[text.values >= 0]
        places = np.argsort(text.values, kind="stable")[len(text.values) - len(known) :]
        return IndexedText(text, rows_of(text.offsets), offsets_of(np.bincount(known, minlength=vocabulary)), places)

    def matches(self, sides: Ragged, max_span: int = ANY_SPAN) -> Bools:
        """For each side: does it match some span of at most so many words? One without words is taken to."""
        distinct = group(sides)
        return _matches(self, sides.take(distinct.first), max_span)[distinct.of_row]


@bare_helper
def _reach(side: I32, at: int, words: I32, place: int, last: int, step: np.int64) -> int:
    """With side[at] on words[place], the nearest place for the side's end in one direction, up to `last`."""
    run, run_place = _NO_MATCH, place  # the gap before the current run of words, and where that gap ends for now
    while 0 <= at + step < len(side):
        at, place = at + int(step), place + int(step)
        if (last - place) * step < 0:
            return _NO_MATCH
        if side[at] < 0:
            run, run_place = at, place
        elif side[at] != words[place]:
            if run == _NO_MATCH:
                return _NO_MATCH
            run_place += int(step)
            at, place = run, run_place
    return place


@kernel
def _matches(index: IndexedText, sides: Ragged, max_span: int) -> Bools:
    found, text, first = np.zeros(len(sides.offsets) - 1, np.bool_), index.text, index.first_place
    for row in range(len(found)):
        side = sides.values[sides.offsets[row] : sides.offsets[row + 1]]
        rarest, fewest = _NO_MATCH, len(text.values) + 1
        for at, word in enumerate(side):
            if word >= 0 and first[word + 1] - first[word] < fewest:
                rarest, fewest = at, first[word + 1] - first[word]
        found[row] = rarest == _NO_MATCH
        for k in range(0 if found[row] else fewest):
            place = index.places[first[side[rarest]] + k]
            line = index.line[place]
            right = _reach(side, rarest, text.values, place, text.offsets[line + 1] - 1, np.int64(1))
            left = _reach(side, rarest, text.values, place, text.offsets[line], np.int64(-1))
            if right != _NO_MATCH and left != _NO_MATCH and right - left < max_span:
                found[row] = True
                break
    return found
