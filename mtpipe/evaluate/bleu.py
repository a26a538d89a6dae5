"""BLEU (Papineni et al. 2002) on token ids, with sacreBLEU's statistics, in its order, and its smoothing."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mtpipe.core.arrays import F32, F64, I32, I64
from mtpipe.core.hashing import EMPTY, empty_slots, find_slot
from mtpipe.core.jit import bare_inline, helper, kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.evaluate import Brevity

ORDER = 4
# The columns of the statistics. MATCHES and TOTALS each start ORDER of them, from unigrams up.
LENGTH, REFERENCE_LENGTH, MATCHES, TOTALS, COLUMNS = 0, 1, 2, 2 + ORDER, 2 + 2 * ORDER


def sentence_statistics(
    hypotheses: Ragged, sentence: I32, references: Ragged, first_reference: I64, brevity: Brevity
) -> F32:
    """A row of statistics for each hypothesis; fastest when those of a sentence are together.

    Hypothesis i translates sentence s = sentence[i], whose references are rows first_reference[s] to
    first_reference[s + 1]. Empty references are ignored, and a sentence with no other has rows of zeros.
    """
    sentence, first_reference = np.array(sentence, np.int32), np.array(first_reference, np.int64)
    return _statistics(hypotheses, sentence, references, first_reference, brevity == "shortest")


def bleu(statistics: NDArray[Any]) -> float:
    """BLEU, from 0 to 100, of statistics summed over sentences."""
    return float(bleu_of_rows(statistics))


def bleu_of_rows(statistics: NDArray[Any]) -> F64:
    """BLEU for each row of summed statistics."""
    statistics = np.asarray(statistics, np.float64)
    matches, totals = statistics[..., MATCHES:TOTALS], statistics[..., TOTALS:]
    smoothed = np.where(matches > 0, matches, 0.5 ** np.cumsum(matches == 0, axis=-1))
    precision = np.prod(smoothed / np.maximum(totals, 1), axis=-1) ** (1 / ORDER)
    defined = (matches[..., 0] > 0) & (totals[..., -1] > 0)
    return np.where(defined, 100 * precision * brevity_penalty(statistics), 0.0)


def brevity_penalty(statistics: F64) -> F64:
    return np.exp(np.minimum(1 - statistics[..., REFERENCE_LENGTH] / np.maximum(statistics[..., LENGTH], 1), 0))


class _Ngrams(NamedTuple):
    """The n-grams of one sentence's references, as a trie in a hash table. An n-gram is known by its slot."""

    keys: I64  # the slot of the n-gram without its last word, and that word
    allowed: I64  # its highest count in any one reference
    seen: I64  # its count in the text being read
    reader: I64  # the text that `seen` is about


@bare_inline
def _key(prefix: int, word: int) -> int:
    return (prefix + 1) << 32 | (word & 0xFFFFFFFF)


@bare_inline
def _count(ngrams: _Ngrams, slot: int, reader: int) -> int:
    """Counts one more occurrence in a text, and returns how many that makes."""
    ngrams.seen[slot] = ngrams.seen[slot] + 1 if ngrams.reader[slot] == reader else 1
    ngrams.reader[slot] = reader
    return ngrams.seen[slot]


@helper
def _index(references: Ragged, first: int, last: int) -> _Ngrams:
    keys = empty_slots(ORDER * (references.offsets[last] - references.offsets[first]))
    ngrams = _Ngrams(keys, np.zeros(len(keys), np.int64), np.zeros(len(keys), np.int64), np.zeros(len(keys), np.int64))
    for row in range(first, last):
        end = references.offsets[row + 1]
        for start in range(references.offsets[row], end):
            slot = EMPTY
            for at in range(start, min(start + ORDER, end)):
                key = _key(slot, references.values[at])
                slot = find_slot(keys, key)
                keys[slot] = key
                ngrams.allowed[slot] = max(ngrams.allowed[slot], _count(ngrams, slot, -1 - row))
    return ngrams


@bare_inline
def _reference_length(references: Ragged, first: int, last: int, wanted: int) -> int:
    """The length nearest to `wanted`, the shorter on a tie; 0 if all references are empty."""
    best = 0
    for row in range(first, last):
        length = references.offsets[row + 1] - references.offsets[row]
        closer = abs(best - wanted) - abs(length - wanted)
        if length and (best == 0 or closer > 0 or (closer == 0 and length < best)):
            best = length
    return best


@kernel
def _statistics(hypotheses: Ragged, sentence: I32, references: Ragged, first_reference: I64, shortest: bool) -> F32:
    statistics = np.zeros((len(sentence), COLUMNS), np.float32)
    for row in range(len(sentence)):
        first, last = first_reference[sentence[row]], first_reference[sentence[row] + 1]
        if row == 0 or sentence[row] != sentence[row - 1]:
            ngrams = _index(references, first, last)
        begin, end = hypotheses.offsets[row], hypotheses.offsets[row + 1]
        reference_length = _reference_length(references, first, last, 0 if shortest else end - begin)
        if reference_length == 0:
            continue
        statistics[row, LENGTH], statistics[row, REFERENCE_LENGTH] = end - begin, reference_length
        for n in range(ORDER):
            statistics[row, TOTALS + n] = max(0, end - begin - n)
        for start in range(begin, end):
            slot = EMPTY
            for n in range(min(ORDER, end - start)):
                slot = find_slot(ngrams.keys, _key(slot, hypotheses.values[start + n]))
                if ngrams.keys[slot] == EMPTY:
                    break
                if _count(ngrams, slot, row) <= ngrams.allowed[slot]:
                    statistics[row, MATCHES + n] += 1
    return statistics
