from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.align.symmetrize import symmetrize
from mtpipe.core.settings.align import Symmetrization
from mtpipe.text.pairs import LINK_SHIFT

THRESHOLD = 0.4


def slow_symmetrize(grids, method):
    forward, backward, mean = ({*zip(*np.nonzero(g >= THRESHOLD), strict=True)} for g in (*grids, grids.mean(axis=0)))
    simple = {"union": forward | backward, "source-to-target": forward, "target-to-source": backward, "posterior": mean}
    links, before = simple.get(method, forward & backward), None

    def free(i, j):
        return all(i != source for source, _ in links), all(j != target for _, target in links)

    while method.startswith("grow") and links != before:
        before = set(links)
        for i, j in sorted(forward | backward):
            if any(free(i, j)) and any(abs(i - source) <= 1 and abs(j - target) <= 1 for source, target in links):
                links.add((i, j))
    if "final" in method:
        for link in sorted(forward) + sorted(backward):
            if (all if method.endswith("and") else any)(free(*link)):
                links.add(link)
    return sorted(links)


def fast_symmetrize(pairs, method):
    posteriors = np.hstack([grids.reshape(2, -1) for grids in pairs])
    lengths = (np.array([grids.shape[side] for grids in pairs]) for side in (1, 2))
    links = symmetrize(posteriors, *lengths, method, THRESHOLD)
    return [[divmod(link, 1 << LINK_SHIFT) for link in row] for row in links.to_lists()]


@pytest.mark.parametrize("method", get_args(Symmetrization))
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), min_size=1, max_size=4), st.integers(0))
def test_agrees_with_sets(method, shapes, seed):
    random = np.random.default_rng(seed)
    pairs = [random.random((2, *shape), np.float32) ** 4 for shape in shapes]
    assert fast_symmetrize(pairs, method) == [slow_symmetrize(grids, method) for grids in pairs]


def test_each_method_adds_to_the_one_before():
    grids = np.zeros((2, 5, 6), np.float32)
    grids[:, 0, 0] = grids[0, 1, 1] = grids[1, 3, 3] = grids[1, 0, 5] = grids[1, 1, 3] = 1
    links = [(0, 0)]
    assert fast_symmetrize([grids], "intersection") == [links]
    assert fast_symmetrize([grids], "grow-diag") == [[*links, (1, 1)]]
    assert fast_symmetrize([grids], "grow-diag-final-and") == [[*links, (1, 1), (3, 3)]]
    assert fast_symmetrize([grids], "grow-diag-final") == [[*links, (0, 5), (1, 1), (1, 3), (3, 3)]]
