"""Bootstrap confidence intervals and paired tests (Koehn 2004), from the statistics that scoring keeps.

A system is one or more runs, such as tunings with different seeds, and its score is their mean (Clark et al. 2011).
Each bootstrap sample draws sentences, the same for every system, and also draws runs, so that noise from tuning
widens the intervals just as noise from the choice of test sentences does.
"""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
from sacrebleu.metrics import CHRF

from mtpipe.core.arrays import F64
from mtpipe.core.errors import InputError
from mtpipe.evaluate.bleu import bleu_of_rows
from mtpipe.evaluate.metrics import statistics_of

Metric = Literal["bleu", "bleu_uncased", "chrf"]
CONFIDENCE = 0.95
_BATCH = 100  # samples drawn at once, which bounds memory


class Estimate(NamedTuple):
    score: float  # the mean over runs
    low: float  # the ends of its 95% interval
    high: float
    spread: float | None  # the standard deviation over runs, if there are several
    p_value: float | None  # two-sided, for the difference from the baseline, if there is one


def chrf_of_rows(statistics: F64) -> F64:
    """chrF for each row of summed statistics: n-grams of the hypothesis, of the reference and of both, by order."""
    produced, wanted, matched = (statistics[..., column::3] for column in range(3))
    orders = np.maximum(((produced > 0) & (wanted > 0)).sum(axis=-1), 1)
    precision, recall = ((matched / np.maximum(total, 1)).sum(axis=-1) / orders for total in (produced, wanted))
    weight = CHRF.BETA**2
    return 100 * (1 + weight) * precision * recall / np.maximum(weight * precision + recall, np.finfo(float).tiny)


_FORMULAS: dict[str, Callable[[F64], F64]] = {"bleu": bleu_of_rows, "bleu_uncased": bleu_of_rows, "chrf": chrf_of_rows}


def estimate(
    runs: Sequence[pa.Table], metric: Metric, baseline: Sequence[pa.Table] = (), samples: int = 1000, seed: int = 0
) -> Estimate:
    """A system's score and how sure it is. Each run is a table from `Scorer.statistics`, for the same test set."""
    reference_lengths = [statistics_of(run, "ter")[:, 1] for run in (*runs, *baseline)]
    if not all(np.array_equal(lengths, reference_lengths[0]) for lengths in reference_lengths):
        raise InputError("These systems were scored on different test sets. Compare systems that share data.test.")
    scores, sampled = _bootstrap(runs, metric, samples, seed, stream=1)
    low, high = np.quantile(sampled, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    p_value = None
    if baseline:
        baseline_scores, baseline_sampled = _bootstrap(baseline, metric, samples, seed, stream=2)
        difference = scores.mean() - baseline_scores.mean()
        chance = sampled - baseline_sampled - difference  # what equally good systems would differ by
        p_value = float((np.sum(np.abs(chance) >= abs(difference)) + 1) / (samples + 1))
    spread = float(scores.std(ddof=1)) if len(runs) > 1 else None
    return Estimate(float(scores.mean()), float(low), float(high), spread, p_value)


def _bootstrap(runs: Sequence[pa.Table], metric: Metric, samples: int, seed: int, stream: int) -> tuple[F64, F64]:
    """Each run's score, and the mean score in each sample. The seed alone picks sentences; `stream` also picks runs."""
    formula, rows = _FORMULAS[metric], np.stack([statistics_of(run, metric) for run in runs])
    sentences, random = rows.shape[1], np.random.default_rng([seed, 0])
    batches = []
    for done in range(0, samples, _BATCH):
        draws = random.multinomial(sentences, np.full(sentences, 1 / sentences), min(_BATCH, samples - done))
        batches.append(formula(draws.astype(np.float64) @ rows))
    drawn_runs = np.random.default_rng([seed, stream]).integers(len(runs), size=(len(runs), samples))
    return formula(rows.sum(axis=1)), np.take_along_axis(np.hstack(batches), drawn_runs, axis=0).mean(axis=0)
