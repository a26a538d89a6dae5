"""How far each translation is from what each of several systems believes (DeNero, Chiang and Knight 2009).

BLEU is taken once, against a system's expected n-grams and length, and not against each of its translations. So the
time grows with the length of the lists, and not with its square.
"""

import numpy as np

from mtpipe.core.arrays import F64
from mtpipe.core.jit import kernel
from mtpipe.core.ragged import Ragged
from mtpipe.evaluate.bleu import ORDER
from mtpipe.evaluate.mbr import number_ngrams


def risks(translations: Ragged, chances: F64) -> F64:
    """One less BLEU+1. Both this and the chance that a system gives a translation are [translation, system]."""
    lengths, matches = translations.lengths()[:, None], _expected_matches(translations, chances)
    smoothing = np.arange(ORDER) > 0
    totals = np.maximum(np.maximum(lengths - np.arange(ORDER), 0) + smoothing, 1)
    precision = np.prod((matches + smoothing) / totals[:, None], axis=2) ** (1 / ORDER)
    expected_length = (chances * lengths).sum(axis=0)
    return np.asarray(1 - precision * np.exp(np.minimum(0, 1 - expected_length / np.maximum(lengths, 1))))


@kernel
def _expected_matches(translations: Ragged, chances: F64) -> F64:
    """As [translation, system, order]."""
    offsets, (rows, systems) = translations.offsets, chances.shape
    numbers, count = number_ngrams(translations)
    present, matches = np.zeros((count, systems)), np.zeros((rows, systems, ORDER))
    for step in range(2 * rows):
        row = step % rows
        for n in range(ORDER):
            for at in range(offsets[row], offsets[row + 1] - n):
                for system in range(systems):
                    if step < rows:
                        present[numbers[n, at], system] += chances[row, system]
                    else:
                        matches[row, system, n] += present[numbers[n, at], system]
    return matches
