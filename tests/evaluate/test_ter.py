import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu.metrics.lib_ter import translation_edit_rate

from mtpipe.evaluate.ter import count_edits


def assert_as_in_sacrebleu(hypothesis, reference):
    hypothesis, reference = np.array(hypothesis, np.int32), np.array(reference, np.int32)
    assert count_edits(hypothesis, reference) == translation_edit_rate(hypothesis.tolist(), reference.tolist())[0]


@given(*[st.lists(st.integers(0, 4), max_size=14)] * 2)
def test_edits_are_sacrebleus(hypothesis, reference):
    assert_as_in_sacrebleu(hypothesis, reference)


@pytest.mark.parametrize(
    ("words", "wanted", "vocabulary"), [(1, 130, 9), (2, 99, 9), (3, 160, 50), (90, 2, 9), (30, 80, 60), (30, 28, 2)]
)
def test_the_band_and_the_limit_on_trials(words, wanted, vocabulary):
    random = np.random.default_rng(0)
    assert_as_in_sacrebleu(random.integers(vocabulary, size=words), random.integers(vocabulary, size=wanted))


@pytest.mark.parametrize(("length", "moved"), [(30, 13), (54, 3), (60, 3)])
def test_the_limits_on_a_shift(length, moved):
    assert_as_in_sacrebleu(np.roll(np.arange(length), moved), np.arange(length))
