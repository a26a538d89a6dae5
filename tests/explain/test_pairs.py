from itertools import islice

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtpipe.core.errors import InputError
from mtpipe.grammar.formalisms.pairs import ParsedPair, compare_formalisms, explain_pair, read_pairs
from mtpipe.grammar.formalisms.steps import replay
from mtpipe.report.formalisms import pair_page, pair_text
from tests.syntax.plain_trees import BRACKETS, read, show, trees_of

TREE = "(S (NP (JJ big) (NNS dogs)) (ADVP (RB often)) (VP (VBP chase) (NP (NNS cats))))"
PAIR = ParsedPair("inu ookii yoku neko o ou", TREE, "0-1 1-0 2-2 3-4 5-3")
TREES = trees_of(
    ["NN", "VBD", "JJ", "DT", "IN", "CC", ",", "RB"],
    ["a", "is", "to", "x0", "*"],
    ["S", "NP", "VP", "PP", "@NP", "SBAR"],
)


def plain(tree):
    return tree.label, tree.children[0] if isinstance(tree.children[0], str) else list(map(plain, tree.children))


def unescaped(tree):
    return tree[0], BRACKETS.get(tree[1], tree[1]) if isinstance(tree[1], str) else list(map(unescaped, tree[1]))


def check(source, tree, found):
    for steps in found:
        target, built = replay(steps)
        assert plain(target) == tree and built.leaves() == source
    assert replay(found.transducer) == replay(found.adjoining)


@settings(max_examples=250)
@given(TREES, st.data())
def test_both_derivations_rebuild_the_pair(tree, data):
    words = show(tree).count(" ") - show(tree).count(" (")
    order = data.draw(st.permutations(range(words + 2)) | st.just(range(words + 2)))
    links = [(i, j) for i, j in enumerate(order) if j < words and data.draw(st.integers(0, 5))]
    links += data.draw(
        st.lists(st.tuples(st.integers(0, words), st.integers(0, words - 1)), min_size=not links, max_size=1)
    )
    source = [f"w{i}" for i in range(words + 2)]
    check(source, ("ROOT", [tree]), explain_pair(source, f"(ROOT {show(tree)})", links))


def test_real_pairs_are_rebuilt(shared):
    files = (shared / "bench" / "ja-en" / f"train.{name}.gz" for name in ("src", "trees", "align"))
    pairs = [pair for pair in islice(read_pairs(*files), 500) if pair.links and len(pair.tree) > 6]
    assert len(pairs) > 490
    for pair in pairs:
        _, below = unescaped(read(pair.tree))
        check(pair.source.split(), ("ROOT", below), explain_pair(*pair))


def test_modifiers_adjoin_and_arguments_substitute():
    text = pair_text(explain_pair(*PAIR))
    for line in (
        'q.VP(x0:VBP x1:NP) -> q.x1 "o" q.x0',
        'ROOT(S(x0:NP VP(VBP("chase") x1:NP))) <-> ROOT(S(x0:NP VP(x1:NP "o" VBP("ou"))))',
        'NP(JJ("big") @NP*) <-> NP(@NP* JJ("ookii"))',
        '@VP(ADVP(RB("often")) VP*) <-> @VP(ADVP(RB("yoku")) VP*)',
        "adjoin to step 1 at VP 1.2, and in the source at VP 1.2",
        "target: NP↓ chase NP↓",
    ):
        assert line + "\n" in text


def test_a_modifier_between_two_gaps_substitutes():
    tree = "(VP (VBD gave) (NP (NN dogs)) (RB often) (NP (NN cats)))"
    assert not any(step.sites for step in explain_pair("a b c d", tree, "0-0 1-1 2-2 3-3").adjoining)


def test_the_counts_of_a_corpus():
    found = compare_formalisms([PAIR, PAIR, PAIR._replace(links="")])
    assert found[:2] == (2, 1) and found.transducer[:4] == (22, 11, 0, 0)
    assert found.adjoining == (10, 5, 2, 0, (6 + 2 + 3 + 2 + 4) / 5, 1, 6 / 5)


def test_words_stay_text():
    found = explain_pair(["<script>", "\x1b[2J"], "(<b> (NN <i>))", "0-0")
    assert "\x1b" not in pair_text(found) and not any(tag in pair_page(found) for tag in ("<script>", "<b>", "<i>"))
    assert pair_page(found).count("<svg") == 4 + 2 * sum(map(len, found))


def test_the_deepest_tree_is_explained():
    assert "steps" in pair_page(explain_pair("a", "(NP " * 149 + "(NN b)" + ")" * 149, "0-0"))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"links": "0:1"}, "not a link"),
        ({"links": "0-9"}, "outside"),
        ({"links": ""}, "needs a link"),
        ({"tree": "(S (NP"}, "malformed"),
        ({"tree": "(S " * 5000}, "150 levels"),
        ({"source": "a " * 251}, "250 words"),
    ],
)
def test_a_bad_pair_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        explain_pair(*PAIR._replace(**change))
