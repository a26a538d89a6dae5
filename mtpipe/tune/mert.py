"""Minimum error rate training (Och 2003), with random directions (Cer et al. 2008) and restarts."""

import numpy as np

from mtpipe.core.arrays import F64
from mtpipe.core.settings.tune import Tune
from mtpipe.tune.line import Point, search
from mtpipe.tune.problem import Problem

SWEEPS = 4  # the most passes over the directions from one starting point
CONVERGED = 0.05  # a sweep that gains less BLEU than this is the last
SCATTER = 0.5  # how far a restart lies from the current weights, whose length is 1


def mert(problem: Problem, weights: F64, settings: Tune, random: np.random.Generator) -> F64:
    noise = random.normal(0, SCATTER / np.sqrt(len(weights)), (settings.restarts, len(weights)))
    starts = [weights, *problem.allowed(weights + noise)]
    peaks = (_climb(problem, start, settings.directions, random) for start in starts)
    return max(peaks, key=lambda peak: peak.bleu).weights


def _climb(problem: Problem, weights: F64, directions: int, random: np.random.Generator) -> Point:
    point = Point.at(problem, weights)
    for _ in range(SWEEPS):
        before = point.bleu
        lines = np.vstack([np.eye(len(weights)), random.normal(size=(directions, len(weights)))])
        for direction in random.permutation(lines):
            point = search(problem, point, direction)
        if point.bleu - before < CONVERGED:
            break
    return point
