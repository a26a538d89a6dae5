import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.arrays import offsets_of
from mtpipe.evaluate.bleu import bleu
from mtpipe.tune.pool import Pool
from tests.tune.pools import made_up

lists = st.lists(st.tuples(st.sampled_from([0.0, -0.0, 1.5]), st.integers(1, 2)), max_size=4)


def pool_of(sentences):
    rows = np.array([row for rows in sentences for row in rows], np.float32).reshape(-1, 2)
    return Pool(offsets_of(np.array([len(rows) for rows in sentences])), rows[:, :1], np.tile(rows[:, 1:], 10))


def assert_same(one, other):
    assert [part.tolist() for part in one] == [part.tolist() for part in other]


@given(st.lists(st.tuples(lists, lists), min_size=1, max_size=4))
def test_merging_drops_duplicates_within_a_sentence(sentences):
    old, new = zip(*sentences, strict=True)
    assert_same(Pool.merge([pool_of(old), pool_of(new)]), pool_of([list(dict.fromkeys(a + b)) for a, b in sentences]))
    assert_same(Pool.concatenate([pool_of(old), pool_of(new)]), pool_of(old + new))


def test_a_pool_comes_back_from_its_file(tmp_path):
    pool, _ = made_up(0, 3, 4)
    pool.save(tmp_path / "new" / "pool")
    assert_same(Pool.load(tmp_path / "new" / "pool"), pool)


def test_bleu_is_that_of_each_sentences_highest_score():
    pool, weights = made_up(0, 5, 7)
    rows = (pool.features @ weights).reshape(5, 7).argmax(axis=1) + pool.offsets[:-1]
    with_empty = pool._replace(offsets=np.repeat(pool.offsets, 2))
    assert with_empty.bleu(weights) == pytest.approx(bleu(pool.statistics[rows].sum(axis=0)))
