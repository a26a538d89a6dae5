import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.syntax.binarize import binarize
from mtpipe.syntax.heads import head_children
from mtpipe.syntax.penn import read_trees, write_trees
from tests.syntax.plain_trees import show, trees_of


def binarized(texts, how):
    trees, words = read_trees(texts)
    return write_trees(binarize(trees, how), words)


def head_place(label, children):
    """Asks about one production at a time."""
    trees, _ = read_trees([show(("FRAG", [(label, [(child[0], "w") for child in children])]))])
    return head_children(trees)[2] - 3


def slowly(tree, how):
    label, below = tree
    if isinstance(below, str):
        return tree
    seed = {"left": 0, "right": len(below) - 1, "head": head_place(label, below)}[how]
    children = [slowly(child, how) for child in below]
    while len(children) > 2:
        seed = min(seed, len(children) - 2)
        children[seed : seed + 2] = [(f"@{label}", children[seed : seed + 2])]
    return label, children


@given(
    st.lists(trees_of(["NN", "VB", "IN", ","], ["w"], ["S", "NP", "VP", "PP", "Q"]), max_size=3),
    st.sampled_from(["head", "left", "right"]),
)
def test_binarizing_equals_its_twin(trees, how):
    expected = [show(("ROOT", [slowly(tree, how)])) for tree in trees]
    assert binarized(["", *map(show, trees)], how) == ["", *expected]


@pytest.mark.parametrize(
    ("production", "head"),
    [
        ("S NP VP .", 1),
        ("NP DT NN NN", 2),
        ("NP NP , NP", 0),
        ("VP RB VBD NP", 1),
        ("PP RB IN NP", 1),
        ("Q , A B", 1),
    ],
)
def test_heads(production, head):
    label, *children = production.split()
    assert head_place(label, [(child, "w") for child in children]) == head
