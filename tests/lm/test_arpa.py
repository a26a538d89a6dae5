import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.lm.arpa import Entries, Spellings, write_arpa

WORDS = ["اردو", "0123456789" * 30_000, "a", "b" * 15, "c" * 16]
WORD = st.integers(0, len(WORDS) - 1)
PROBABILITIES = st.floats(2.0**-120, 1 - 2.0**-15, width=32) | st.just(1.0)


@given(st.lists(st.tuples(WORD, WORD, PROBABILITIES, PROBABILITIES), min_size=1, max_size=6))
def test_lines_say_what_the_entries_do(tmp_path, rows):
    last, first, probabilities, backoffs = zip(*rows, strict=True)
    windows = np.array([last, first], np.int32)
    entries = Entries(windows, np.arange(len(rows), dtype=np.int32), np.float32(probabilities), np.float32(backoffs))
    write_arpa(tmp_path / "lines", Spellings.of(pa.array(["skipped", *WORDS])[1:]), [0, len(rows)], [[], [entries]])
    lines = (tmp_path / "lines").read_text(encoding="utf-8").splitlines()[7:-2]
    for line, (last, first, probability, backoff) in zip(lines, rows, strict=True):
        fields = line.split("\t")
        assert fields.pop(1) == f"{WORDS[first]} {WORDS[last]}"
        expected = np.log10([probability] if backoff == 1 else [probability, backoff])
        assert list(map(float, fields)) == pytest.approx(expected, rel=1e-6, abs=1e-6)
