import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core import heap
from mtpipe.core.arenas import Arena, Arenas, Full
from mtpipe.core.hashing import group
from mtpipe.core.jit import bare_kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.shuffle import read_bucket, split_rows, write_buckets
from mtpipe.core.sorting import by_group, columns_of, order_by, range_of_rows, sort_within
from mtpipe.core.stretches import Stretches, joined

rows = st.lists(st.lists(st.integers(-3, 2), max_size=4), max_size=30)


@given(rows, st.data())
def test_ragged_rows_survive_arrow_and_take(lists, data):
    ragged, cut = Ragged.from_lists(lists), len(lists) // 2
    assert Ragged.from_arrow(ragged.to_arrow()[cut:]).to_lists() == lists[cut:]
    assert (
        Ragged.from_bytes(pa.chunked_array([ragged.to_bytes()[cut:], ragged.to_bytes()])).to_lists()
        == lists[cut:] + lists
    )
    taken = data.draw(st.lists(st.integers(0, len(lists) - 1))) if lists else []
    assert ragged.take(np.array(taken, np.int64)).to_lists() == [lists[row] for row in taken]


@given(rows)
def test_groups_are_those_of_a_dictionary(lists):
    halves = Ragged.from_lists(row[:1] for row in lists), Ragged.from_lists(row[1:] for row in lists)
    groups, numbers = group(halves[1], group(halves[0])), {}
    assert groups.of_row.tolist() == [numbers.setdefault(tuple(row), len(numbers)) for row in lists]
    assert groups.total(np.ones(len(lists), np.int64)).tolist() == [lists.count(list(row)) for row in numbers]
    assert groups.first.tolist() == [lists.index(list(row)) for row in numbers]


@given(rows, rows)
def test_rows_sort_as_python_sorts_lists(lists, bounds):
    ragged = Ragged.from_lists(lists)
    assert order_by(*columns_of(ragged)).tolist() == sorted(range(len(lists)), key=lists.__getitem__)
    ranges = range_of_rows(ragged, Ragged.from_lists(sorted(bounds)))
    assert ranges.tolist() == [sum(bound <= row for bound in bounds) for row in lists]


far_apart = st.lists(st.lists(st.sampled_from([-(2**31), -129, -128, 0, 2**21 - 129, 2**21, 2**31 - 1]), max_size=5))


@given(far_apart, far_apart)
def test_ranges_hold_for_any_values(lists, bounds):
    ranges = range_of_rows(Ragged.from_lists(lists), Ragged.from_lists(sorted(bounds)))
    assert ranges.tolist() == [sum(bound <= row for bound in bounds) for row in lists]


@given(st.lists(st.tuples(st.sampled_from([15, 16, 17, 40]), st.sampled_from([0, 14, 15, 16, 33, 39]))))
def test_long_rows_differ_in_any_place(marks):
    lists, numbers = [tuple(int(k == place) for k in range(length)) for length, place in marks], {}
    assert group(Ragged.from_lists(lists)).of_row.tolist() == [numbers.setdefault(row, len(numbers)) for row in lists]


@given(rows, st.randoms())
def test_groups_sort_by_key_and_then_by_content(lists, chance):
    groups, keys = (np.array([chance.randrange(3) for _ in lists], np.int64) for _ in range(2))
    order, firsts = by_group(groups, 3)
    sort_within(order, firsts, keys, Stretches.of(Ragged.from_lists(lists)))
    assert order.tolist() == sorted(range(len(lists)), key=lambda row: (groups[row], keys[row], lists[row]))


@given(rows)
def test_joined_rows_sort_as_their_parts_do(lists):
    parts = lists, lists[::-1]
    whole = joined(*(Stretches.of(Ragged.from_lists(part)) for part in parts)).to_lists()
    pairs, places = list(zip(*parts, strict=True)), range(len(lists))
    assert sorted(places, key=whole.__getitem__) == sorted(places, key=pairs.__getitem__)


class Sorter(Arenas):
    queue = Arena(heap.ENTRY, 2)
    ordered = Arena(np.float32, 2)


@bare_kernel
def heap_sort(sorter, scores):
    for score in scores:
        heap.push(sorter.queue, sorter.queue.new(1), score, 0)
    while len(sorter.queue):
        sorter.ordered.append(sorter.queue[0].score)
        sorter.queue.truncate(heap.pop(sorter.queue, len(sorter.queue)))


@given(st.lists(st.integers(-5, 5), max_size=40))
def test_the_heap_sorts_in_arenas_that_grow(scores):
    sorter = Sorter()
    Arenas.retry(lambda: heap_sort(sorter, np.array(scores, np.float32)), sorter)
    assert sorter.view("ordered").tolist() == sorted(scores, reverse=True)


def test_a_full_arena_raises():
    with pytest.raises(Full):
        heap_sort(Sorter(), np.zeros(3, np.float32))


def test_a_shuffle_keeps_empty_buckets_in_place(tmp_path):
    values, paths = np.arange(10), [tmp_path / "a", tmp_path / "b"]
    for path in paths:
        write_buckets(path, (pa.table({"value": values[part]}) for part in split_rows(values % 2 * 2 + 1, 5)))
    found = [read_bucket(paths, bucket)["value"].to_pylist() for bucket in range(5)]
    assert found == [[], [0, 2, 4, 6, 8] * 2, [], [1, 3, 5, 7, 9] * 2, []]
