"""Interpolated modified Kneser-Ney smoothing (Chen and Goodman 1998), with the choices that KenLM's lmplz makes."""

from collections.abc import Sequence

import numpy as np

from mtpipe.core.arrays import F32, I32
from mtpipe.core.jit import kernel
from mtpipe.lm.ngrams import BOS, UNK, Level

Discounts = Sequence[float]  # what is taken from a count of one, of two, and of more
FALLBACK: Discounts = (0.5, 1.0, 1.5)


def count_counts(counts: I32) -> list[int]:
    """How many counts are one, two, three and four."""
    return [int(np.count_nonzero(counts == count)) for count in (1, 2, 3, 4)]


def estimate_discounts(counts_of_counts: Sequence[int]) -> Discounts:
    """FALLBACK if the text is too small or too repetitive to give usable ones."""
    n = [0, *counts_of_counts]
    if not all(n[1:4]):
        return FALLBACK
    ratio = n[1] / (n[1] + 2 * n[2])
    discounts = [count - (count + 1) * ratio * n[count + 1] / n[count] for count in (1, 2, 3)]
    return discounts if min(discounts) > 0 else FALLBACK


def backoffs(tallies: I32, discounts: Discounts) -> F32:
    """The share of each context's probability that discounting leaves for the shorter context."""
    total, once, twice, more = tallies.astype(np.float32)
    return (once * float(discounts[0]) + twice * float(discounts[1]) + more * float(discounts[2])) / total


def interpolate(level: Level, shorter_probabilities: F32, discounts: Discounts) -> tuple[F32, F32]:
    """The probability of each n-gram's last word in its context, and each context's back-off weight."""
    tallies = level.tally()
    shares, taken = backoffs(tallies, discounts), np.array([0, *discounts], np.float32)
    return _interpolate(level, shorter_probabilities, tallies[0], shares, taken), shares


@kernel
def _interpolate(level: Level, shorter_probabilities: F32, totals: I32, shares: F32, taken: F32) -> F32:
    probabilities = np.empty(len(level.counts), np.float32)
    for at, count in enumerate(level.counts):
        own = (count - taken[min(count, 3)]) / totals[level.context[at]]
        probabilities[at] = own + shares[level.context[at]] * shorter_probabilities[level.shorter[at]]
    return probabilities


def unigram_probabilities(counts: I32, discounts: Discounts) -> F32:
    """Interpolates with a uniform choice among the whole vocabulary. BOS is never predicted, and is given 1."""
    seen = np.flatnonzero(counts).astype(np.int32)
    zeros = np.zeros(len(seen), np.int32)
    uniform = np.full(1, 1 / (len(counts) - 1), np.float32)
    probabilities = np.zeros(len(counts), np.float32)
    found, shares = interpolate(Level(seen, zeros, zeros, counts[seen]), uniform, discounts)
    probabilities[UNK] = (shares * uniform).sum()
    probabilities[seen] = found
    probabilities[BOS] = 1
    return probabilities
