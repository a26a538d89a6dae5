"""The edit search of TER (Snover et al. 2006), with exactly the limits and tie-breaking of sacreBLEU's.

Phrases of the hypothesis are shifted greedily, while a shift lowers the edit distance to the reference.
- A phrase moves only if it has an error where it stands, and equals a phrase of the reference that has one too.
- The best shift saves most edits; then it is longest, starts earliest, and lands earliest.
- Edit distance looks only at a band around the diagonal. Its path prefers substitution, then a hypothesis word
  left over, then a reference word left over.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I32, I64, Bools
from mtpipe.core.jit import bare_helper, bare_inline, bare_kernel

LONGEST_PHRASE, FARTHEST_SHIFT, BEAM, MOST_TRIALS = 10, 50, 25, 1000
UNREACHABLE = 1 << 40


class _Search(NamedTuple):
    reference: I32
    costs: I64  # [hypothesis words, reference words - band_start]: the edits between those two prefixes
    band_start: I64  # for each row of costs
    partner: I64  # for each reference word, the last hypothesis word that the path has reached there
    wrong: Bools  # the hypothesis words that the path does not match
    missed: Bools  # the same for the reference


def count_edits(hypothesis: I32, reference: I32) -> int:
    """Shifts, insertions, deletions and substitutions."""
    words, wanted = len(hypothesis), len(reference)
    if words == 0 or wanted == 0:
        return words + wanted
    ratio = wanted / words
    beam = int(np.ceil(ratio / 2 + BEAM)) if ratio / 2 > BEAM else BEAM
    band_start = np.floor(np.arange(words + 1) * ratio).astype(np.int64) - beam
    costs = np.empty((words + 1, 2 * beam), np.int64)
    flags = np.empty(words, np.bool_), np.empty(wanted, np.bool_)
    search = _Search(reference, costs, band_start, np.empty(wanted, np.int64), *flags)
    return _shift_greedily(search, hypothesis.copy(), hypothesis.copy())


@bare_inline
def _cost(search: _Search, i: int, j: int) -> int:
    if i == 0:
        return j if j >= 0 else UNREACHABLE
    column = j - search.band_start[i]
    return search.costs[i, column] if j >= 0 and 0 <= column < search.costs.shape[1] else UNREACHABLE


@bare_helper
def _distance(search: _Search, words: I32) -> int:
    for i in range(1, len(words) + 1):
        first, cost = search.band_start[i], UNREACHABLE
        for j in range(max(0, first), min(len(search.reference) + 1, first + search.costs.shape[1])):
            substituted = _cost(search, i - 1, j - 1) + (words[i - 1] != search.reference[j - 1])
            cost = min(substituted, _cost(search, i - 1, j) + 1, cost + 1)
            search.costs[i, j - first] = cost
    return _cost(search, len(words), len(search.reference))


@bare_helper
def _trace(search: _Search, words: I32) -> None:
    """Follows the path of the distance just computed, backward."""
    i, j = len(words), len(search.reference)
    while i > 0 or j > 0:
        cost, differ = _cost(search, i, j), words[i - 1] != search.reference[j - 1]
        if i > 0 and cost == _cost(search, i - 1, j - 1) + differ:
            i, j = i - 1, j - 1
            search.partner[j], search.wrong[i], search.missed[j] = i, differ, differ
        elif i > 0 and cost == _cost(search, i - 1, j) + 1:
            i -= 1
            search.wrong[i] = True
        else:
            j -= 1
            search.partner[j], search.missed[j] = i - 1, True


@bare_helper
def _shift(words: I32, start: int, length: int, target: int, shifted: I32) -> None:
    landing = target - length if target > start + length else min(target, len(words) - length)
    for i in range(len(words)):
        if landing <= i < landing + length:
            shifted[i] = words[start + i - landing]
        else:
            rank = i if i < landing else i - length  # among the words that stay
            shifted[i] = words[rank if rank < start else rank + length]


@bare_helper
def _best_shift(search: _Search, words: I32, spare: I32, trials: int) -> tuple[tuple[int, int, int, int], int]:
    """(Distance after the shift, minus its length, its start, its target), and the number of trials so far."""
    best = (UNREACHABLE, 0, 0, 0)
    for start in range(len(words)):
        for match in range(max(0, start - FARTHEST_SHIFT), min(len(search.reference), start + FARTHEST_SHIFT + 1)):
            wrong = missed = False
            for length in range(1, min(LONGEST_PHRASE, len(words) - start, len(search.reference) - match) + 1):
                if words[start + length - 1] != search.reference[match + length - 1] or trials >= MOST_TRIALS:
                    break
                wrong |= search.wrong[start + length - 1]
                missed |= search.missed[match + length - 1]
                if not (wrong and missed) or start <= search.partner[match] < start + length:
                    continue
                previous = -1
                for after in range(match - 1, match + length):
                    target = search.partner[after] + 1 if after >= 0 else 0
                    if target != previous:
                        _shift(words, start, length, target, spare)
                        shift = (_distance(search, spare), -length, start, target)
                        best = shift if shift < best else best
                        previous, trials = target, trials + 1
    return best, trials


@bare_kernel
def _shift_greedily(search: _Search, words: I32, spare: I32) -> int:
    shifts, trials = 0, int(np.int64(0))  # a literal would compile the search twice
    while True:
        distance = _distance(search, words)
        _trace(search, words)
        (shorter, minus_length, start, target), trials = _best_shift(search, words, spare, trials)
        if shorter >= distance or trials >= MOST_TRIALS:
            return shifts + distance
        _shift(words, start, -minus_length, target, spare)
        words, spare, shifts = spare, words, shifts + 1
