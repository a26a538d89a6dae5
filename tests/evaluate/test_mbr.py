import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.ragged import Ragged
from mtpipe.evaluate.mbr import expected_bleu, posteriors


def slow_bleu(words, reference):
    if not words:
        return float(not reference)
    product = 1
    for n in range(1, 5):
        own, other = (Counter(zip(*(text[k:] for k in range(n)), strict=False)) for text in (words, reference))
        product *= ((own & other).total() + (n > 1)) / (own.total() + (n > 1))
    return product**0.25 * math.exp(min(0, 1 - len(reference) / len(words)))


@given(st.lists(st.tuples(st.lists(st.integers(0, 2), max_size=12), st.floats(-5, 5)), min_size=1, max_size=6))
def test_agrees_with_the_definition(scored):
    translations, scores = zip(*scored, strict=True)
    chances = posteriors(np.array(scores), 0.7)
    expected = [np.dot(chances, [slow_bleu(one, other) for other in translations]) for one in translations]
    assert expected_bleu(Ragged.from_lists(translations), chances) == pytest.approx(expected)


def test_the_consensus_beats_a_lone_favourite():
    translations = Ragged.from_lists([[9, 8, 7, 6], [1, 2, 3, 4], [1, 2, 3, 5], [0, 2, 3, 4]])
    scores = np.array([-1000, -1000.2, -1000.3, -1000.4])
    assert expected_bleu(translations, posteriors(scores, 1)).argmax() == 1
    assert expected_bleu(translations, posteriors(scores, 100)).argmax() == 0
