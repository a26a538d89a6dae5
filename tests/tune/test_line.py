from itertools import combinations, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.tune import line
from mtpipe.tune.problem import standardise
from tests.tune.pools import made_up


def best_by_trying_every_crossing(problem, weights, direction):
    scores, slopes = weights @ problem.features, direction @ problem.features
    reach = line.REACH * np.linalg.norm(weights) / np.linalg.norm(direction)
    steps = {-reach, reach, *(-weights / direction)}
    for first, last in pairwise(problem.offsets):
        pairs = combinations(range(first, last), 2)
        steps |= {(scores[a] - scores[b]) / (slopes[b] - slopes[a]) for a, b in pairs if slopes[a] != slopes[b]}
    edges = sorted(step for step in steps if abs(step) <= reach)
    points = [weights + (low + high) / 2 * direction for low, high in pairwise(edges) if high - low > 1e-6]
    return max(line.Point.at(problem, point).bleu for point in points if (point[problem.nonpositive] <= 0).all())


@given(st.integers(0, 10**6), st.booleans())
def test_the_search_finds_the_best_point_of_the_line(seed, coarse):
    random = np.random.default_rng(seed)
    pool, _ = made_up(seed, sentences=4, hypotheses=6, width=4)
    if coarse:  # many equal and parallel lines
        pool = pool._replace(features=random.integers(0, 2, pool.features.shape).astype(np.float32))
    problem, _ = standardise(pool, random.random(4) < 0.3)
    weights, direction = random.normal(size=(2, len(problem.features)))
    weights = np.where(problem.nonpositive, -abs(weights), weights)
    found = line.search(problem, line.Point.at(problem, weights), direction)
    assert found.bleu == pytest.approx(best_by_trying_every_crossing(problem, weights, direction))
    assert found.bleu == pytest.approx(line.Point.at(problem, found.weights).bleu)
