"""What the decoders translate: a lattice of words, with the rules that are offered for it alone."""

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
    ]
)
PATH = "lattice"  # a decoder has this feature if it is among those offered
_NOTHING = np.zeros(0, np.int32)


class Offers(NamedTuple):
    """Translations of spans. They compete with the grammar's, and a word that has one of its own is not copied."""

    start: I32
    end: I32
    words: Ragged  # output ids
    lm_index: I32  # of each of those
    features: F32  # [offer, offered feature]


NO_OFFERS = Offers(_NOTHING, _NOTHING, Ragged(np.zeros(1, np.int64), _NOTHING), _NOTHING, np.zeros((0, 0), np.float32))


class Lattice(NamedTuple):
    first_word: I64  # the words that end at position n + 1 are first_word[n] to first_word[n + 1]
    words: Records  # of WORD
    offers: Offers = NO_OFFERS

    @staticmethod
    def straight(source: I32, target: I32, lm_index: I32, offers: Offers = NO_OFFERS) -> "Lattice":
        words, positions = np.zeros(len(source), WORD), np.arange(len(source) + 1)
        words["start"], words["source"] = positions[:-1], source
        words["target"], words["lm_index"] = target, lm_index
        return Lattice(positions, words, offers)
