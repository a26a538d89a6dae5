"""Och's (2003) exact line search.

Along a line through weight space each hypothesis' score is a straight line, and a sentence's winner changes only
where the upper envelope of those lines bends. Between two bends of any sentences, corpus BLEU is constant.
The envelope is followed from the lowest step to the highest. Only a line that ends above the current winner can
still overtake it, so the candidates dwindle at each bend, and nothing needs sorting but the bends.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F64, I64
from mtpipe.core.jit import kernel
from mtpipe.evaluate.bleu import bleu, bleu_of_rows
from mtpipe.tune.pool import best_rows
from mtpipe.tune.problem import Problem

REACH = 2.0  # the longest step, in lengths of the weight vector
NARROW = 1e-6  # an interval below this share of the line is lost in the decoder's rounding


class Point(NamedTuple):
    weights: F64
    scores: F64  # of every hypothesis
    statistics: F64  # summed over the hypotheses that win

    @property
    def bleu(self) -> float:
        return bleu(self.statistics)

    @staticmethod
    def at(problem: Problem, weights: F64) -> Point:
        scores = problem.scores(weights)
        return Point(weights, scores, problem.total(best_rows(problem.offsets, scores)))


def search(problem: Problem, point: Point, direction: F64, objective: Callable[[F64], F64] = bleu_of_rows) -> Point:
    """The middle of the best interval on a line through `point`, or `point` itself if it lies in one as good."""
    low, high = _limits(problem, point.weights, direction)
    if low >= high:
        return point
    slopes = problem.scores(direction)
    winners, steps, losing, gaining = _bends(problem.offsets, point.scores, slopes, low, high)
    order = np.argsort(steps, kind="stable")
    start = problem.total(winners)
    changes = problem.statistics[:, gaining[order]] - problem.statistics[:, losing[order]]
    edges = np.concatenate([[low], steps[order], [high]])
    statistics = np.cumsum(np.vstack([start, changes.T]), axis=0)
    values = objective(statistics)
    best = np.argmax(np.where(np.diff(edges) > NARROW * (high - low), values, -1))
    if values[best] <= objective(point.statistics):
        return point
    step = (edges[best] + edges[best + 1]) / 2
    slopes *= step
    slopes += point.scores
    return Point(problem.allowed(point.weights + step * direction), slopes, statistics[best])


def _limits(problem: Problem, weights: F64, direction: F64) -> tuple[float, float]:
    """The lowest and highest steps within reach that keep the required signs."""
    reach = REACH * (np.linalg.norm(weights) or 1) / np.linalg.norm(direction)
    rising, falling = problem.nonpositive & (direction > 0), problem.nonpositive & (direction < 0)
    low = np.max(-weights[falling] / direction[falling], initial=-reach)
    high = np.min(-weights[rising] / direction[rising], initial=reach)
    return float(low), float(high)


@kernel
def _bends(offsets: I64, scores: F64, slopes: F64, low: float, high: float) -> tuple[I64, F64, I64, I64]:
    """Each sentence's winner at `low`; then each bend's step, and the hypotheses that win before and after it."""
    winners = np.empty(len(offsets) - 1, np.int64)
    steps = np.empty(len(scores), np.float64)
    losing, gaining = np.empty(len(scores), np.int64), np.empty(len(scores), np.int64)
    candidates = np.empty(len(scores), np.int64)
    bends = 0
    for sentence in range(len(winners)):
        first, count = offsets[sentence], offsets[sentence + 1] - offsets[sentence]
        winner, top = first, -np.inf
        for i in range(count):
            candidates[i] = first + i
            if scores[first + i] + low * slopes[first + i] > top:
                winner, top = first + i, scores[first + i] + low * slopes[first + i]
        winners[sentence] = winner
        step = low
        while count:
            end, kept = scores[winner] + high * slopes[winner], 0
            for i in range(count):
                row = candidates[i]
                candidates[kept] = row
                kept += (scores[row] + high * slopes[row] > end) & (slopes[row] > slopes[winner])
            count, earliest, successor = kept, np.inf, winner
            for row in candidates[:count]:
                crossing = (scores[winner] - scores[row]) / (slopes[row] - slopes[winner])
                if crossing < earliest:
                    earliest, successor = crossing, row
            if successor == winner:
                break
            step = min(max(step, earliest), high)
            steps[bends], losing[bends], gaining[bends] = step, winner, successor
            bends += 1
            winner = successor
    return winners, steps[:bends], losing[:bends], gaining[:bends]
