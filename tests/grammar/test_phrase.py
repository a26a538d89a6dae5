import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.settings.grammar import Grammar
from mtpipe.grammar.kinds import Shard
from mtpipe.grammar.phrase.extract import extract
from mtpipe.grammar.phrase.reordering import COUNTS, LOG_PROBABILITIES, log_probabilities
from tests.grammar import twin
from tests.grammar.test_extract import aligned_pairs, shard


def brute_force(corpus, limit):
    """Counts of each pair with its links, and of its orientations."""
    counts = Counter()
    for source, target, links in corpus:
        corners = links | {(-1, -1), (len(source), len(target))}
        for start, end, first, last in twin.phrase_pairs(source, target, links, limit):
            inner = tuple(sorted((i - start) << 16 | j - first for i, j in links if start <= i < end))
            pair = tuple(source[start:end]), tuple(target[first:last]), inner
            counts[pair, "count"] += 1
            around = {"previous": ((start - 1, first - 1), (end, first - 1)), "next": ((end, last), (start - 1, last))}
            for side, (straight, crossed) in around.items():
                ways = {(True, False): "monotone", (False, True): "swap"}
                counts[
                    pair, f"{side}_{ways.get((straight in corners, crossed in corners), 'discontinuous')}_count"
                ] += 1
    return counts


@given(st.lists(aligned_pairs(), min_size=1, max_size=4), st.integers(1, 6))
def test_pairs_and_orientations_equal_brute_force(corpus, limit):
    counts = Counter()
    for found in extract(Shard(*shard(corpus), None, None), Grammar(kind="phrase", phrase={"max_words": limit})):
        source, target, _, links = (map(tuple, column.to_lists()) for column in found.rules())
        for row, pair in enumerate(zip(source, target, links, strict=True)):
            counts.update({(pair, name): found.columns[name][row] for name in ("count", *COUNTS)})
    assert +counts == brute_force(corpus, limit)


def test_a_rare_pair_leans_towards_its_source_side():
    own, of_source = (1, 0, 0, 0, 1, 0), (1, 99, 0, 0, 100, 0)
    columns = {"count": 1, "source_total": 100} | dict(zip(COUNTS, own, strict=True))
    columns |= {f"{name}_source_total": count for name, count in zip(COUNTS, of_source, strict=True)}
    found = log_probabilities({name: np.array([value]) for name, value in columns.items()})
    chances = [math.exp(found[name][0]) for name in LOG_PROBABILITIES]
    assert [sum(chances[:3]), sum(chances[3:])] == pytest.approx([1, 1])
    assert chances[1] > chances[0] > chances[2] > 0
