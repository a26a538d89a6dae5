import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.ragged import Ragged
from mtpipe.core.varints import HIGHEST, LOWEST, expand, squeeze

EDGES = [(1 << bits) + LOWEST - less for bits in (6, 14, 22) for less in (0, 1)]
ROWS = st.lists(st.lists(st.integers(LOWEST, HIGHEST) | st.sampled_from([LOWEST, *EDGES, HIGHEST]), max_size=6))


def plain(value):
    code = (value - LOWEST) << 2
    size = max(1, -(-code.bit_length() // 8))
    return (code | size - 1).to_bytes(size, "little")


@given(ROWS)
def test_each_value_takes_the_fewest_bytes(rows):
    assert squeeze(Ragged.from_lists(rows)).to_pylist() == [b"".join(map(plain, row)) for row in rows]


@given(ROWS, ROWS)
def test_rows_come_back_from_chunks_and_slices(first, second):
    chunks = [squeeze(Ragged.from_lists(rows)) for rows in (first, second)]
    assert expand(pa.chunked_array(chunks)).to_lists() == first + second
    assert expand(chunks[0][1:]).to_lists() == first[1:]
