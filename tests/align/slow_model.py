"""The aligner's models, by listing every alignment."""

import itertools
import math
from collections import Counter

import numpy as np

from mtpipe.align.hmm import REACH, START_CLASS


def distance(start, end):
    return min(max(end - start, -REACH), REACH) + REACH


def model1(emissions):
    weights = emissions * ([1] * (emissions.shape[1] - 1) + [emissions.shape[1] - 1])
    return weights / weights.sum(axis=1, keepdims=True)


def hmm(emissions, classes, weights):
    """Returns the posteriors, the jumps taken and the jumps offered. The last column of `emissions` is for no link."""
    emitted, given = len(emissions), len(classes)
    class_at = dict(enumerate(classes)) | {-1: START_CLASS}
    totals = {at: sum(weights[kind, distance(at, end)] for end in range(given + 1)) for at, kind in class_at.items()}
    posteriors, jumps = np.zeros(emissions.shape), Counter()
    for alignment in itertools.product(range(given + 1), repeat=emitted):
        path = list(itertools.pairwise([-1, *(i for i in alignment if i < given), given]))
        weight = math.prod(float(emissions[j, i]) for j, i in enumerate(alignment))
        weight *= math.prod(float(weights[class_at[at], distance(at, end)] / totals[at]) for at, end in path)
        posteriors[range(emitted), alignment] += weight
        for jump in path:
            jumps[jump] += weight
    total = posteriors[0].sum()
    taken, offered = np.zeros(weights.shape), np.zeros(weights.shape)
    for (at, end), weight in jumps.items():
        taken[class_at[at], distance(at, end)] += weight / total
        for other in range(given + 1):
            offered[class_at[at], distance(at, other)] += weight / total / totals[at]
    return posteriors / total, taken, offered
