import itertools
import random

import numpy as np
import pytest

from mtpipe.core.arrays import offsets_of
from mtpipe.core.ragged import Ragged
from mtpipe.forest.forest import Forest
from mtpipe.forest.kbest import kbest


def build(nodes):
    """Each node is a list of edges: tails, yield and score."""
    tails, symbols, scores = zip(*itertools.chain(*nodes), strict=True)
    first_edge = offsets_of(np.array([len(edges) for edges in nodes]))
    (first_tail, tails), (first_symbol, symbols) = Ragged.from_lists(tails), Ragged.from_lists(symbols)
    sides = {"first_tail": first_tail, "tails": tails, "first_symbol": first_symbol, "symbols": symbols}
    return Forest(first_edge=first_edge, **sides, score=np.array(scores))


def all_yields(nodes):
    best = []
    for edges in nodes:
        best.append({})
        for tails, symbols, score in edges:
            for parts in itertools.product(*(best[tail].items() for tail in tails)):
                words = tuple(word for symbol in symbols for word in (parts[~symbol][0] if symbol < 0 else [symbol]))
                best[-1][words] = max(best[-1].get(words, -np.inf), score + sum(part[1] for part in parts))
    return best[-1]


@pytest.mark.parametrize("seed", range(60))
def test_distinct_kbest_equals_enumeration(seed):
    chance, nodes = random.Random(seed), []
    for node in range(chance.randint(1, 4)):
        nodes.append([])
        for _ in range(chance.randint(1, 3)):
            tails = [chance.randrange(node) for _ in range(chance.randint(0, min(node, 2 + seed % 2)))]
            symbols = [~k for k in range(len(tails))] + chance.choices(range(2), k=chance.randint(0, 2))
            nodes[-1].append((tails, chance.sample(symbols, len(symbols)), chance.randint(-8, 8) / 4))
    expected, forest, k = all_yields(nodes), build(nodes), chance.choice([1, 5, 10_000])
    found = kbest(forest, k)
    yields = [tuple(words) for words in found.words.to_lists()]
    assert found.score.tolist() == sorted(expected.values(), reverse=True)[:k] == [expected[words] for words in yields]
    assert len(set(yields)) == len(yields)
    assert [forest.view("score")[edges].sum() for edges in found.edges.to_lists()] == found.score.tolist()


def test_a_very_deep_forest_needs_no_deep_stack():
    nodes = [[([], [0], 0), ([], [1], -1)], *([([node], [~0], 0)] for node in range(100_000))]
    assert kbest(build(nodes), 5).words.to_lists() == [[0], [1]]
