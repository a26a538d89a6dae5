import random

import numpy as np
import pyarrow as pa
import pytest

from mtpipe.core.errors import InputError
from mtpipe.syntax.network.storage import load_model, save_model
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


def tags_of(tagger, sentences):
    tags = np.empty(len(sentences.flatten()), np.int32)
    list(tagger.run(sentences, tags))
    return [tagger.tags[tag] for tag in tags]


def test_it_learns_context_and_spelling_and_survives_saving(tmp_path):
    rng = random.Random(0)
    trained = Tagger.train(*sample(rng, 1600), epochs=3)
    save_model(tmp_path / "tagger", "tagger", trained.header(), trained.weights)
    tagger, (sentences, tags) = Tagger.restore(*load_model(tmp_path / "tagger", "tagger")), sample(rng, 50)
    assert tags_of(tagger, sentences) == tags.flatten().to_pylist()
    assert len(tags_of(tagger, pa.array([[], ["a"] * 500, []]))) == 500
    with pytest.raises(InputError, match="not a parser model"):
        Parser.load(tmp_path / "tagger")


def test_tags_must_match_tokens():
    with pytest.raises(ValueError, match="one tag"):
        Tagger.train(pa.array([["a", "b"]]), pa.array([["A"]]))
