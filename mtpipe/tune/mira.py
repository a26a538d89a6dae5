"""Batch k-best MIRA (Cherry and Foster 2012).

Sentence by sentence, the weights step from a "fear" hypothesis (high score, low BLEU) toward a "hope" (high in both).
- A hypothesis' gain is what it adds to the BLEU of a background corpus, to first order, in words.
- The background is every sentence's latest highest-scoring hypothesis, not its hope: so the brevity penalty counts
  exactly when the model's own output is too short.
- Each epoch offers the average of all weights so far, and the one with the best BLEU on the pool is taken.
- A last line search on the feature that counts words sets the length, which a margin gets only roughly right.
"""

import numpy as np

from mtpipe.core.arrays import F64, I64
from mtpipe.core.jit import bare_helper, kernel
from mtpipe.core.settings.tune import Tune
from mtpipe.evaluate.bleu import (
    COLUMNS,
    LENGTH,
    MATCHES,
    ORDER,
    REFERENCE_LENGTH,
    TOTALS,
    bleu_of_rows,
    brevity_penalty,
)
from mtpipe.tune.line import Point, search
from mtpipe.tune.pool import best_rows
from mtpipe.tune.problem import Problem, weigh

START = 3.0  # the length of the starting weights, which sets how scores compare with gains
SOFTNESS = 0.01  # the brevity penalty sets in over about this share of the length, not at once


def mira(problem: Problem, weights: F64, settings: Tune, random: np.random.Generator) -> F64:
    weights = weights * START
    chosen = best_rows(problem.offsets, problem.scores(weights))
    total = np.zeros_like(weights)
    best = None
    for _ in range(settings.epochs):
        _epoch(problem, random.permutation(len(chosen)), settings.step, weights, total, chosen, problem.total(chosen))
        point = Point.at(problem, total.copy())  # the sum ranks hypotheses as the average does
        if best is None or point.bleu > best.bleu:
            best = point
    assert best is not None
    return search(problem, best, _length_direction(problem), _bleu_at_full_length).weights


def _bleu_at_full_length(statistics: F64) -> F64:
    """BLEU is nearly flat just below the references' length, so its own peak would wander from round to round."""
    return bleu_of_rows(statistics) * brevity_penalty(statistics)


def _length_direction(problem: Problem) -> F64:
    """The axis of the feature that follows the hypotheses' length most closely."""
    lengths = problem.statistics[LENGTH]
    covariance = np.einsum("fh,h->f", problem.features, lengths, dtype=np.float64)
    variance = np.einsum("fh,fh->f", problem.features, problem.features, dtype=np.float64)
    return np.eye(len(variance))[np.argmax(covariance**2 / variance)]


@bare_helper
def _fill_gradient(background: F64, gradient: F64) -> None:
    """How the background's BLEU, times its length, changes with each statistic."""
    length, reference = background[LENGTH] + 1, background[REFERENCE_LENGTH] + 1
    log_bleu = 0.0
    for n in range(ORDER):
        matches, totals = background[MATCHES + n] + 1, background[TOTALS + n] + 1
        log_bleu += np.log(matches / totals) / ORDER
        gradient[MATCHES + n], gradient[TOTALS + n] = 1 / (ORDER * matches), -1 / (ORDER * totals)
    short = 1 / (1 + np.exp((length / reference - 1) / SOFTNESS))
    gradient[LENGTH], gradient[REFERENCE_LENGTH] = short * reference / length**2, -short / length
    for column in range(COLUMNS):
        gradient[column] *= length * np.exp(log_bleu)


@bare_helper
def _best(scores: F64, gains: F64, sign: float) -> int:
    best, top = 0, -np.inf
    for i in range(len(scores)):
        if scores[i] + sign * gains[i] > top:
            best, top = i, scores[i] + sign * gains[i]
    return best


@kernel
def _epoch(problem: Problem, order: I64, step: float, weights: F64, total: F64, chosen: I64, background: F64) -> None:
    """One pass, which updates the weights, their running total, and each sentence's part of the background."""
    offsets, features, statistics, nonpositive = problem
    gradient = np.empty(COLUMNS, np.float64)
    for sentence in order:
        first, count = offsets[sentence], offsets[sentence + 1] - offsets[sentence]
        scores, gains = np.empty(count, np.float64), np.empty(count, np.float64)
        _fill_gradient(background, gradient)
        weigh(features, weights, first, scores)
        weigh(statistics, gradient, first, gains)
        hope, fear, favourite = _best(scores, gains, 1.0), _best(scores, gains, -1.0), _best(scores, gains, 0.0)

        for column in range(COLUMNS):
            background[column] += statistics[column, first + favourite] - statistics[column, chosen[sentence]]
        chosen[sentence] = first + favourite

        loss = gains[hope] - gains[fear] - (scores[hope] - scores[fear])
        distance = 0.0
        for feature in range(len(weights)):
            distance += (features[feature, first + hope] - features[feature, first + fear]) ** 2
        rate = min(step, loss / distance) if loss > 0 and distance > 0 else 0.0
        for feature in range(len(weights)):
            weights[feature] += rate * (features[feature, first + hope] - features[feature, first + fear])
            if nonpositive[feature] and weights[feature] > 0:
                weights[feature] = 0
            total[feature] += weights[feature]
