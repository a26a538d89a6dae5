"""Mining, edits and romanisation, each alone."""

import random
from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.ragged import Ragged
from mtpipe.unknown.edits import learn_edits
from mtpipe.unknown.mining import expect, transliteration_odds
from mtpipe.unknown.scripts import Scripts, is_left_alone
from tests.unknown.language import cyrillic, words


def paths(one, other):
    """Every way to write two words in steps."""
    if not one and not other:
        yield []
    for down, across in ((1, 1), (1, 0), (0, 1)):
        if down <= len(one) and across <= len(other):
            step = (one[0] if down else 0, other[0] if across else 0)
            yield from ([step, *rest] for rest in paths(one[down:], other[across:]))


letters = st.lists(st.integers(1, 3), min_size=1, max_size=3)


@given(st.lists(st.tuples(letters, letters), min_size=1, max_size=3), st.integers(0, 9))
def test_expectation_agrees_with_listing_all_paths(pairs, seed):
    rng = np.random.default_rng(seed)
    steps, rival = rng.random((4, 4)), rng.random(len(pairs))
    found = expect(*map(Ragged.from_lists, zip(*pairs, strict=True)), steps, rival)
    counts = np.zeros_like(steps)
    for pair, other, odds in zip(pairs, rival, found.odds, strict=True):
        weighted = [(path, np.prod([steps[step] for step in path])) for path in paths(*pair)]
        total = sum(weight for _, weight in weighted)
        assert odds == pytest.approx(total / other)
        for path, weight in weighted:
            for step, times in Counter(path).items():
                counts[step] += times * weight / (total + other)
    assert found.counts == pytest.approx(counts)


def test_finds_the_names_among_many_more_translations():
    rng = random.Random(0)
    names, others = words(rng, 300), words(rng, 3000)
    source = pa.array([cyrillic(word) for word in names + words(rng, 3000)])
    chosen = transliteration_odds(source, pa.array(names + others)) > 4
    assert chosen[:300].mean() > 0.95 and chosen[300:].mean() < 0.01


def test_learns_a_plural_and_a_clitic():
    stems, targets = words(random.Random(1), 20), words(random.Random(2), 20)
    source = [*stems, *(f"{stem}ЫЙ" for stem in stems), *(f"ЭЛ{stem}" for stem in stems)]
    translations = pa.table({"word": range(60), "target": [*targets, *(f"{word}s" for word in targets), *targets]})
    edits = {tuple(row.values()) for row in learn_edits(pa.array(source), translations).to_pylist()}
    assert {("end", "ЫЙ", "", "", "s", 20 / 30), ("end", "", "ЫЙ", "s", "", 20 / 30)} <= edits
    assert ("start", "ЭЛ", "", "", "", 20 / 30) in edits
    assert not len(learn_edits(pa.array(["аб"]), translations.slice(0, 0)))


@pytest.mark.parametrize(
    ("source", "target", "word", "expected"),
    [
        ("کتاب", "book", "اوباما", "aobama"),
        ("کتاب", "book", "۱۹۴۷", "1947"),
        ("کتاب", "book", "؟", "?"),
        ("کتاب", "book", "\U000116d0", "0" if "\U000116d0".isdigit() else "\U000116d0"),  # a digit of Unicode 16
        ("کتاب", "book", "β-café", "β-café"),
        ("βιβλίο", "book", "Αθήνα", "athina"),
        ("书", "book", "北京", "beijing"),
        ("किताब", "book", "१२km", "12km"),
        ("книга", "книжка", "Москва", "Москва"),
        ("книга", "किताब", "Москва१", "moskva१"),
    ],
)
def test_romanises_what_the_target_cannot_read(source, target, word, expected):
    assert Scripts(pa.array([source]), pa.array([target])).romanize(word) == expected


def test_latin_words_and_addresses_are_left_alone():
    assert all(map(is_left_alone, ["Zürich", "3.5", "—", "€", "µg", "https://ur.wikipedia.org/wiki/اردو", "«"]))
    assert not any(map(is_left_alone, ["اردو", "٣", "。", "abcд"]))
