import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sacrebleu import BLEU

from mtpipe.core.arrays import offsets_of
from mtpipe.core.ragged import Ragged
from mtpipe.evaluate.bleu import REFERENCE_LENGTH, bleu, sentence_statistics

words = st.lists(st.integers(-1, 2), max_size=9)


def text(ids):
    return " ".join(map(str, ids))


def statistics(hypotheses, sentence, references, brevity="closest"):
    flat = Ragged.from_lists(row for rows in references for row in rows)
    first = offsets_of(np.array([len(rows) for rows in references]))
    return sentence_statistics(Ragged.from_lists(hypotheses), np.array(sentence, np.int32), flat, first, brevity)


@given(st.lists(st.lists(words, max_size=3).filter(any), min_size=1, max_size=3), st.data())
def test_statistics_and_score_are_sacrebleus(references, data):
    sentence = data.draw(st.lists(st.integers(0, len(references) - 1), min_size=1, max_size=6))
    hypotheses = [data.draw(words) for _ in sentence]
    found = statistics(hypotheses, sentence, references)
    for row, hypothesis, s in zip(found, hypotheses, sentence, strict=True):
        expected = BLEU(tokenize="none").corpus_score([text(hypothesis)], [[text(r)] for r in references[s] if r])
        assert row.tolist() == [expected.sys_len, expected.ref_len, *expected.counts, *expected.totals]
        assert bleu(row) == pytest.approx(expected.score)


def test_nist_takes_the_shortest_reference_that_is_not_empty():
    references = [[[], [1, 2], [1, 2, 3, 4, 5]]]
    assert statistics([[1, 2, 3, 4]], [0], references, "shortest")[0, REFERENCE_LENGTH] == 2
    assert statistics([[1, 2, 3, 4]], [0], references, "closest")[0, REFERENCE_LENGTH] == 5


def test_a_sentence_without_references_counts_for_nothing():
    assert not statistics([[1, 2], [1]], [0, 1], [[[]], []]).any()
    assert bleu(np.zeros(10)) == 0
