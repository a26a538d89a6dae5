"""The k-best lists of the dev set, gathered over the rounds of tuning."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F32, F64, I64, offsets_of
from mtpipe.core.files import made
from mtpipe.core.hashing import group
from mtpipe.core.jit import kernel
from mtpipe.core.ragged import Ragged
from mtpipe.evaluate.bleu import bleu


class Pool(NamedTuple):
    offsets: I64  # sentence s has hypotheses offsets[s] to offsets[s + 1], perhaps none
    features: F32  # [hypothesis, feature]
    statistics: F32  # [hypothesis, column of BLEU's statistics]

    def save(self, path: Path) -> None:
        with made(path).open("wb") as file:
            np.savez(file, offsets=self.offsets, features=self.features, statistics=self.statistics)

    @staticmethod
    def load(path: Path) -> Pool:
        with np.load(path) as arrays:
            return Pool(*(arrays[name] for name in Pool._fields))

    @staticmethod
    def concatenate(pools: Sequence[Pool]) -> Pool:
        """Joins pools of successive sentences."""
        return Pool(
            offsets_of(np.concatenate([np.diff(pool.offsets) for pool in pools])),
            np.concatenate([pool.features for pool in pools], dtype=np.float32),
            np.concatenate([pool.statistics for pool in pools], dtype=np.float32),
        )

    @staticmethod
    def merge(pools: Sequence[Pool]) -> Pool:
        """Joins pools of the same sentences. Of hypotheses equal in features and statistics, the first stays."""
        sentences, width = len(pools[0].offsets) - 1, pools[0].features.shape[1]
        if sentences == 0:
            return pools[0]
        merged = []
        for sentence in range(sentences):
            parts = [(pool, slice(*pool.offsets[sentence : sentence + 2])) for pool in pools]
            rows = np.block([[pool.features[part], pool.statistics[part]] for pool, part in parts])
            bits = np.add(rows, 0, dtype=np.float32).ravel().view(np.int32)  # adding 0 turns -0.0 into 0.0
            rows = rows[group(Ragged(np.arange(len(rows) + 1) * rows.shape[1], bits)).first]
            merged.append(Pool(np.array([0, len(rows)]), rows[:, :width], rows[:, width:]))
        return Pool.concatenate(merged)

    def best_statistics(self, weights: F64) -> F64:
        """The summed statistics of the hypotheses that these weights prefer."""
        scores = np.einsum("hf,f->h", self.features, weights)
        return self.statistics[best_rows(self.offsets, scores)].sum(axis=0, dtype=np.float64)

    def bleu(self, weights: F64) -> float:
        return bleu(self.best_statistics(weights))


@kernel
def best_rows(offsets: I64, scores: F64) -> I64:
    """The first hypothesis with the highest score, for each sentence that has any."""
    rows = np.empty(len(offsets) - 1, np.int64)
    count = 0
    for sentence in range(len(rows)):
        best = offsets[sentence]
        if best < offsets[sentence + 1]:
            for row in range(best + 1, offsets[sentence + 1]):
                if scores[row] > scores[best]:
                    best = row
            rows[count] = best
            count += 1
    return rows[:count]
