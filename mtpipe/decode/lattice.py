"""What the decoders translate: a lattice of words, with the rules that are offered for it alone."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F32, I32, I64, Records
from mtpipe.core.ragged import Ragged

WORD = np.dtype(
    [
        ("start", np.int32),  # the position that it leaves
        ("source", np.int32),  # its id in the source vocabulary, or negative
        ("target", np.int32),  # the id that it has in the output, if it is copied there
        ("lm_index", np.int32),
        ("score", np.float32),  # what taking it adds to the feature PATH
        ("is_offered", np.int32),  # whether it has an offer of its own; then it is not copied
    ]
)
PATH = "lattice"  # a decoder has this feature if it is among those offered
_NOTHING = np.zeros(0, np.int32)
NO_ROWS = Ragged(np.zeros(1, np.int64), _NOTHING)


class Offers(NamedTuple):
    """Translations of spans, which compete with the grammar's. Their feature PATH has the scores of what they read."""

    start: I32
    end: I32
    words: Ragged  # output ids
    lm_index: I32  # of each of those
    features: F32  # [offer, offered feature]
    read: Ragged = NO_ROWS  # the words of the lattice that each translates, if the lattice has `texts`


NO_OFFERS = Offers(_NOTHING, _NOTHING, NO_ROWS, _NOTHING, np.zeros((0, 0), np.float32))


class Lattice(NamedTuple):
    first_word: I64  # the words that end at position n + 1 are first_word[n] to first_word[n + 1]
    words: Records  # of WORD
    offers: Offers = NO_OFFERS
    texts: Sequence[str] = ()  # of its words, if hypotheses are to tell their paths

    @staticmethod
    def straight(source: I32, target: I32, lm_index: I32, offers: Offers = NO_OFFERS) -> Lattice:
        words, positions = np.zeros(len(source), WORD), np.arange(len(source) + 1)
        words["start"], words["source"] = positions[:-1], source
        words["target"], words["lm_index"] = target, lm_index
        words["is_offered"][offers.start[offers.end == offers.start + 1]] = True
        return Lattice(positions, words, offers)
