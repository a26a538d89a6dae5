import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.errors import InputError
from mtpipe.syntax.penn import read_trees, split_trees, write_trees
from tests.syntax.plain_trees import read, show, trees_of, words_of

TREES = trees_of(
    ["NN", "PRP$", "-NONE-", "-LRB-", "NN-HLN"], ["a", "é", "|||", "-LRB-", "b-RRB-c", "*"], ["S", "NP-SBJ=1-3", "VP=2"]
)


def cleaned(tree):
    label, below = tree
    if isinstance(below, list):
        below = [child for child in map(cleaned, below) if child]
    if label != "-NONE-" and below:
        return label if label.startswith("-") else re.split("[-=]", label)[0], below


def rewritten(texts, **options):
    return write_trees(*read_trees(texts, **options))


@given(st.lists(st.tuples(TREES, st.sampled_from(["{}", "({})", "( {} )", "(ROOT {})", "(TOP\t{})", "( (ROOT {}))"]))))
def test_reading_and_writing_agree_with_plain_recursion(cases):
    trees, words = read_trees([wrapper.format(show(tree)) for tree, wrapper in cases])
    expected = [cleaned(tree) for tree, _ in cases]
    assert write_trees(trees, words) == [show(("ROOT", [tree])) if tree else "" for tree in expected]
    assert words.to_pylist() == [words_of(tree) if tree else [] for tree in expected]


@given(st.lists(st.lists(st.sampled_from(["(", ")", " ", "(A b)", "(S ", "c", "(-NONE- *)"]), max_size=9).map("".join)))
def test_any_text_gives_a_tree_over_its_words_or_none(texts):
    for text, tree in zip(texts, rewritten(texts), strict=True):
        if tree:
            assert words_of(read(tree)) == words_of(cleaned(read(text)))


@pytest.mark.parametrize("text", ["", "(())", "()", "(S (A b)", "(A b))", "(A b c)", "(A b) (A b)", "(X (X a) (X b))"])
def test_a_failed_parse_has_no_nodes_and_harms_no_other(text):
    assert rewritten(["(A a)", text, "(B b)"]) == ["(ROOT (A a))", "", "(ROOT (B b))"]


def test_nodes_are_in_pre_order():
    (nodes, labels), _ = read_trees(["(S (NP (D a) (N b)) (V c))"])
    assert [labels[label] for label in nodes.label] == ["ROOT", "S", "NP", "D", "N", "V"]
    assert (nodes.start.tolist(), nodes.end.tolist()) == ([0, 0, 0, 0, 1, 2], [3, 3, 2, 1, 2, 3])
    assert nodes.parent.tolist() == [-1, 0, 1, 2, 2, 1]


def test_function_tags_can_stay_but_indices_go():
    assert rewritten(["(NP-SBJ=1-3 (N a))"], function_tags=True) == ["(ROOT (NP-SBJ (N a)))"]


def test_words_of_a_slice_are_written():
    trees, _ = read_trees(["(B b)"])
    assert write_trees(trees, read_trees(["(A a)", "(B c)"])[1][1:]) == ["(ROOT (B c))"]


def test_in_a_file_of_one_line_trees_every_line_counts():
    lines = ["(A a)", "", "(S (A b)", "(S (A c))", "( (S", "( (A d))", " (S (A e)", " (S (A f))", "junk", ""]
    assert list(split_trees(lines, "f")) == list(enumerate(map(str.strip, lines), 1))


@pytest.mark.parametrize("indent", ["  ", ""])
def test_trees_may_span_lines_with_blank_ones_between(indent):
    lines = ["(A a)", "", "(ROOT", f"{indent}(S (A b)", f"{indent}(A c))", ")", "", "(())", ""]
    numbers, texts = zip(*split_trees(lines, "f"), strict=True)
    assert numbers == (1, 3, 8)
    assert rewritten(texts) == ["(ROOT (A a))", "(ROOT (S (A b) (A c)))", ""]


@pytest.mark.parametrize("deep", [["(A " * 100_000 + "b" + ")" * 100_000], ["(A"] + [" (A"] * 100_000])
def test_endless_nesting_is_refused(deep):
    with pytest.raises(InputError, match=r"my\.trees, line 2: .* 1000 deep"):
        list(split_trees(["(A a)", *deep], "my.trees"))


def test_a_wide_tree_is_not_a_deep_one():
    assert len(list(split_trees(["(S" + " (A b)" * 5000 + ")"], "f"))) == 1
