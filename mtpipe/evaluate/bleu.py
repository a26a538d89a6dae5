"""BLEU (Papineni et al. 2002) on token ids, with sacreBLEU's statistics, in its order, and its smoothing."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mtpipe.core.arrays import F32, F64, I32, I64, as_int
from mtpipe.core.jit import bare_inline, kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.evaluate import Brevity
from mtpipe.evaluate.ngrams import add_matches, index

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
            ngrams = index(references, first, last, as_int(ORDER))
        begin, end = hypotheses.offsets[row], hypotheses.offsets[row + 1]
        reference_length = _reference_length(references, first, last, 0 if shortest else end - begin)
        if reference_length == 0:
            continue
        statistics[row, LENGTH], statistics[row, REFERENCE_LENGTH] = end - begin, reference_length
        for n in range(ORDER):
            statistics[row, TOTALS + n] = max(0, end - begin - n)
        add_matches(ngrams, hypotheses, row, statistics[row, MATCHES:TOTALS])
    return statistics
