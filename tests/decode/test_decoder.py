import itertools
import math
import random
from functools import cache

import kenlm
import numpy as np
import pytest

from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.decode import Search
from mtpipe.decode.base import Sparse
from mtpipe.decode.decoder import Decoder
from mtpipe.decode.lattice import PATH, Lattice, Offers
from mtpipe.lm.model import LanguageModel
from mtpipe.model.derivations import derivation_tree
from tests.toy import Rule, pack, random_arpa

WORDS = list("abcde")
UNPRUNED = {"pop_limit": 50_000, "beam": 1e30}


def lattice(source, copies, lm, words, *offers):
    return Lattice.straight(np.array(source), np.array(copies), lm.indices([words[copy] for copy in copies]), *offers)


def random_rule(chance, labels, unary):
    gaps = chance.choice([0, 0, 1, 1, 2, 3])
    source = [None] * gaps + chance.choices(range(3), k=chance.randint(0 if gaps > 1 or (unary and gaps) else 1, 2))
    chance.shuffle(source)
    numbers = itertools.count()
    target = [~k for k in range(gaps)] + chance.choices(range(len(WORDS)), k=chance.randint(0, 2))
    source = tuple(~next(numbers) if symbol is None else symbol for symbol in source)
    target = tuple(chance.sample(target, len(target)))
    for _ in range(chance.randint(1, labels)):
        yield Rule(
            source, target, tuple(chance.choices(range(labels), k=1 + gaps)), (-chance.random(), chance.random())
        )


def brute_force(rules, source, copies, search, weights, copy_labels, offers=(), goal=-1):
    """The best score of every translation, without the language model."""

    def matches(side, start, end):
        if not side:
            yield from [()] if start == end else []
        elif side[0] >= 0:
            yield from matches(side[1:], start + 1, end) if start < end and source[start] == side[0] else []
        else:
            for middle in range(start + 1, end + 1):
                yield from (((start, middle), *rest) for rest in matches(side[1:], middle, end))

    def apply(rule, fillers, found):
        gaps = [~symbol for symbol in rule.target if symbol < 0]
        mismatch = weights["mismatch"] + weights["reordering_mismatch"] * (gaps != sorted(gaps))
        mismatch = mismatch if search.matching == "soft" else -math.inf
        for parts in itertools.product(*(filler.items() for filler in fillers)):
            score = rule.features[0] * weights["one"] + rule.features[1] * weights["two"]
            score += weights.get(f"label:{rule.labels[0]}", 0)
            for ((label, _), inner), wanted in zip(parts, rule.labels[1:], strict=True):
                score += inner + (0 if label == wanted else mismatch)
            words = tuple(word for symbol in rule.target for word in (parts[~symbol][0][1] if symbol < 0 else [symbol]))
            if score > found.get((rule.labels[0], words), -math.inf):
                found[rule.labels[0], words] = score

    @cache
    def cell(start, end):
        found = {}
        for span, words, value in offers if end - start <= search.max_span else ():
            for key in ((label, words) for label in copy_labels if span == (start, end)):
                found[key] = max(found.get(key, -math.inf), value * weights["offered"])
        lacking = search.pass_through == "all" or all(r.source != (source[start],) for r in rules)
        if end - start == 1 and lacking and not found:
            found |= {(label, (copies[start],)): weights["pass_through"] for label in copy_labels}
        for rule in rules if end - start <= search.max_span else []:
            for spans in matches(rule.source, start, end) if rule.source != (~0,) else []:
                apply(rule, [cell(*span) for span in spans], found)
        for _ in range(search.max_chain):
            before = dict(found)
            for rule in (rule for rule in rules if rule.source == (~0,)):
                apply(rule, [before], found)
        return found

    glued = [{(): 0}]
    for end in range(1, len(source) + 1):
        glued.append({})
        for start in range(end):
            for (prefix, left), ((label, words), right) in itertools.product(
                glued[start].items(), cell(start, end).items()
            ):
                score = left + right + (weights["is_glue_rule"] if start else 0)
                score += weights["top"] if (start, end, label) == (0, len(source), goal) else 0
                glued[end][prefix + words] = max(score, glued[end].get(prefix + words, -math.inf))
    return glued[-1]


@pytest.mark.parametrize("seed", range(90))
def test_unpruned_kbest_equals_brute_force(seed, tmp_path):
    chance = random.Random(seed)
    labels, matching = [(1, "soft"), (3, "soft"), (3, "strict")][seed % 3]
    drawn = [rule for _ in range(9) for rule in random_rule(chance, labels, unary=seed % 2)]
    grammar, rules = pack(drawn, tmp_path / "grammar", ["one", "two"], labelled=labels > 1)
    grammar = grammar._replace(unknown_labels=chance.sample(range(labels), min(labels, 2)))
    lm = LanguageModel(tmp_path / "lm", random_arpa(tmp_path / "lm", WORDS, chance.randint(2, 5), chance))
    limits = {"max_span": chance.choice([2, 9]), "max_chain": chance.randint(0, 2)}
    limits["search"] = chance.choice(["multi-pass", "single-pass"])
    search = Search(**UNPRUNED, **limits, matching=matching, pass_through=chance.choice(["unknown", "all"]))
    decoder, reference = Decoder(grammar, lm, search), kenlm.Model(str(tmp_path / "lm"))
    for _ in range(3):
        weights = {name: chance.uniform(-1, 1) for name in decoder.feature_names}
        weights |= {"lm": chance.random(), "mismatch": -chance.random(), "reordering_mismatch": -chance.random()}
        decoder.weigh(weights)
        length = chance.randint(1, 3 if seed % 2 else 5)
        source, copies = chance.choices([-9, 0, 1, 2], [1, 4, 4, 4], k=length), chance.choices(range(5), k=length)

        def lm_score(words):
            return reference.score(" ".join(WORDS[word] for word in words)) * math.log(10)

        expected = {
            words: score + weights["lm"] * lm_score(words) + weights["lm_unknown"] * words.count(len(WORDS) - 1)
            for words, score in brute_force(rules, source, copies, search, weights, grammar.unknown_labels).items()
        }
        for k in (1, 7, 300):
            found = decoder.decode(lattice(source, copies, lm, WORDS), k)
            yields = [tuple(words) for words in found.words.to_lists()]
            assert len(set(yields)) == len(yields)
            assert found.score == pytest.approx(sorted(expected.values(), reverse=True)[:k], abs=1e-3)
            assert found.score == pytest.approx([expected[words] for words in yields], abs=1e-3)
            assert found.features @ [weights[name] for name in decoder.feature_names] == pytest.approx(
                found.score, abs=1e-3
            )
            reported = found.features[:, decoder.feature_names.index("lm")]
            assert reported == pytest.approx([lm_score(words) for words in yields], abs=1e-3)


@pytest.mark.parametrize("seed", range(24))
def test_offers_further_models_sparse_features_and_a_goal_equal_brute_force(seed, tmp_path):
    chance, classes = random.Random(seed), dict(zip(WORDS, "pqprz", strict=True))
    drawn = [rule for _ in range(9) for rule in random_rule(chance, 3, unary=False)]
    grammar, rules = pack(drawn, tmp_path / "grammar", ["one", "two"])
    words = random_arpa(tmp_path / "lm", WORDS, 3, chance)
    other = LanguageModel(tmp_path / "kind", random_arpa(tmp_path / "kind", list("pqrz"), 4, chance))
    indices = np.zeros(len(WORDS) + 2, np.int32)
    lm = LanguageModel(tmp_path / "lm", words)
    indices[[lm.begin, lm.end, *lm.indices(WORDS)]] = other.begin, other.end, *other.indices(list(classes.values()))
    np.save(tmp_path / "kind.npy", indices)
    lm = LanguageModel(tmp_path / "lm", words[:3], [tmp_path / "kind"])  # the other words come only with the input
    rules = [rule for rule in rules if max(rule.target, default=0) < 3]
    grammar, rules = pack(rules or [Rule((0,), (0,), (0,), (0, 0))], tmp_path / "smaller", ["one", "two"])
    search = Search(**UNPRUNED, matching=["soft", "strict"][seed % 2], pass_through=chance.choice(["unknown", "all"]))
    decoder = Decoder(grammar._replace(goal=1), lm, search, ["offered"], Sparse("ab", "01"))
    weights = {name: chance.uniform(-1, 1) for name in decoder.feature_names}
    weights |= {"top": chance.random(), "mismatch": -chance.random(), "reordering_mismatch": -chance.random()}
    decoder.weigh(weights)
    references = kenlm.Model(str(tmp_path / "lm")), kenlm.Model(str(tmp_path / "kind"))

    def word_score(ids):
        text = [WORDS[word] for word in ids]
        scores = references[0].score(" ".join(text)), references[1].score(" ".join(map(classes.get, text)))
        counted = weights["lm_unknown"] * text.count("e") + sum(weights.get(f"word:{word}", 0) for word in text)
        return counted + math.log(10) * (weights["lm"] * scores[0] + weights["lm_kind"] * scores[1])

    for count in (3, 0, 1):
        source, copies = chance.choices([-9, 0, 1, 2], k=4), chance.choices(range(5), k=4)
        spans = [tuple(sorted(chance.sample(range(5), 2))) for _ in range(count)]
        offers = [(span, tuple(chance.choices(range(5), k=chance.randint(0, 2))), chance.random()) for span in spans]
        offered = Ragged.from_lists(words for _, words, _ in offers)
        given = Offers(
            *np.array(spans, np.int32).reshape(-1, 2).T,
            offered,
            lm.indices([WORDS[word] for word in offered.values]),
            np.array([[value] for *_, value in offers]),
        )
        best = brute_force(rules, source, copies, search, weights, grammar.unknown_labels, offers, goal=1)
        found = decoder.decode(lattice(source, copies, lm, WORDS, given), 50)
        expected = sorted((score + word_score(words) for words, score in best.items()), reverse=True)
        assert found.score == pytest.approx(expected[:50], abs=1e-3)
        vector = [weights[name] for name in decoder.feature_names]
        assert found.features @ vector == pytest.approx(found.score, abs=1e-3)


def test_urdu_worked_example(tmp_path):
    source = ["hamd", "ansary", "na}b", "sdr", "kylye", "namzd", "taa"]
    words = ["Hamid", "Ansari", "Vice", "President", "for", "nominated", "was", "unused"]
    labels = ["X", "S", "NP", "VP", "PP", "V", "AUX", "P"]
    written = [
        ("S NP VP", (~0, ~1), (~0, ~1)),
        ("VP PP VP", (~0, ~1), (~1, ~0)),
        ("VP V AUX", (~0, ~1), (~1, ~0)),
        ("PP NP P", (~0, ~1), (~1, ~0)),
        ("NP", (0, 1), (0, 1)),
        ("NP", (2, 3), (2, 3)),
        ("P", (4,), (4,)),
        ("V", (5,), (5,)),
        ("AUX", (6,), (6,)),
    ]
    rules = [Rule(*sides, tuple(map(labels.index, names.split())), (0,)) for names, *sides in written]
    grammar, _ = pack(rules, tmp_path / "grammar", ["none"])
    lm = LanguageModel(tmp_path / "lm", random_arpa(tmp_path / "lm", words, 2, random.Random(0)))
    for matching in ("strict", "soft"):
        decoder = Decoder(grammar, lm, Search(matching=matching))
        decoder.weigh({"is_glue_rule": -1, "pass_through": -1, "mismatch": -1})
        best = decoder.decode(lattice(range(len(source)), [7] * len(source), lm, words), 1)
        output = [words[word] for word in best.words.values]
        assert " ".join(output) == "Hamid Ansari was nominated for Vice President"
        assert derivation_tree(best, 0, output, grammar, labels) == (
            "(S (S (NP Hamid Ansari) (VP (VP (AUX was) (V nominated)) (PP (P for) (NP Vice President)))))"
        )
        spans = [[0, 7], [0, 2], [2, 7], [5, 7], [6, 7], [5, 6], [2, 5], [4, 5], [2, 4]]
        assert best.spans[best.rules >= 0].tolist() == spans


def test_a_cycle_of_rewarded_unary_rules_ends(tmp_path):
    rules = [Rule((0,), (0,), (0,), (0,)), Rule((~0,), (~0, 1), (0, 0), (1,))]
    grammar, _ = pack(rules, tmp_path / "grammar", ["reward"], labelled=False)
    lm = LanguageModel(tmp_path / "lm", random_arpa(tmp_path / "lm", WORDS, 3, random.Random(0)))
    decoder = Decoder(grammar, lm, Search(max_chain=3))
    decoder.weigh({"reward": 1})
    assert decoder.decode(lattice([0], [0], lm, WORDS), 10).words.to_lists() == [[0, 1, 1, 1], [0, 1, 1], [0, 1], [0]]


@pytest.mark.parametrize("seed", range(5))
def test_a_lattice_gives_the_best_of_its_paths(seed, tmp_path):
    chance = random.Random(seed)
    drawn = [rule for _ in range(20) for rule in random_rule(chance, 2, unary=False)]
    grammar, _ = pack(drawn, tmp_path / "grammar", ["one", "two"])
    lm = LanguageModel(tmp_path / "lm", random_arpa(tmp_path / "lm", WORDS, 3, chance))
    decoder = Decoder(grammar, lm, Search(**UNPRUNED), [PATH])
    decoder.weigh({"one": 1, "two": 1, "lm": 0.5, "mismatch": -1, "pass_through": -2, PATH: 3})
    source, scores = np.array(chance.choices(range(3), k=5)), np.array([-chance.random() for _ in range(5)])
    both = lattice(source, source, lm, WORDS)._replace(first_word=np.array([0, 1, 2, 4, 5]))
    both.words["start"], both.words["score"] = [0, 1, 2, 1, 3], scores
    best, path = max(
        (decoder.decode(lattice(source[path], source[path], lm, WORDS), 1).score[0] + 3 * scores[path].sum(), path)
        for path in ([0, 1, 2, 4], [0, 3, 4])
    )
    found = decoder.best(both, 1)
    assert found.score[0] == pytest.approx(best, abs=1e-4)
    assert sorted(decoder.paths(found).row(0)) == path
    assert decoder.describe(found).features[0, -1] == pytest.approx(scores[path].sum(), abs=1e-5)
