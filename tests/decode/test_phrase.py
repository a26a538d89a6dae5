import itertools
import math
import random
from collections import Counter

import kenlm
import numpy as np
import pytest

from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.decode import Search
from mtpipe.decode.lattice import PATH, WORD, Lattice, Offers
from mtpipe.decode.phrase.decoder import PhraseDecoder
from mtpipe.grammar.phrase.reordering import LOG_PROBABILITIES, REORDERING
from mtpipe.lm.model import LanguageModel
from tests.toy import Rule, pack, random_arpa

WORDS = list("abcde")
UNPRUNED = {"pop_limit": 5000, "beam": 1e30}


def random_model(chance, folder, offered=(PATH, "offer"), **settings):
    """A rule's features are `one`, then its reordering model, in which equal values are common."""
    rules = {
        (tuple(chance.choices(range(3), k=chance.choice([1, 1, 2, 3]))), tuple(chance.choices(range(5), k=length)))
        for length in chance.choices(range(3), [1, 4, 3], k=9)
    }
    rules = [Rule(*sides, (0,), (-chance.random(), *chance.choices([-0.2, -1.5], k=6))) for sides in sorted(rules)]
    grammar, rules = pack(rules, folder / "grammar", ["one", *LOG_PROBABILITIES], labelled=False)
    lm = LanguageModel(folder / "lm", random_arpa(folder / "lm", WORDS, chance.randint(2, 4), chance))
    return PhraseDecoder(grammar, lm, Search(**settings), offered), lm, rules


def random_arcs(chance, nodes, detours):
    """Each is a start, an end, a source word, the word that it is copied as, and a score."""
    ends = [(node, node + 1) for node in range(nodes)]
    ends += [sorted(chance.sample(range(nodes + 1), 2)) for _ in range(detours)]
    source = chance.choices([-1, 0, 1, 2], [1, 4, 4, 4], k=len(ends))
    arcs = [(*span, word, word % 5, -chance.random()) for span, word in zip(ends, source, strict=True)]
    return sorted(arcs, key=lambda arc: arc[1])


def lattice(arcs, offers, lm):
    words = np.zeros(len(arcs), WORD)
    for word, (start, _, source, copy, score) in zip(words, arcs, strict=True):
        word["start"], word["source"], word["target"], word["score"] = start, source, copy, score
        word["lm_index"] = lm.indices([WORDS[copy]])[0]
    starts, ends = (np.array([offer[side] for offer in offers], np.int32) for side in (0, 1))
    offered, features = Ragged.from_lists(offer[2] for offer in offers), np.tile(np.float32([0, 1]), (len(offers), 1))
    words["is_offered"] = [any(offer[:2] == arc[:2] for offer in offers) for arc in arcs]
    given = Offers(starts, ends, offered, lm.indices([WORDS[word] for word in offered.values]), features)
    return Lattice(np.searchsorted([arc[1] for arc in arcs], np.arange(arcs[-1][1] + 1), "right"), words, given)


def paths(arcs, node=0):
    if node == arcs[-1][1]:
        yield []
    yield from ([arc, *rest] for arc in arcs if arc[0] == node for rest in paths(arcs, arc[1]))


def derivations(path, rules, offers, limit):
    """The words and features of every translation of one path, apart from the language model's."""
    source, phrases = tuple(arc[2] for arc in path), []
    for start, end in itertools.combinations(range(len(path) + 1), 2):
        on_arcs = {PATH: sum(arc[4] for arc in path[start:end])}
        found = [
            (r.target, on_arcs | {"one": r.features[0]}, r.features[1:]) for r in rules if r.source == source[start:end]
        ]
        found += [(words, {"offer": 1}, [0] * 6) for *span, words in offers if span == [start, end]]
        if not found and end - start == 1:
            found = [((path[start][3],), on_arcs | {"pass_through": 1}, [0] * 6)]
        phrases += [(start, end, *one) for one in found]

    def extended(free, last, words, features):
        if not free:
            yield words, features
        for start, end, target, own, row in phrases:
            covered, jump = set(range(start, end)), abs(start - last[1])
            if covered <= free and jump <= limit and (start == min(free) or end - min(free) <= limit):
                way, more = 0 if jump == 0 else 1 if end == last[0] else 2, Counter(features)
                more.update(
                    own | {"distortion": jump, REORDERING[way]: row[way], REORDERING[3 + way]: last[2][3 + way]}
                )
                yield from extended(free - covered, (start, end, row), words + target, more)

    return extended(set(range(len(path))), (None, 0, [0] * 6), (), {})


@pytest.mark.parametrize("seed", range(60))
def test_unpruned_kbest_equals_the_best_of_every_path_and_order(seed, tmp_path):
    chance = random.Random(seed)
    limit = chance.choice([0, 1, 2, 3, 3, 4, 1000])
    decoder, lm, rules = random_model(chance, tmp_path, **UNPRUNED, distortion_limit=limit)
    reference = kenlm.Model(str(tmp_path / "lm"))
    names = [name for name in decoder.feature_names if name not in LOG_PROBABILITIES]  # which `pack` makes features too
    columns = list(map(decoder.feature_names.index, names))
    for detours in (0, 0, 3):
        weights = {name: chance.choice([0, chance.uniform(-0.5, 1), chance.random()]) for name in names}
        decoder.weigh(weights)
        length = chance.randint(1, 4 if limit > 3 else 5)
        arcs, spans = random_arcs(chance, length, detours), [sorted(chance.sample(range(length + 1), 2)) for _ in "ab"]
        offers = [] if detours or seed % 2 else [(*span, tuple(chance.choices(range(5), k=2))) for span in spans]
        expected = {}
        for words, features in (one for path in paths(arcs) for one in derivations(path, rules, offers, limit)):
            features["lm"] = reference.score(" ".join(WORDS[word] for word in words)) * math.log(10)
            features["lm_unknown"] = words.count(len(WORDS) - 1)
            score = sum(weights[name] * value for name, value in features.items())
            expected.setdefault(words, []).append((score, [features[name] for name in names]))
        scores = sorted((max(ways)[0] for ways in expected.values()), reverse=True)
        for k in (1, 100):
            found = decoder.decode(lattice(arcs, offers, lm), k)
            assert found.score == pytest.approx(scores[:k], abs=1e-3)
            for words, score, row in zip(found.words.to_lists(), found.score, found.features[:, columns], strict=True):
                ways = expected.pop(tuple(words)) if k > 1 else expected[tuple(words)]
                assert any(np.allclose(row, features, atol=1e-3) for own, features in ways if abs(own - score) < 1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_the_narrowest_search_translates_one_whole_path(seed, tmp_path):
    chance = random.Random(seed)
    decoder, lm, _ = random_model(chance, tmp_path, pop_limit=1, beam=chance.choice([1e-9, 5]), distortion_limit=seed)
    weights = {name: chance.uniform(-1, 1) * (seed % 3 > 0) for name in decoder.feature_names}
    decoder.weigh(weights, effort=0.1)
    arcs = random_arcs(chance, 80, 60)
    best = decoder.best(lattice(arcs, [], lm), 1)
    starts, ends = zip(*sorted(arcs[word][:2] for word in decoder.paths(best).values), strict=True)
    assert (*starts, 80) == (0, *ends)
    assert decoder.describe(best).features @ list(weights.values()) == pytest.approx(best.score, abs=1e-2)
