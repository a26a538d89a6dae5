"""A pool as the optimisers see it.

Only differences within a sentence decide which hypothesis wins. So each feature is centred within its sentence and
divided by its spread, and one step size suits a log probability and a count alike. A weight here is the pool's
weight times that spread. Arrays lie feature by feature, so that scoring many hypotheses is a vector loop.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F32, F64, I64, Bools, offsets_of
from mtpipe.core.jit import bare_helper, kernel
from mtpipe.tune.pool import Pool

ROUNDING = 1e-5  # a feature that varies by less than this share of its value is constant but for float32 sums


class Problem(NamedTuple):
    offsets: I64  # as in the pool, without the sentences that have no hypothesis
    features: F32  # [feature, hypothesis], only those that vary within some sentence
    statistics: F32  # [column, hypothesis]
    nonpositive: Bools  # the features whose weight may not rise above 0

    def scores(self, weights: F64) -> F64:
        return _scores(self.features, weights)

    def total(self, hypotheses: I64) -> F64:
        """Their summed statistics."""
        return self.statistics[:, hypotheses].sum(axis=1, dtype=np.float64)

    def allowed(self, weights: F64) -> F64:
        """The nearest weights with the required signs."""
        return np.where(self.nonpositive, np.minimum(weights, 0), weights)


def standardise(pool: Pool, nonpositive: Bools) -> tuple[Problem, F64]:
    """The problem, and the spread of each of the pool's features: 0 for those that the problem leaves out."""
    lengths = np.diff(pool.offsets)
    offsets = offsets_of(lengths[lengths > 0])
    columns, spread = _standardised(offsets, np.ascontiguousarray(pool.features, np.float32))
    if not spread.all():
        columns = columns[spread > 0]
    statistics = np.ascontiguousarray(pool.statistics.T, np.float32)
    return Problem(offsets, columns, statistics, np.array(nonpositive, np.bool_)[spread > 0]), spread


@kernel
def _standardised(offsets: I64, features: F32) -> tuple[F32, F64]:
    count, width = features.shape
    columns = np.zeros((width, count), np.float32)
    spread, varying = np.zeros(width, np.float64), np.zeros(width, np.float64)
    for sentence in range(len(offsets) - 1):
        first, last = offsets[sentence], offsets[sentence + 1]
        for feature in range(width):
            total, squares = 0.0, 0.0
            for row in range(first, last):
                total += features[row, feature]
                squares += np.float64(features[row, feature]) ** 2
            mean = total / (last - first)
            variance = squares / (last - first) - mean**2
            # Averaging only where a feature varies keeps a rare one from being blown up.
            if variance > (ROUNDING * (1 + abs(mean))) ** 2:
                spread[feature] += variance
                varying[feature] += 1
                for row in range(first, last):
                    columns[feature, row] = features[row, feature] - mean
    for feature in range(width):
        if varying[feature]:
            spread[feature] = np.sqrt(spread[feature] / varying[feature])
            factor = np.float32(1 / spread[feature])
            for row in range(count):
                columns[feature, row] *= factor
    return columns, spread


@bare_helper
def weigh(columns: F32, weights: F64, first: int, sums: F64) -> None:
    """Fills `sums` with the weighted sums of the hypotheses from `first` on."""
    for i in range(len(sums)):
        sums[i] = 0
    for column in range(len(weights)):
        weight, values = weights[column], columns[column, first : first + len(sums)]
        if weight != 0:
            for i in range(len(sums)):
                sums[i] += weight * values[i]


@kernel
def _scores(columns: F32, weights: F64) -> F64:
    block = 2048  # sums that stay in the cache while the columns stream past
    scores = np.empty(columns.shape[1], np.float64)
    for first in range(0, len(scores), block):
        weigh(columns, weights, first, scores[first : first + block])
    return scores
