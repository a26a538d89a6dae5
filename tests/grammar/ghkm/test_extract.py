from collections import Counter
from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtpipe.core.errors import InputError
from mtpipe.core.settings.ghkm import Ghkm
from mtpipe.core.settings.grammar import Grammar
from mtpipe.grammar.ghkm.derivation import count_rules, minimal_derivation
from mtpipe.grammar.ghkm.fragments import Fragment, Gap
from mtpipe.text.reading import read_lines
from tests.grammar.ghkm import twin
from tests.syntax.plain_trees import leaves, show, trees_of


@st.composite
def parsed_pairs(draw):
    tree = "ROOT", [draw(trees_of(["NN", "VB"], ["a", "b", '"'], ["S", "NP"], max_leaves=6))]
    source, words = draw(st.lists(st.sampled_from(["f", "g", "x0"]), min_size=1, max_size=8)), len(leaves(tree))
    places = draw(st.permutations(range(max(len(source), words))))[:words]
    places = sorted(places) if draw(st.booleans()) else places
    links = {(i, j) for j, i in enumerate(places) if i < len(source) and draw(st.integers(0, 4)) < 4}
    stray = st.tuples(st.integers(0, len(source) - 1), st.integers(0, words - 1))
    return tree, source, links | draw(st.sets(stray, min_size=not links, max_size=1))


limits = st.builds(
    Ghkm,
    binarize=st.just("none"),
    root=st.just("always"),
    unary=st.booleans(),
    compose=st.sampled_from([True, True, False]),
    **dict.fromkeys(("max_size", "max_depth", "max_scope", "max_gaps"), st.sampled_from([4, 3, 2, 1])),
    **dict.fromkeys(("max_nodes", "max_source_symbols"), st.sampled_from([9, 6, 4, 2])),
    max_moved=st.sampled_from([2, 1, 0]),
)


def as_text(counts):
    return {str(rule): count for rule, count in counts.items()}


@settings(max_examples=150)
@given(st.lists(parsed_pairs(), min_size=1, max_size=3), limits)
def test_extraction_equals_brute_force(corpus, limits):
    trees, sources, links = zip(*corpus, strict=True)
    expected = Counter(rule for pair in corpus for rule in twin.occurrences(*pair, limits))
    assert as_text(count_rules(list(map(show, trees)), sources, links, limits)) == expected


def test_minimal_rules_equal_the_oracle(shared):
    trees, sources, links = (
        list(islice(read_lines(shared / f"bench/ja-en/train.{part}.gz"), 100)) for part in ("trees", "src", "align")
    )
    links = [[tuple(map(int, link.split("-"))) for link in line.split()] for line in links]
    found = as_text(count_rules(trees, [line.split() for line in sources], links))
    expected = read_lines(shared / "bench/oracles/ghkm-minimal.txt")
    assert {f"{rule} ||| {count}" for rule, count in found.items()} == set(expected)


def replayed(derivation):
    below = [replayed(child) for child in derivation.children]

    def tree(part):
        if isinstance(part, Fragment):
            return f"({part.label} {' '.join(map(tree, part.children))})"
        return below[part.number][0] if isinstance(part, Gap) else part

    symbols = [below[part.number][1] if isinstance(part, Gap) else part for part in derivation.rule.source]
    return tree(derivation.rule.fragment), " ".join(symbols)


@given(parsed_pairs())
def test_a_minimal_derivation_rebuilds_its_pair(pair):
    tree, source, links = pair
    assert replayed(minimal_derivation(show(tree), source, links)) == (show(tree), " ".join(source))


def test_how_a_composed_rule_prints():
    tree = "(VP (VBD said) (SBAR (IN that) (S (VB go))))"
    rules = as_text(count_rules([tree], [["说", ",", "走"]], [[(0, 0), (2, 2)]], Ghkm(unary=True)))
    assert 'VP(VBD("said") SBAR(IN("that") x0:S)) -> "说" "," x0' in rules


@pytest.mark.parametrize(
    ("tree", "words", "links", "message"),
    [
        ("(S (NN a))", 1, [], "needs a link"),
        ("(S (NN a))", 1, [(0, 1)], "0-1 is outside"),
        ("(S (NN a)", 1, [(0, 0)], "brackets"),
        ("(S (NN a))", 200, [(0, 0)], "at most 127 symbols"),
    ],
)
def test_a_pair_without_a_derivation_is_refused(tree, words, links, message):
    with pytest.raises(InputError, match=message):
        minimal_derivation(tree, ["f"] * words, links)


def test_a_lone_phrase_keeps_its_label():
    trees = ["(NP (NN a))", "", "(S (VB b))", "(NN c)", "(ROOT (NN d) (NN e))"]
    rules = count_rules(trees, [["f"]] * 5, [[(0, 0)] * bool(tree) for tree in trees], Ghkm())
    assert [rule.fragment.label for rule in rules] == ["NP", "ROOT", "NN", "ROOT"]


def test_a_pair_without_a_tree_gives_no_rules():
    assert len(count_rules(["", "(NN a)"], [["f"], ["g"]], [[], [(0, 0)]])) == 2


def test_the_moses_preset_gives_defaults_that_keys_override():
    limits = Grammar(kind="ghkm", preset="moses", ghkm={"max_size": 4}).ghkm
    assert (limits.max_size, limits.max_depth, limits.max_nodes, limits.binarize) == (4, 3, 15, "none")
