"""Made-up k-best lists whose best weights are known."""

import numpy as np

from mtpipe.core.arrays import offsets_of
from mtpipe.tune.pool import Pool

WORDS = 0  # the feature that counts words


def made_up(seed, sentences=200, hypotheses=60, width=8):
    """A pool, and weights that are about the best for it. The next three features tell quality; the rest are noise."""
    random = np.random.default_rng(seed)
    rows = sentences * hypotheses
    reference = np.repeat(random.integers(10, 30, sentences), hypotheses)
    length = reference + random.integers(-5, 4, rows)
    signals = random.normal(size=(rows, width))
    quality = signals[:, 1] + 0.6 * signals[:, 2] - 0.6 * signals[:, 3] + random.normal(size=rows)
    totals = length[:, None] - np.arange(4)
    precision = (1 / (1 + np.exp(-0.3 * quality[:, None]))) ** (1 + 0.6 * np.arange(4))
    matches = random.binomial(np.minimum(totals, (reference[:, None] - np.arange(4) + totals) // 2), precision)
    scales = np.resize([1, 20, 0.05, 1, 5, 0.3], width)
    features = scales * (signals - 5)
    features[:, WORDS] = length
    best = np.zeros(width)
    best[:4] = [0.15, 1, 0.6, -0.6]
    statistics = np.column_stack([length, reference, matches, totals])
    pool = Pool(offsets_of(np.full(sentences, hypotheses)), features.astype(np.float32), statistics.astype(np.float32))
    return pool, best / scales
