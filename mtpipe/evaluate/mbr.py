"""Minimum Bayes risk decoding over a list of translations, with BLEU as the gain (Kumar and Byrne 2004).

The list may come from one system or from several: only the word ids must agree. Each n-gram is numbered together with
how often its translation has had it so far, so the clipped matches of two translations are the numbers that they share.
"""

import numpy as np

from mtpipe.core.arrays import F64, I32
from mtpipe.core.hashing import empty_slots, find_slot
from mtpipe.core.jit import helper, kernel
from mtpipe.core.ragged import Ragged
from mtpipe.evaluate.bleu import ORDER


def posteriors(scores: F64, scale: float) -> F64:
    """Probabilities that are proportional to exp(scale * score)."""
    weights = np.exp(scale * (scores - scores.max()))
    return np.asarray(weights / weights.sum())


def expected_bleu(translations: Ragged, probabilities: F64) -> F64:
    """Each translation's mean BLEU+1, from 0 to 1, when the reference is drawn from the list with these chances."""
    return _expected_bleu(translations, np.array(probabilities, np.float64))


@helper
def number_ngrams(translations: Ragged) -> tuple[I32, int]:
    """The number of the n-gram that starts at each word, as [order, word], and how many numbers there are."""
    offsets, words = translations
    keys = empty_slots(ORDER * len(words))
    first = np.zeros(len(keys), np.int32)  # the number of the first occurrence of each slot's n-gram, or 0
    following = np.zeros(ORDER * len(words) + 1, np.int32)  # and of the occurrence after each
    user = np.zeros(len(following), np.int64)  # the last translation to use a number, from 1
    numbers, count = np.zeros((ORDER, len(words)), np.int32), 1
    for row in range(len(offsets) - 1):
        for start in range(offsets[row], offsets[row + 1]):
            slot = -1
            for n in range(min(ORDER, offsets[row + 1] - start)):
                key = (slot + 1) << 32 | words[start + n]
                slot = find_slot(keys, key)
                if not first[slot]:
                    keys[slot], first[slot], count = key, count, count + 1
                number = first[slot]
                while user[number] == row + 1:
                    if not following[number]:
                        following[number], count = count, count + 1
                    number = following[number]
                numbers[n, start], user[number] = number, row + 1
    return numbers, count


@kernel
def _expected_bleu(translations: Ragged, probabilities: F64) -> F64:
    offsets = translations.offsets
    numbers, count = number_ngrams(translations)
    gains, holder = np.zeros(len(probabilities)), np.zeros(count, np.int32)
    for one in range(len(gains)):
        for n in range(ORDER):
            for at in range(offsets[one], offsets[one + 1] - n):
                holder[numbers[n, at]] = one + 1
        for other in range(one + 1):
            matches = 1.0  # the product over the orders, which is the same either way round
            for n in range(ORDER):
                shared = 0
                for at in range(offsets[other], offsets[other + 1] - n):
                    shared += holder[np.uint32(numbers[n, at])] == one + 1
                matches *= shared + (n > 0)
            length, other_length = offsets[one + 1] - offsets[one], offsets[other + 1] - offsets[other]
            gains[one] += probabilities[other] * _bleu(matches, length, other_length)
            if other != one:
                gains[other] += probabilities[one] * _bleu(matches, other_length, length)
    return gains


@helper
def _bleu(matches: float, length: int, reference_length: int) -> float:
    if not length:
        return 0.0 if reference_length else 1.0
    totals = float(length)
    for n in range(1, ORDER):
        totals *= max(0, length - n) + 1
    return float((matches / totals) ** (1 / ORDER) * np.exp(min(0.0, 1 - reference_length / length)))
