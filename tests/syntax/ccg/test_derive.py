import re
from itertools import islice

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.syntax.ccg.binarise import categories
from mtpipe.syntax.ccg.categories import canonical
from mtpipe.syntax.ccg.derive import supertags
from mtpipe.syntax.ccg.lexicon import WORD_CLASSES, leaf
from mtpipe.syntax.ccg.roles import analyse
from mtpipe.syntax.penn import read_trees
from mtpipe.syntax.trees import Trees
from mtpipe.text.reading import read_lines
from tests.syntax.ccg.slow import costs

ADVERB = r"(S\NP)\(S\NP)"
HE, IT = "(NP (PRP he))", "(NP (PRP it))"
SENTENCES = {
    "(S (NP (PRP He)) (VP (VBD bought) (NP (NP (DT a) (NN ticket)) (PP (IN from) (NP (NNP Ankara))))) (. .))": (
        r"NP (S[dcl]\NP)/NP NP/N N (NP\NP)/NP N ."
    ),
    f"(S {HE} (VP (VBZ doesn) (RB 't) (VP (VBP want) (S (VP (TO to) (VP (VB go)))))))": (
        rf"NP (S[dcl]\NP)/(S[b]\NP) {ADVERB} (S[b]\NP)/(S[to]\NP) (S[to]\NP)/(S[b]\NP) S[b]\NP"
    ),
    f"(S {IT} (VP (VBZ Has) (VP (VBN been) (VP (VBN sold) (PP (IN in) (NP (CD 1990)))))))": (
        rf"NP (S[dcl]\NP)/(S[pt]\NP) (S[pt]\NP)/(S[pss]\NP) S[pss]\NP ({ADVERB})/NP N"
    ),
    f"(S (ADVP (RB now)) (, ,) {HE} (VP (VBZ is) (VP (VBG giving) {IT} (PP (TO to) (NP (JJ old) (NNS men))))))": (
        r"S/S , NP (S[dcl]\NP)/(S[ng]\NP) ((S[ng]\NP)/PP)/NP NP PP/NP N/N N"
    ),
    "(S (NP (NP (NNP Tom) (POS 's)) (NN dog)) (VP (VBZ is) (ADJP (RB very) (JJ old))))": (
        r"N (NP/N)\NP N (S[dcl]\NP)/(S[adj]\NP) (S[adj]\NP)/(S[adj]\NP) S[adj]\NP"
    ),
    f"(S {HE} (VP (VP (VBD came) (NP (JJ last) (NN week))) (CC and) (VP (VBD saw) (NP (NN tea) (CC and) (NN jam)))))": (
        rf"NP S[dcl]\NP ({ADVERB})/N N conj (S[dcl]\NP)/NP N conj N"
    ),
    f"(S {HE} (VP (VBD said) (SBAR (IN that) (S {IT} (VP (VBD broke) (PRT (RP down)))))))": (
        r"NP (S[dcl]\NP)/S S/S[dcl] NP (S[dcl]\NP)/PR PR"
    ),
    f"(S {HE} (VP (VBD wanted) (S {IT} (VP (TO to) (VP (VB go))))))": (
        r"NP ((S[dcl]\NP)/(S[to]\NP))/NP NP (S[to]\NP)/(S[b]\NP) S[b]\NP"
    ),
    f"(S (S {IT} (VP (VBD broke))) (, ,) {HE} (VP (VBD said)))": r"NP S[dcl]\NP , NP (S[dcl]\S[dcl])\NP",
    "(NP (NP (NNS men)) (SBAR (WHNP (WP who)) (S (VP (VBP sing)))))": r"N (NP\NP)/(S[dcl]\NP) S[dcl]\NP",
    f"(NP (NP (NN tea)) (SBAR (WHNP (WDT which)) (S {HE} (VP (MD will) (VP (VB buy))))))": (
        r"N (NP\NP)/(S[dcl]/NP) NP (S[dcl]\NP)/(S[b]\NP) (S[b]\NP)/NP"
    ),
    f"(SBARQ (WHNP (WP who)) (SQ (VBD did) {HE} (VP (VB talk) (PP (IN with)))) (. ?))": (
        r"S/(S/NP) (S/(S[b]\NP))/NP NP (S[b]\NP)/PP PP/NP ."
    ),
}


def derived(*texts):
    return supertags(*read_trees(texts)).to_pylist()


@pytest.mark.parametrize(("tree", "expected"), SENTENCES.items())
def test_supertags_are_right_and_combine(tree, expected):
    assert derived(tree) == [expected.split()]
    assert costs(tuple(expected.split())).keys() & {"S[dcl]", "S", "NP"}


def test_a_missing_tree_has_an_empty_row():
    assert derived("(())", "(NP (NN tea))", "") == [[], ["N"], []]
    assert supertags(Trees.missing(2), pa.array([["a"], ["b"]])).to_pylist() == [[], []]
    assert derived() == []


def test_words_may_be_a_slice_and_belong_to_sentences_without_trees():
    tree = f"(S {HE} (VP (VBZ has) (VP (VBN gone))))"
    words = pa.array([["x"], ["no", "tree"], ["he", "has", "gone"]]).slice(1)
    assert supertags(read_trees(["", tree])[0], words).to_pylist() == [[], *derived(tree)]


LABELS = "S SQ SINV SBAR SBARQ VP NP PP ADJP ADVP WHNP WHPP WHADJP QP PRN PRT UCP CONJP FRAG Satz"
TOKENS = "NN:day NNS:cats PRP:it DT:the WP:what WRB:how JJ:many RB:not IN:that IN:of TO:to MD:can VBZ:is VBD:said VB:go"
TOKENS += " VBN:been VBG:going CC:and POS:'s ,:, .:. -LRB-:[ RP:up ART:der"
nodes = st.recursive(
    st.sampled_from([tuple(token.split(":")) for token in TOKENS.split()]),
    lambda children: st.tuples(st.sampled_from(LABELS.split()), st.lists(children, min_size=1, max_size=4)),
    max_leaves=12,
)


def written(node):
    label, below = node
    return f"({label} {below if isinstance(below, str) else ' '.join(map(written, below))})"


def phrase_of(node):
    label, below = node
    return leaf(label, WORD_CLASSES.get(below, "")) if isinstance(below, str) else production_of(node).phrase


def production_of(node):
    return analyse(node[0], tuple(map(phrase_of, node[1])))


def by_recursion(node, category):
    if isinstance(node[1], str):
        return [category]
    wanted = categories(category, production_of(node))
    return [tag for child, given in zip(node[1], wanted, strict=True) for tag in by_recursion(child, given)]


@given(st.lists(nodes, max_size=8))
def test_any_trees_together_get_the_well_formed_tags_that_recursion_gives_each(trees):
    roots = [("ROOT", [tree]) for tree in trees]
    found = derived(*map(written, roots))
    assert found == [by_recursion(root, phrase_of(root).category) for root in roots]
    assert all(canonical(tag) == tag for tags in found for tag in tags)


@pytest.mark.parametrize("opening", ["(ADVP (RB so) (ADVP ", "(ADJP (NP (NN a)) (ADJP ", "(VP (VB go) (S ", "(X (X "])
@pytest.mark.parametrize("closing", ["))", ") (RB so))", ") (PP (IN of)))"])
def test_categories_stay_small_in_deep_trees(opening, closing):
    assert all(canonical(tag) for tag in derived(opening * 60 + "(JJ big)" + closing * 60)[0])


def test_real_trees_use_the_seven_features(shared):
    trees, words = read_trees(list(islice(read_lines(shared / "bench/ur-en/train.trees.gz"), 0, 24_000, 10)))
    tags = supertags(trees, words)
    assert tags.value_lengths() == words.value_lengths()
    distinct = tags.flatten().unique().to_pylist()
    assert all(canonical(tag) == tag for tag in distinct)
    assert set(re.findall(r"\[(\w+)\]", " ".join(distinct))) == {"dcl", "b", "to", "ng", "pt", "pss", "adj"}
