import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.ragged import Ragged
from mtpipe.core.stretches import Stretches
from mtpipe.core.varints import LOWEST, expand, squeeze

EDGES = [0, *((1 << bits) - less for bits in (8, 16, 24) for less in (0, 1))]
VALUES = st.integers(LOWEST, 2**31 - 1) | st.sampled_from([edge + LOWEST for edge in EDGES])
NUMBERS = st.integers(0, 2**62) | st.sampled_from(EDGES)
ROWS = st.lists(st.tuples(st.lists(VALUES, max_size=9), st.lists(NUMBERS, min_size=4, max_size=4)))


def plain(integers):
    data = b""
    for first in range(0, len(integers), 4):
        four = integers[first : first + 4]
        codes = [sum(value >= 1 << bits for bits in (8, 16, 24)) for value in four]
        data += bytes([sum(code << 2 * k for k, code in enumerate(codes))])
        data += b"".join(value.to_bytes((1, 2, 3, 8)[code], "little") for value, code in zip(four, codes, strict=True))
    return data


def squeezed(rows):
    values, numbers = Ragged.from_lists(row for row, _ in rows), np.array([n for _, n in rows], int).reshape(-1, 4)
    return squeeze(Stretches.of(values), list(numbers.T), np.arange(len(rows), dtype=np.int32))[0].tobytes()


@given(ROWS)
def test_each_integer_takes_the_fewest_bytes(rows):
    expected = [plain([len(row), *numbers]) + plain([value - LOWEST for value in row]) for row, numbers in rows]
    assert len(squeezed(rows)) == len(b"".join(expected))


@given(ROWS, st.data())
def test_rows_come_back_from_bytes_that_are_cut_anywhere(rows, data):
    whole, rest, found = squeezed(rows), b"", []
    cut = data.draw(st.integers(0, len(whole)))
    for chunk in whole[:cut], whole[cut:]:
        values, numbers, rest = expand(rest + chunk, 4)
        found += zip(values.to_lists(), np.transpose(numbers).tolist(), strict=True)
    assert found == rows and not rest
