"""A model's parts, opened: from lines to lattices, and from lattices to hypotheses."""

import threading
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.decode import Search
from mtpipe.decode.decoder import Decoder, Hypotheses, Lattice, feature_names
from mtpipe.grammar.packed import Grammar
from mtpipe.model.files import ModelFiles
from mtpipe.model.lm_spelling import open_lm
from mtpipe.text.pipeline import TextPipeline
from mtpipe.text.vocabulary import UNKNOWN, read_words

_BREAKS = (".!?۔؟。！？।", ",;:،؛、，；：")  # where a long line is best cut, and next best


class Batch(NamedTuple):
    lines: list[list[Lattice]]  # each line's pieces: one, unless it is long or empty
    copies: list[str]  # source words that the target vocabulary lacks; their ids follow its own


class LoadedModel:
    """Threads can share one: each gets a decoder of its own."""

    def __init__(self, files: ModelFiles, search: Search) -> None:
        self.files, self.search = files, search
        self.text, self.grammar = TextPipeline.load(files.text), Grammar.open(files.grammar)
        self.feature_names = feature_names(self.grammar, search)
        target_words = read_words(files.vocab / "target.parquet")
        self.lm, self.words = open_lm(files.lm, files.vocab, target_words), target_words.to_pylist()
        self._source_ids = _numbered(read_words(files.vocab / "source.parquet").to_pylist())
        self._target_ids = _numbered(self.words)
        self._own = threading.local()

    @cached_property
    def labels(self) -> list[str]:
        return list(read_words(self.files.grammar / "labels.parquet").to_pylist())

    def encode(self, lines: Sequence[str]) -> Batch:
        sentences = self.text.source_tokens(lines).to_pylist()
        tokens = [token for sentence in sentences for token in sentence]
        copies = _numbered([token for token in dict.fromkeys(tokens) if token not in self._target_ids], len(self.words))
        source = np.array([self._source_ids.get(token, UNKNOWN) for token in tokens], np.int32)
        target = np.array([copies.get(token) or self._target_ids.get(token, 0) for token in tokens], np.int32)
        lm_index, lattices, start = self.lm.indices(tokens), [], 0
        for sentence in sentences:
            pieces = [slice(start + low, start + high) for low, high in _pieces(sentence, self.search.max_length)]
            lattices.append([Lattice.straight(source[piece], target[piece], lm_index[piece]) for piece in pieces])
            start += len(sentence)
        return Batch(lattices, list(copies))

    def spell(self, ids: Sequence[int], batch: Batch) -> list[str]:
        known = len(self.words)
        return [self.words[word] if word < known else batch.copies[word - known] for word in ids]

    def decode(self, pieces: list[Lattice], weights: Mapping[str, float], k: int, effort: float = 1) -> Hypotheses:
        """A line in several pieces has one hypothesis: their best ones, end to end."""
        if not hasattr(self._own, "decoder"):
            self._own.decoder, self._own.weights = Decoder(self.grammar, self.lm, self.search), None
        decoder: Decoder = self._own.decoder
        if self._own.weights != (weights, effort):
            self._own.weights = dict(weights), effort
            decoder.weigh(weights, effort)
        if len(pieces) == 1:
            return decoder.decode(pieces[0], k)
        parts = [decoder.decode(piece, 1) for piece in pieces]
        words = np.concatenate([np.zeros(0, np.int32), *(part.words.values for part in parts)])
        rules = np.concatenate([np.zeros(0, np.int64), *(part.rules for part in parts)])
        features = sum((part.features for part in parts), np.zeros((1, len(self.feature_names)), np.float32))
        score = sum((part.score for part in parts), np.zeros(1))
        return Hypotheses(score, Ragged(np.array([0, len(words)]), words), features, np.array([0, len(rules)]), rules)


def _numbered(words: list[str], first: int = 0) -> dict[str, int]:
    return dict(zip(words, range(first, first + len(words)), strict=True))


def _pieces(tokens: list[str], limit: int) -> list[tuple[int, int]]:
    pieces, start = [], 0
    while start < len(tokens):
        end = min(start + limit, len(tokens))
        if end < len(tokens):
            cuts = range(end, start + limit // 4, -1)
            end = next((cut for marks in _BREAKS for cut in cuts if tokens[cut - 1] in marks), end)
        pieces.append((start, end))
        start = end
    return pieces
