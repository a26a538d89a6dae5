from hypothesis import given, settings
from hypothesis import strategies as st

from mtpipe.core.ragged import Ragged
from mtpipe.grammar.matching import IndexedText


def covers(side, words):
    if not side or not words:
        return not side and not words
    if side[0] >= 0:
        return side[0] == words[0] and covers(side[1:], words[1:])
    return any(covers(side[1:], words[cut:]) for cut in range(1, len(words) + 1))


@settings(max_examples=200)
@given(
    st.lists(st.lists(st.integers(-2, 3), min_size=1, max_size=5), max_size=25),
    st.lists(st.lists(st.integers(-1, 2), max_size=9), max_size=3),
    st.integers(1, 9),
)
def test_matching_agrees_with_trying_every_span(sides, text, max_span):
    spans = [line[start : start + size] for line in text for start in range(len(line)) for size in range(max_span + 1)]
    expected = [max(side) < 0 or any(covers(side, span) for span in spans) for side in sides]
    assert IndexedText.of(Ragged.from_lists(text), 4).matches(Ragged.from_lists(sides), max_span).tolist() == expected
