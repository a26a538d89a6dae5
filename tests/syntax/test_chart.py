from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.ragged import Ragged
from mtpipe.syntax.brackets import score_brackets
from mtpipe.syntax.chart import best_spans, span_chances, unbinarised
from mtpipe.syntax.penn import read_trees, write_trees
from mtpipe.syntax.treebank import answers
from mtpipe.syntax.trees import Trees
from tests.syntax.plain_trees import leaves, phrases, show, trees_of

TREES = trees_of(["N", "V", ","], ["a"], ["S", "NP", "VP"])


def binary_trees(start, end):
    if end - start == 1:
        return [[(start, end)]]
    return [
        [(start, end), *left, *right]
        for middle in range(start + 1, end)
        for left in binary_trees(start, middle)
        for right in binary_trees(middle, end)
    ]


@given(st.lists(st.integers(1, 6), min_size=1, max_size=3), st.integers(0, 1000))
def test_the_chart_agrees_with_listing_every_tree(lengths, seed):
    scores = np.random.default_rng(seed).normal(0, 2, (len(lengths), 7, 7)).astype(np.float32)
    best, chances, log_partition = [], np.zeros(scores.shape), 0
    for sentence, length in enumerate(lengths):
        trees = binary_trees(0, length)
        weights = np.exp([sum(float(scores[sentence][span]) for span in tree) for tree in trees])
        best += trees[weights.argmax()]
        log_partition += np.log(weights.sum())
        for tree, weight in zip(trees, weights, strict=True):
            for span in tree:
                chances[sentence][span] += weight / weights.sum()
    found = best_spans(scores, np.array(lengths))
    assert list(zip(found.start, found.end, strict=True)) == best
    assert span_chances(scores, np.array(lengths)) == (pytest.approx(chances, abs=1e-5), pytest.approx(log_partition))


def through_spans(texts, main_trees):
    trees, words = read_trees(texts)
    gold = answers(trees, main_trees)
    labels = [*gold.tags, "ROOT", "S", "NP", "VP"]
    chains = Ragged.from_lists([labels.index(name) for name in chain] for chain in gold.chains)
    nodes = unbinarised(gold.offsets, gold.spans, chains, gold.tag, labels.index("ROOT"))
    return write_trees(Trees(nodes, labels), words)


@given(st.lists(st.lists(TREES, min_size=1, max_size=2), min_size=1, max_size=4))
def test_binarising_loses_nothing(forests):
    texts = [show(("ROOT", children)) for children in forests]
    assert through_spans(texts, len(texts)) == texts


def test_phrases_that_only_extra_treebanks_have_are_dropped():
    texts = ["(NP (N a) (N b))", "(TITLE (NP (NML (N a) (N b)) (N c)))"]
    assert through_spans(texts, 1)[1] == "(ROOT (NP (N a) (N b) (N c)))"


def plain_brackets(tree, gold):
    kept = [tag != "," for tag, _ in leaves(gold)]
    spans = [(label, sum(kept[:start]), sum(kept[:end])) for label, start, end in phrases(tree)]
    return Counter(span for span in spans if span[1] < span[2])


@given(st.lists(TREES, min_size=2, max_size=12))
def test_bracket_scores_agree_with_plain_counting(trees):
    pairs = [(a, b) for a in trees for b in trees if len(leaves(a)) == len(leaves(b))]
    wanted, offered = ([plain_brackets(pair[side], pair[0]) for pair in pairs] for side in (0, 1))
    matched = sum((a & b).total() for a, b in zip(wanted, offered, strict=True))
    tags = [x == y for a, b in pairs for x, y in zip(leaves(a), leaves(b), strict=True)]
    score = score_brackets(*(read_trees([show(pair[side]) for pair in pairs])[0] for side in (0, 1)))
    assert score.precision == pytest.approx(100 * matched / max(sum(c.total() for c in offered), 1))
    assert score.recall == pytest.approx(100 * matched / max(sum(c.total() for c in wanted), 1))
    assert score.tagging == pytest.approx(100 * np.mean(tags))


def test_a_failed_parse_costs_recall_and_other_words_are_refused():
    gold = read_trees(["(NP (N a))", "(VP (V b))"])[0]
    assert score_brackets(gold, read_trees(["(())", "(VP (V b))"])[0]) == pytest.approx((100, 50, 200 / 3, 50))
    with pytest.raises(ValueError, match="same sentences"):
        score_brackets(gold, read_trees(["(NP (N a) (N a))", "(VP (V b))"])[0])
