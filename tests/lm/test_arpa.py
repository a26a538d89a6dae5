import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.lm.arpa import Entries, Spellings, write_entries

WORDS = ["a", "اردو", "x" * 300_000]
PROBABILITIES = st.floats(2.0**-120, 1, width=32)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 2), PROBABILITIES, PROBABILITIES), min_size=1, max_size=6))
def test_lines_say_what_the_entries_do(tmp_path, rows):
    last, first, probabilities, backoffs = zip(*rows, strict=True)
    entries = Entries(np.array([last, first], np.int32), np.float32(probabilities), np.float32(backoffs))
    write_entries(tmp_path / "lines", entries, Spellings.of(pa.array(["skipped", *WORDS])[1:]))
    lines = (tmp_path / "lines").read_text(encoding="utf-8").splitlines()
    for line, (last, first, probability, backoff) in zip(lines, rows, strict=True):
        fields = line.split("\t")
        assert fields.pop(1) == f"{WORDS[first]} {WORDS[last]}"
        expected = np.log10([probability] if backoff == 1 else [probability, backoff])
        assert list(map(float, fields)) == pytest.approx(expected, rel=1e-6, abs=1e-6)
