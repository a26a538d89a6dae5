import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.ragged import Ragged
from mtpipe.syntax.moving import moved_trees, parse_unmoved
from mtpipe.syntax.penn import read_trees, write_trees
from mtpipe.text.pairs import LINK_SHIFT
from mtpipe.text.pipeline import TextOptions, TextPipeline
from mtpipe.text.speech import Move, marks_first, moved_links

MARKS = (".", "?", "!")
WORD = st.sampled_from(["a", "b", ",", *MARKS])
LINES = st.lists(st.lists(WORD, max_size=7), max_size=4)
TREE = st.recursive(WORD, lambda below: st.lists(below, min_size=1, max_size=3), max_leaves=8)


def lists(lines):
    return pa.array(lines, pa.list_(pa.string()))


def plain_order(line):
    if not line or line[-1] not in MARKS:
        return list(range(len(line)))
    order, start = [], 0
    for at, token in enumerate(line):
        if token in MARKS:
            order, start = [*order, at, *range(start, at)], at + 1
    return order


@given(LINES)
def test_the_move_agrees_with_a_plain_loop_and_can_be_undone(lines):
    moved = marks_first(lists(lines))
    assert moved.to_pylist() == [[line[at] for at in plain_order(line)] for line in lines]
    for line, back in zip(lines, Move.back(moved).tokens(moved).to_pylist(), strict=True):
        assert back == line or line[0] in MARKS


@given(st.lists(st.tuples(*[st.lists(WORD, min_size=1, max_size=5)] * 2), max_size=3), st.randoms())
def test_links_follow_their_words(pairs, random):
    links = [[(i, j) for i in range(len(s)) for j in range(len(t)) if random.random() < 0.4] for s, t in pairs]
    expected = [
        sorted(sum(map(str.isalpha, s[:i])) << LINK_SHIFT | plain_order(t).index(j) for i, j in own if s[i].isalpha())
        for (s, t), own in zip(pairs, links, strict=True)
    ]
    packed = Ragged.from_lists([i << LINK_SHIFT | j for i, j in own] for own in links)
    source, target = (lists([pair[side] for pair in pairs]) for side in (0, 1))
    assert moved_links(packed, source, Move.forward(target)).to_lists() == expected


def bracketed(tree, numbers):
    if isinstance(tree, str):
        return f"(T{next(numbers)} {tree})"
    return f"(P{next(numbers)} {' '.join(bracketed(below, numbers) for below in tree)})"


def words_below(trees, words):
    """For each label, the tags of the words under it that are no marks."""
    labels = [trees.labels[label] for label in trees.nodes.label]
    tags = [label for label in labels if label[0] == "T"]
    spans = zip(labels, trees.nodes.start, trees.nodes.end, strict=True)
    below = {label: [tags[at] for at in range(start, end) if words[at] not in MARKS] for label, start, end in spans}
    return tags, {label: some for label, some in below.items() if some}


@given(TREE)
def test_a_moved_tree_is_well_formed_and_its_phrases_keep_their_words(tree):
    trees, words = read_trees([bracketed(tree, iter(range(99)))])
    moved, moved_words = moved_trees(trees, Move.forward(words)), marks_first(words)
    again, _ = read_trees(write_trees(moved, moved_words))
    assert again.to_arrow() == moved.to_arrow()
    (tags, phrases), line = words_below(trees, words[0].as_py()), words[0].as_py()
    assert words_below(moved, moved_words[0].as_py()) == ([tags[at] for at in plain_order(line)], phrases)


def test_the_parser_sees_the_marks_in_place_and_a_failed_parse_stays_failed():
    def parse(lines):
        assert lines.to_pylist() == [["no", "!"], ["go", ".", "who", "?"]]
        return read_trees(["", "( (S (VP (VB go)) (. .)) (SBARQ (WP who) (. ?)))"])[0]

    lines = lists([["!", "no"], [".", "go", "?", "who"]])
    trees = parse_unmoved(parse, lines)
    assert write_trees(trees, lines) == ["", "(ROOT (S (. .) (VP (VB go))) (SBARQ (. ?) (WP who)))"]
    assert trees.nodes.start.dtype == np.int32


def test_speech_goes_in_bare_and_comes_out_punctuated():
    pipeline = TextPipeline(TextOptions("es", "en", speech=True))
    assert pipeline.source_tokens(["¿Dónde está, Ana? 5 %", "..."]).to_pylist() == [
        ["dónde", "está", "ana", "5", "%"],
        [],
    ]
    outputs = [". yes , Ana ? where is it", "well . I go", ". yes .", ". so ?", "? what !", ""]
    expected = ["Yes, Ana. Where is it?", "Well. I go", "Yes.", "So?", "What?!", ""]
    assert pipeline.output([line.split() for line in outputs]) == expected
