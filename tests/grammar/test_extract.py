from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.grammar import Extraction, Grammar
from mtpipe.grammar.extract import extract
from mtpipe.syntax.penn import read_trees
from mtpipe.syntax.samt import label_spans
from mtpipe.text.pairs import Pairs
from tests.grammar import twin

LOOSE = Extraction(unaligned_edges="all", abstract_rules=True, target_only_rules=True)


@st.composite
def aligned_pairs(draw):
    source, target = (draw(st.lists(st.integers(0, 2), min_size=1, max_size=6)) for _ in range(2))
    links = st.tuples(st.integers(0, len(source) - 1), st.integers(0, len(target) - 1))
    diagonal = {(i, i) for i in range(min(len(source), len(target))) if draw(st.booleans())}
    return source, target, diagonal | draw(st.sets(links, max_size=2))


def shard(corpus):
    sources, targets, links = zip(*corpus, strict=True)
    rows = np.arange(len(corpus))
    pairs = Pairs(rows, np.zeros_like(rows, np.int32), Ragged.from_lists(sources), Ragged.from_lists(targets))
    return pairs, Ragged.from_lists([i << 16 | j for i, j in sorted(some)] for some in links)


def extracted(corpus, limits, table=None):
    pairs, links = shard(corpus)
    table = np.zeros((len(pairs.target.values), limits.max_span), np.int32) if table is None else table
    for found in extract(pairs, links, table, limits):
        rules = found.take(np.repeat(np.arange(found.rows.rows), found.columns["count"])).rules()
        yield from zip(*(map(tuple, column.to_lists()) for column in rules), strict=True)


limits = st.builds(
    Extraction,
    **dict.fromkeys(("max_span", "max_source_symbols", "max_target_symbols", "max_phrase_words"), st.integers(2, 6)),
    **dict.fromkeys(("adjacent_gaps", "require_link", "abstract_rules", "target_only_rules"), st.booleans()),
    max_gaps=st.integers(0, 3),
    unaligned_edges=st.sampled_from(["none", "phrases", "all"]),
)


@given(st.lists(aligned_pairs(), min_size=1, max_size=4), limits)
def test_extraction_equals_brute_force(corpus, limits):
    tokens, expected, before = sum(len(target) for _, target, _ in corpus), Counter(), 0
    table = np.arange(tokens * limits.max_span, dtype=np.int32).reshape(tokens, -1)
    for source, target, links in corpus:
        own = table[before:]
        expected.update(twin.occurrences(source, target, links, lambda a, b, own=own: own[a, b - a - 1], limits))
        before += len(target)
    assert Counter(extracted(corpus, limits, table)) == expected


def written(source, target, links, tree=None):
    """The pair's rules, as `S -> PP ne VB pas | 1 do not 2`."""
    words = sorted({*source.split(), *target.split()})
    sides = [[words.index(word) for word in side.split()] for side in (source, target)]
    table, names = None, ["X"]
    if tree:
        table, names = label_spans(read_trees([tree])[0], np.array([0, len(sides[1])]), LOOSE.max_span, True)
    corpus = [(*sides, {tuple(map(int, link.split("-"))) for link in links.split()})]
    return {
        f"{names[labels[0]]} -> {' '.join(words[s] if s >= 0 else names[labels[1 + ~s]] for s in left)}"
        f" | {' '.join(words[s] if s >= 0 else str(1 + ~s) for s in right)}"
        for left, right, labels, _ in extracted(corpus, LOOSE, table)
    }


def test_french_worked_example():
    rules = written("je ne vais pas", "i do not go", "0-0 1-2 3-2 2-3", "(S (PP i) (VP (AUX do) (RB not) (VB go)))")
    assert rules >= {
        "S -> PP ne VB pas | 1 do not 2",
        "VP -> ne VB pas | do not 1",
        "RB+VB -> ne vais pas | not go",
        "PP+AUX -> PP | 1 do",
        "S -> PP+AUX RB+VB | 1 2",
    }


def test_chinese_worked_example():
    rules = written("与 北韩 有 邦交", "have diplomatic relations with North Korea", "0-3 1-4 1-5 2-0 3-1 3-2")
    assert "X -> 与 X 有 X | have 2 with 1" in rules


@pytest.mark.parametrize(("kind", "span"), [("hiero", 10), ("samt", 12)])
def test_a_preset_gives_defaults_that_keys_override(kind, span):
    grammar = Grammar(preset="thrax", kind=kind, min_count=5)
    assert (grammar.max_span, grammar.max_target_symbols, grammar.min_count) == (span, 5, 5)
