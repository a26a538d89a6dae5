import random

import pyarrow as pa
import pytest

from mtpipe.core.errors import InputError
from mtpipe.syntax.parser import Parser
from mtpipe.syntax.tagger import Tagger


def sample(rng, count):
    """Tags that need the word before, and the ending of a word never seen."""
    sentences, tags = [], []
    for _ in range(count):
        verb = "".join(rng.choices("bcfklmp", k=4)) + rng.choice(["ing", "ed"])
        words = rng.choice([["to", "run", verb], ["a", "run", verb], [verb, "a", "run"]])
        sentences.append(words)
        tags.append([("V" if "to" in words else "N") if w == "run" else w[-1].upper() for w in words])
    return pa.array(sentences), pa.array(tags)


def test_it_learns_context_and_spelling_and_survives_saving(tmp_path):
    rng = random.Random(0)
    Tagger.train(*sample(rng, 1600), epochs=3).save(tmp_path / "tagger")
    tagger, (sentences, tags) = Tagger.load(tmp_path / "tagger"), sample(rng, 50)
    assert tagger.tag(sentences) == tags
    assert [len(row) for row in tagger.tag(pa.array([[], ["a"] * 500, []])).to_pylist()] == [0, 500, 0]
    with pytest.raises(InputError, match="not a parser model"):
        Parser.load(tmp_path / "tagger")


def test_tags_must_match_tokens():
    with pytest.raises(ValueError, match="one tag"):
        Tagger.train(pa.array([["a", "b"]]), pa.array([["A"]]))
