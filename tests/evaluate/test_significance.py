import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import BLEU

from mtpipe.core.errors import InputError
from mtpipe.core.settings.evaluate import Evaluate
from mtpipe.evaluate.metrics import Scorer
from mtpipe.evaluate.significance import estimate

SCORER = Scorer(Evaluate(), "en", tokenized=True)
WORDS = np.random.default_rng(0).integers(1000, size=(120, 10))


def texts(words):
    return [" ".join(map(str, row)) for row in words]


def translations(errors, seed):
    return texts(np.where(np.random.default_rng(seed).random(WORDS.shape) < errors, -1, WORDS))


def system(errors, seed=1):
    return SCORER.statistics(translations(errors, seed), [[text] for text in texts(WORDS)])


@given(st.text("ab ", max_size=12), st.text("ab ", max_size=12).filter(str.strip))
def test_the_vectorised_scores_are_sacrebleus(hypothesis, reference):
    statistics = SCORER.statistics([hypothesis], [[reference]])
    for metric in ("bleu", "chrf"):
        assert estimate([statistics], metric, samples=2).score == pytest.approx(SCORER.summary(statistics)[metric])


def test_the_interval_is_as_wide_as_sacrebleus_and_seeded():
    run = system(0.3)
    found = estimate([run], "bleu")
    theirs = BLEU(tokenize="none").corpus_score(translations(0.3, 1), [texts(WORDS)], n_bootstrap=1000)
    assert found.low < theirs.score < found.high
    assert (found.high - found.low) / 2 == pytest.approx(theirs._ci, rel=0.15)
    assert found == estimate([run], "bleu") != estimate([run], "bleu", seed=1)
    assert found.spread is None and found.p_value is None


@pytest.mark.parametrize("metric", ["bleu", "chrf"])
def test_pairing_finds_a_small_steady_gain_and_no_gain_from_luck(metric):
    baseline, better = [system(0.3)], [system(0.28)]
    found = estimate(better, metric, baseline)
    assert found.p_value < 0.01 and found.low < estimate(baseline, metric).score
    assert estimate(baseline, metric, better).p_value == found.p_value
    assert estimate(baseline, metric, baseline).p_value == 1
    assert estimate([system(0.3, seed=2)], metric, baseline).p_value > 0.05


def test_a_gain_that_one_lucky_run_makes_is_not_significant():
    baseline, runs = [system(0.3)], [system(0.3), system(0.31), system(0.2)]
    found, scores = estimate(runs, "bleu", baseline), [SCORER.summary(run)["bleu"] for run in runs]
    assert (found.score, found.spread) == pytest.approx((np.mean(scores), np.std(scores, ddof=1)))
    assert found.p_value > 0.05 > estimate([system(0.27)] * 3, "bleu", baseline).p_value


def test_different_test_sets_are_refused():
    with pytest.raises(InputError, match="different test sets"):
        estimate([system(0.3)], "bleu", [system(0.3).slice(1)])
