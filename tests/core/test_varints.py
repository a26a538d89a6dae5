import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.ragged import Ragged
from mtpipe.core.stretches import Stretches
from mtpipe.core.varints import expand, squeeze
from mtpipe.core.vectors import LOWEST

PLAIN = 0xF000 + LOWEST
LINKS = st.builds(lambda i, j: i << 16 | j, st.integers(0, 64), st.integers(0, 64))
SMALL = st.integers(LOWEST, PLAIN) | st.sampled_from([LOWEST, PLAIN - 1, PLAIN]) | LINKS
VALUES = st.lists(SMALL, max_size=40) | st.lists(SMALL | st.integers(LOWEST, 2**31 - 1), max_size=5)
NUMBERS = st.integers(0, 2**61 - 1) | st.sampled_from([31, 32, 2**13 - 1, 2**13, 2**61 - 1])
ROWS = st.lists(st.tuples(VALUES, st.lists(NUMBERS, min_size=4, max_size=4)), max_size=5)


def plain_size(values, numbers):
    def size(integers):
        return sum(-(-(integer.bit_length() + 3) // 8) for integer in integers)

    short = all(value < PLAIN or max(divmod(value, 1 << 16)) < 64 for value in values)
    return size([2 * len(values), *numbers]) + (2 * len(values) if short else size(v - LOWEST for v in values))


def squeezed(rows):
    values, numbers = Ragged.from_lists(row for row, _ in rows), np.array([n for _, n in rows], int).reshape(-1, 4)
    return squeeze(Stretches.of(values), list(numbers.T), np.arange(len(rows), dtype=np.int32))[0]


@given(ROWS)
def test_each_integer_takes_the_fewest_bytes(rows):
    assert len(squeezed(rows)) == sum(plain_size(*row) for row in rows)


@given(ROWS, st.data())
def test_rows_come_back_from_bytes_that_are_cut_anywhere(rows, data):
    whole, rest, found = squeezed(rows), np.zeros(0, np.uint8), []
    cut = data.draw(st.integers(0, len(whole)))
    for chunk in whole[:cut], whole[cut:]:
        values, numbers, rest = expand([rest, chunk], 4)
        found += zip(values.to_lists(), np.transpose(numbers).tolist(), strict=True)
    assert found == rows and not len(rest)
