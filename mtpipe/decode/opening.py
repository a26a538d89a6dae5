"""A better guess at what a fragment's first words will cost, which ranks hypotheses and changes no score.

A Kneser-Ney model scores them by how many different words they follow. That is far too low for words that mostly open
sentences, like "I am". So the guess mixes the model's with their probability after <s>, by the chance that the fragment
opens the translation.
"""

import numpy as np

from mtpipe.core.arenas import Arena
from mtpipe.core.arrays import Record
from mtpipe.core.jit import bare_helper
from mtpipe.lm.state import Scorer, join_in, left_signature

NEVER, ANYWHERE, FIRST_SPAN, WHOLE_INPUT = np.array([0, 0.1, 0.6, 0.95], np.float32)  # chances, by the source span
MEMO_SIZE = 1 << 15
MEMO = np.dtype([("key", np.int64), ("ratio", np.float32)], align=True)  # how much likelier a left state is after <s>


@bare_helper
def opening_gain(lm: Scorer, memo: Arena, begin: Record, state: Record, chance: np.float32) -> np.float32:
    """The first model's expected gain, in base 10. `begin` is the state of <s>."""
    if chance == NEVER or state.left_length == 0:
        return np.float32(0)
    key = np.int64(left_signature(state))
    known = memo[key & (MEMO_SIZE - 1)]
    if known.key != key:
        spare = len(lm.scratch) - 1
        lm.scratch[spare] = begin
        gain = join_in(lm, lm.calls[0], lm.scratch[spare], state)
        known.key, known.ratio = key, np.float32(10) ** min(gain, np.float32(30))
    return np.float32(np.log10(chance * known.ratio + (np.float32(1) - chance)))
