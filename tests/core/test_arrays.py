from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.arrays import offsets_of, places_of, start_array, sum_by_key


@given(st.lists(st.integers(0, 4)))
def test_places_count_from_the_start_of_each_row(lengths):
    assert places_of(offsets_of(np.array(lengths, np.int64))).tolist() == [k for n in lengths for k in range(n)]


@given(st.lists(st.tuples(st.integers(-3, 3), st.integers(1, 2**40))))
def test_sums_by_key_are_those_of_a_counter(rows):
    keys, sums = sum_by_key(*np.array(rows, np.int64).reshape(-1, 2).T)
    expected = sum((Counter({key: count}) for key, count in rows), Counter())
    assert sums.dtype == np.int64 and list(zip(keys.tolist(), sums.tolist(), strict=True)) == sorted(expected.items())


def test_an_array_can_be_written_in_pieces(tmp_path):
    values = np.arange(5, dtype=np.float32)
    with (tmp_path / "a.npy").open("wb") as file:
        start_array(file, np.float32, 5)
        file.writelines([values[:2].data, values[2:].data])
    assert np.load(tmp_path / "a.npy").tolist() == values.tolist()
