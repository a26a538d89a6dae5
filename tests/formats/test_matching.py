import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.decode import Search
from mtpipe.grammar.matching import IndexedText
from mtpipe.model.filtering import Filter
from mtpipe.text.pipeline import TextOptions, TextPipeline


def covers(side, words):
    if not side or not words:
        return not side and not words
    if side[0] >= 0:
        return side[0] == words[0] and covers(side[1:], words[1:])
    return any(covers(side[1:], words[cut:]) for cut in range(1, len(words) + 1))


def matches(lattices, sides, max_span):
    _, start, end = np.array([arc for arcs in lattices for arc in arcs], np.int64).reshape(-1, 3).T
    words = Ragged.from_lists([arc[0] for arc in arcs] for arcs in lattices)
    return IndexedText.of(words, start, end, 4).matches(Ragged.from_lists(sides), max_span).tolist()


SIDES = st.lists(st.lists(st.integers(-2, 3), min_size=1, max_size=5), max_size=25)


@settings(max_examples=200)
@given(
    SIDES,
    st.lists(st.lists(st.integers(-1, 2), max_size=9), max_size=3),
    st.integers(1, 9),
)
def test_matching_agrees_with_trying_every_span(sides, text, max_span):
    spans = [line[start : start + size] for line in text for start in range(len(line)) for size in range(max_span + 1)]
    expected = [max(side) < 0 or any(covers(side, span) for span in spans) for side in sides]
    straight = [[(word, at, at + 1) for at, word in enumerate(line)] for line in text]
    assert matches(straight, sides, max_span) == expected


def paths(arcs, node):
    return [[], *([word, *rest] for word, start, end in arcs if start == node for rest in paths(arcs, end))]


ARCS = st.tuples(st.integers(-1, 2), st.integers(0, 4), st.integers(1, 3)).map(lambda arc: (*arc[:2], sum(arc[1:])))


@settings(max_examples=200)
@given(SIDES, st.lists(st.lists(ARCS, max_size=9), max_size=3), st.integers(1, 5))
def test_in_lattices_every_side_on_a_path_matches_and_no_phrase_that_is_on_none(sides, lattices, max_span):
    spans = [path for arcs in lattices for node in range(5) for path in paths(arcs, node)]
    for side, found in zip(sides, matches(lattices, sides, max_span), strict=True):
        lengths = [len(span) for span in spans if covers(side, span)]
        assert found or min(lengths, default=99) > max_span
        assert not found or lengths or min(side) < 0


@pytest.mark.parametrize(("for_peer", "expected"), [(False, [True, True, True, False]), (True, [True] + [False] * 3)])
def test_a_filter_of_chinese_words_keeps_the_rules_of_other_segmentations(tmp_path, for_peer, expected):
    pytest.importorskip("jieba")
    (tmp_path / "in").write_text("\n我喜欢北京\n", encoding="utf-8")
    text = TextPipeline(TextOptions("zh", "en", case="true", chinese="jieba"))
    index = Filter.read(str(tmp_path / "in"), "utf-8", text, Search(), for_peer).indexed(
        pa.array(["北京", "北", "欢北", "京"])
    )
    assert index.matches(Ragged.from_lists([[0], [1, 3], [2, 3], [3, 1]])).tolist() == expected
