import numpy as np
import pytest

from mtpipe.core.settings.tune import Tune
from mtpipe.evaluate.bleu import LENGTH, REFERENCE_LENGTH
from mtpipe.tune import optimise
from mtpipe.tune.pool import Pool
from tests.tune.pools import made_up

FREE = np.zeros(8, bool)
START = np.array([-0.5, 0.01, -1, 0.3, 0.1, 1, 0.1, 0.01])
DEV, BEST = made_up(0)
TEST, _ = made_up(1, sentences=1000)

pytestmark = pytest.mark.parametrize("method", ["mira", "mert"])


@pytest.mark.parametrize("seed", [0, 1])
def test_weights_carry_over_to_unseen_sentences_at_the_right_length(method, seed):
    weights = optimise(DEV, START, Tune(method=method, seed=seed), 0, FREE)
    assert TEST.bleu(START) + 15 < TEST.bleu(BEST) - 1.5 < TEST.bleu(weights)
    statistics = TEST.best_statistics(weights)
    assert statistics[LENGTH] / statistics[REFERENCE_LENGTH] == pytest.approx(1, abs=0.03)


def test_the_seed_and_the_round_decide_the_result(method):
    def run(seed, round):
        return optimise(DEV, START, Tune(method=method, seed=seed), round, FREE).tolist()

    assert run(1, 2) == run(1, 2)
    assert run(2, 2) != run(1, 2) != run(1, 3)


def test_units_do_not_matter_and_the_scale_of_the_weights_stays(method):
    units = 2.0 ** np.array([0, 8, -6, 3, 0, -2, 1, 5])
    weights = optimise(DEV, START, Tune(method=method), 0, FREE)
    scaled = DEV._replace(features=(DEV.features * units).astype(np.float32))
    assert optimise(scaled, 4 * START / units, Tune(method=method), 0, FREE) == pytest.approx(4 * weights / units)
    spread = np.sqrt(DEV.features.reshape(200, 60, 8).var(axis=1).mean(axis=0))
    assert np.linalg.norm(weights * spread) == pytest.approx(np.linalg.norm(START * spread), rel=1e-3)


def test_flagged_weights_never_end_above_zero(method):
    flagged = np.array([0, 0, 1, 1, 0, 1, 0, 0], bool)
    weights = optimise(DEV, START, Tune(method=method), 0, flagged)
    assert (weights[flagged] <= 0).all() and weights[3] < 0 < weights[1]


def test_a_feature_that_only_rounding_moves_keeps_its_weight(method):
    features = DEV.features.copy()
    features[:, 7] = -100 + 1e-5 * (np.arange(len(features)) % 2)
    assert optimise(DEV._replace(features=features), START, Tune(method=method), 0, FREE)[7] == START[7]


def test_tuning_can_start_from_zero(method):
    assert DEV.bleu(optimise(DEV, np.zeros(8), Tune(method=method), 0, FREE)) > DEV.bleu(BEST) - 1.5


@pytest.mark.parametrize("offsets", [[0], [0, 0], [0, 1, 1, 2], [0, 0, 1, 5, 5]])
def test_sentences_may_have_no_hypothesis_or_one(method, offsets):
    pool = Pool(np.array(offsets), DEV.features[: offsets[-1]], DEV.statistics[: offsets[-1]])
    weights = optimise(pool, START, Tune(method=method), 0, FREE)
    assert np.isfinite(weights).all() and pool.bleu(weights) >= pool.bleu(START)
