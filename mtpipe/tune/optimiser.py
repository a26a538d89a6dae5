"""One round's search for better weights."""

import numpy as np

from mtpipe.core.arrays import F64, Bools
from mtpipe.core.settings.tune import Tune
from mtpipe.tune.mert import mert
from mtpipe.tune.mira import mira
from mtpipe.tune.pool import Pool
from mtpipe.tune.problem import standardise

METHODS = {"mira": mira, "mert": mert}


def optimise(pool: Pool, weights: F64, settings: Tune, round: int, nonpositive: Bools) -> F64:
    """Weights that choose better hypotheses from the pool. Those flagged `nonpositive` are at most 0.

    A feature that never varies within a sentence keeps its weight. The others keep their joint length, measured in
    the features' spreads, because the decoder's beams are in units of model score.
    """
    weights = np.where(nonpositive, np.minimum(weights, 0), weights).astype(np.float64)
    problem, spread = standardise(pool, nonpositive)
    free = spread > 0
    if free.any():
        start = weights[free] * spread[free]
        length = np.linalg.norm(start) or 1.0
        found = METHODS[settings.method](
            problem, start / length, settings, np.random.default_rng([settings.seed, round])
        )
        if found.any():
            weights[free] = found * (length / np.linalg.norm(found)) / spread[free]
    return weights
