"""Lexicalised reordering (Koehn et al. 2005), as Moses' `wbe-msd-bidirectional-fe`.

A phrase pair has a probability for each orientation towards the phrase before it in the translation, and towards the
one after it. The later of two neighbours is monotone if its source words directly follow the other's, and swapped if
they directly precede them.
"""

import numpy as np

from mtpipe.grammar.rules import UNSCORED, Columns

MONOTONE, SWAP, DISCONTINUOUS = range(3)
PREVIOUS, NEXT, WIDTH = 0, 3, 6  # where each direction's orientations start in a pair's row, and where it ends
REORDERING = [f"{side}_{way}" for side in ("previous", "next") for way in ("monotone", "swap", "discontinuous")]
COUNTS = [f"{name}_count" for name in REORDERING]
LOG_PROBABILITIES = [UNSCORED + name for name in REORDERING]
DISTORTION = "distortion"  # the feature that counts the words that jumps pass over
POPS_PER_LIMIT = 10  # a stack's pops, for each one of `decode.pop_limit`: it holds all that covers so many words
_PRIOR = 0.5  # added to a source side's count of each orientation
_SMOOTHING = 3  # how many occurrences of a pair its source side counts for


def log_probabilities(columns: Columns) -> Columns:
    """Most pairs are seen once, so a pair's counts are smoothed towards those of all pairs with its source side."""
    found = {}
    for name, seen in zip(LOG_PROBABILITIES, COUNTS, strict=True):
        of_source = (columns[f"{seen}_source_total"] + _PRIOR) / (columns["source_total"] + 3 * _PRIOR)
        smoothed = (columns[seen] + _SMOOTHING * of_source) / (columns["count"] + _SMOOTHING)
        found[name] = np.log(smoothed.astype(np.float32))
    return found
