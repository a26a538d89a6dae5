"""A sequence tagger for any tag set: embeddings of each word's spelling, two BiLSTM layers and a softmax."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import F64, I32, to_numpy
from mtpipe.syntax.network.batches import Batch, by_length, pieces, token_offsets
from mtpipe.syntax.network.learning import Lesson, blas, fit, shuffled_batches
from mtpipe.syntax.network.lstm import bilstm, bilstm_weights
from mtpipe.syntax.network.spelling import ABSENT, TELLING, WORD, Spelling
from mtpipe.syntax.network.tape import EMBEDDING, IGNORED, Tape, Value, Weights, dense_weights

UNITS = 160  # in each direction
DROPOUT = 0.3
_LAYERS = 2
_WORD_DROPOUT, _PART_DROPOUT, _STATE_DROPOUT = 0.25, 0.15, 0.15
_RARE, _STRANGERS = 5e-4, 0.6  # so many of the words that are so rare are shown as if new, or they are learnt by heart
_BATCH_WORDS = 2000


class Size(NamedTuple):
    embedding: int = 128
    units: int = UNITS


_FULL = Size()


class Tagged(NamedTuple):
    batch: Batch
    tape: Tape
    states: Value  # the top layer's, for whatever else is predicted from them


@dataclass(frozen=True)
class Tagger:
    spelling: Spelling
    tags: list[str]
    weights: Weights

    @staticmethod
    def untrained(spelling: Spelling, tags: list[str], rng: np.random.Generator, size: Size = _FULL) -> Tagger:
        weights = {EMBEDDING: rng.normal(0, 0.05, (len(spelling.names), size.embedding)).astype(np.float32)}
        for layer in range(_LAYERS):
            weights |= bilstm_weights(f"lstm{layer}", 2 * size.units if layer else size.embedding, size.units, rng)
        return Tagger(spelling, tags, weights | dense_weights("tag", 2 * size.units, len(tags), rng))

    @staticmethod
    def train(
        sentences: pa.ListArray,
        tags: pa.ListArray,
        epochs: int = 20,
        seed: int = 0,
        *,
        hints: Sequence[pa.Array] = (),
        weights: F64 | None = None,
        size: Size = _FULL,
    ) -> Tagger:
        """Learns from lists of tokens and lists of their tags.

        Each of `hints` names one more feature of every token. `weights` say how much each sentence counts when the
        features of spelling are chosen.
        """
        if not np.array_equal(token_offsets(sentences), token_offsets(tags)):
            raise ValueError("Each token needs exactly one tag.")
        rng, answers = np.random.default_rng(seed), tags.flatten().dictionary_encode()
        known = Spelling.learn(sentences, np.ones(len(sentences)) if weights is None else weights).names
        spelling = Spelling(pa.concat_arrays([known, *(column.unique() for column in hints)]))
        tagger = Tagger.untrained(spelling, answers.dictionary.to_pylist(), rng, size)
        features, right = spelling.features(sentences, hints), to_numpy(answers.indices, np.int32)
        first, lengths = pieces(sentences)
        word = features[:, WORD] - ABSENT
        is_rare = (word == 0) | (np.bincount(word)[word] <= _RARE * len(word))

        def teach(batch: Batch, tape: Tape) -> None:
            tokens = batch.tokens()
            seen = features[tokens]
            seen[np.ix_(is_rare[tokens] & (rng.random(len(tokens)) < _STRANGERS), TELLING)] = ABSENT
            tagger.teach(tape, batch, seen, right[tokens])

        def lessons() -> list[Lesson]:
            return [partial(teach, Batch(first[some], lengths[some])) for some in shuffled_batches(lengths, rng)]

        list(fit(tagger.weights, lessons, epochs, rng))
        return tagger

    @staticmethod
    def restore(header: dict[str, Any], weights: Weights) -> Tagger:
        return Tagger(Spelling(pa.array(header["features"], pa.string())), header["tags"], weights)

    def header(self) -> dict[str, Any]:
        return {"features": self.spelling.names.to_pylist(), "tags": self.tags}

    def run(self, sentences: pa.ListArray, tags: I32, hints: Sequence[pa.Array] = ()) -> Iterator[Tagged]:
        """Fills in each token's tag, a batch at a time."""
        features, (first, lengths) = self.spelling.features(sentences, hints), pieces(sentences)
        with blas().limit(limits=1):
            for some in by_length(lengths, _BATCH_WORDS):
                batch, tape = Batch(first[some], lengths[some]), Tape(self.weights)
                tokens, real = batch.tokens(), batch.real().ravel()
                states = _encode(tape, batch, features[tokens])
                tags[tokens[real]] = tape.dense("tag", states).data.argmax(axis=1)[real]
                yield Tagged(batch, tape, states)

    def teach(self, tape: Tape, batch: Batch, features: I32, tags: I32, marks: I32 | None = None) -> Value:
        """Notes the loss of a batch's tags, and returns its states. `marks` are features that never drop out."""
        if tape.rng is not None:
            rates = np.where(np.arange(features.shape[1]) == WORD, _WORD_DROPOUT, _PART_DROPOUT)
            features = np.where(tape.rng.random(features.shape) < rates, ABSENT, features)
        states = _encode(tape, batch, features if marks is None else np.column_stack([features, marks]))
        tape.expect(tape.dense("tag", states), np.where(batch.real().ravel(), tags, IGNORED))
        return states


def _encode(tape: Tape, batch: Batch, features: I32) -> Value:
    x = tape.dropout(tape.embed(features), DROPOUT, batch.width)
    for layer in range(_LAYERS):
        x = tape.dropout(bilstm(tape, f"lstm{layer}", x, batch, _STATE_DROPOUT), DROPOUT, batch.width)
    return x
