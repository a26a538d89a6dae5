import itertools
import math
import random
from collections import Counter

import numpy as np
import pytest

from mtpipe.core.ragged import Ragged
from mtpipe.lm import classes


def likelihood(bigrams, class_of):
    pairs, firsts, seconds = Counter(), Counter(), Counter()
    for (first, second), count in bigrams.items():
        pairs[class_of[first], class_of[second]] += count
        firsts[class_of[first]] += count
        seconds[class_of[second]] += count
    return sum(n * math.log(n / firsts[first] / seconds[second]) for (first, second), n in pairs.items())


def slow_exchange(bigrams, words, count):
    class_of = [word % count for word in range(words)] + ["boundary", "rare"]
    for _, word, new in itertools.product(range(classes.PASSES), range(words), range(count)):
        moved = [*class_of[:word], new, *class_of[word + 1 :]]
        if likelihood(bigrams, moved) > likelihood(bigrams, class_of) + 1e-6:
            class_of = moved
    return class_of[:words]


@pytest.mark.parametrize("seed", range(12))
def test_exchange_makes_the_moves_that_the_likelihood_asks_for(seed):
    rng = random.Random(seed)
    words, count, most = rng.randint(1, 12), rng.randint(1, 4), rng.choice([5, 9000])
    bigrams = {(rng.randrange(words + 2), rng.randrange(words + 2)): rng.randint(1, most) for _ in range(50)}
    first, second = np.array(list(bigrams)).T.copy()
    found = classes.exchange(first, second, np.array(list(bigrams.values())), words, count)
    assert found.tolist() == slow_exchange(bigrams, words, count)


@pytest.mark.parametrize("max_bigrams", [60, 1000])
def test_words_that_stand_in_the_same_places_share_a_class(monkeypatch, max_bigrams):
    monkeypatch.setattr(classes, "MAX_BIGRAMS", max_bigrams)
    rng, kinds = random.Random(0), [range(5), range(5, 10), range(10, 15)]
    text = [[rng.choice(kind) for kind in kinds] for _ in range(400)] + [[15]]
    parts = [classes.count_text(Ragged.from_lists(part)) for part in (text[:150], text[150:])]
    found = classes.find_classes(*zip(*parts, strict=True), 16, 3)
    assert sorted(sorted({found[word] for word in kind}) for kind in kinds) == [[0], [1], [2]]
    assert found[15] == classes.RARE
