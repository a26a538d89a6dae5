"""Finding the transliterations among linked word pairs, with no supervision (Sajjad, Fraser and Schmid 2012).

A pair comes from one of two models. One writes both words at once, in steps that add a letter to either word or to
both. The other writes each word alone, letter by letter. EM learns the first model's steps. The models' shares are
fixed: left free, the first can take over all pairs when their words are of about equal length.
Letters are numbered from 1, and NO_LETTER is the side of a step that adds none.
"""

import unicodedata
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from mtpipe.core.arrays import F64, I32, offsets_of, rows_of, to_numpy
from mtpipe.core.jit import bare_helper, bare_kernel
from mtpipe.core.ragged import Ragged

NO_LETTER = 0
START, END = "^", "$"  # the letter model has these around each word, since letters sound otherwise at the edges
LENGTHS = range(3, 25)  # of the words that are mined; shorter ones match by chance
_NO_LETTERS = regex.compile(r"[^\p{L}\p{M}\n]+")
_ITERATIONS = 20
_DISCOUNT = 1.0  # taken from each step's count, so that no pair can vouch for itself
_FLOOR = 1e-3
_ODDS_AGAINST = 15  # a pair's being a transliteration, before its letters are seen


class Expectation(NamedTuple):
    odds: F64  # for each pair, that it is a transliteration
    counts: F64  # of each step: [source letter, target letter]


def letters_of(words: list[str]) -> list[str]:
    """Lower case, with syllables and accented letters taken apart, so that the alphabet is small."""
    return _NO_LETTERS.sub("", unicodedata.normalize("NFKD", "\n".join(words)).lower()).split("\n")[: len(words)]


def transliteration_odds(source_words: pa.Array, target_words: pa.Array) -> F64:
    source, target = _numbered(source_words), _numbered(target_words)
    rival = _ODDS_AGAINST * _probabilities_alone(source) * _probabilities_alone(target)
    counts = np.ones((source.values.max() + 1, target.values.max() + 1))
    for iteration in range(_ITERATIONS):
        odds, counts = expect(source, target, counts / counts.sum(), rival)
        counts = np.maximum(counts - _DISCOUNT * (iteration >= _ITERATIONS // 4), _FLOOR)  # at first all are small
    return odds


def _numbered(words: pa.Array) -> Ragged:
    codes = np.frombuffer("".join(words.to_pylist()).encode("utf-32-le"), np.uint32)
    numbers = np.cumsum(np.bincount(codes) > 0, dtype=np.int32)
    return Ragged(offsets_of(to_numpy(pc.utf8_length(words), np.int64)), numbers[codes])


def _probabilities_alone(words: Ragged) -> F64:
    frequencies = np.bincount(words.values) / len(words.values)
    return np.exp(np.bincount(rows_of(words.offsets), np.log(frequencies[words.values])))


def expect(source: Ragged, target: Ragged, steps: F64, rival: F64) -> Expectation:
    """`rival` is what each pair's probability under the steps competes with."""
    result = Expectation(np.zeros(source.rows), np.zeros_like(steps))
    grid = np.zeros((source.lengths().max() + 1, target.lengths().max() + 1))
    _expect(source, target, steps, rival, grid, grid.copy(), result)
    return result


@bare_kernel
def _expect(
    source: Ragged, target: Ragged, steps: F64, rival: F64, forward: F64, backward: F64, result: Expectation
) -> None:
    for pair in range(len(rival)):
        one = source.values[source.offsets[pair] : source.offsets[pair + 1]]
        other = target.values[target.offsets[pair] : target.offsets[pair + 1]]
        together = _forward(one, other, steps, forward)
        result.odds[pair] = together / rival[pair]
        for i in range(len(one), -1, -1):
            for j in range(len(other), -1, -1):
                total = 1 / (together + rival[pair]) if i == len(one) and j == len(other) else 0.0
                for down, across in ((1, 1), (1, 0), (0, 1)):
                    if i + down <= len(one) and j + across <= len(other):
                        left, right = one[i] if down else NO_LETTER, other[j] if across else NO_LETTER
                        onward = steps[left, right] * backward[i + down, j + across]
                        result.counts[left, right] += forward[i, j] * onward
                        total += onward
                backward[i, j] = total


@bare_helper
def _forward(one: I32, other: I32, steps: F64, forward: F64) -> float:
    """Fills in the probability of each pair of prefixes, and returns that of the whole words."""
    for i in range(len(one) + 1):
        for j in range(len(other) + 1):
            total = 0.0 if i or j else 1.0
            if i:
                total += forward[i - 1, j] * steps[one[i - 1], NO_LETTER]
            if j:
                total += forward[i, j - 1] * steps[NO_LETTER, other[j - 1]]
            if i and j:
                total += forward[i - 1, j - 1] * steps[one[i - 1], other[j - 1]]
            forward[i, j] = total
    return float(forward[len(one), len(other)])
