"""A model's parts, opened: from lines to lattices, from lattices to hypotheses, and from those to lines."""

import threading
from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from itertools import chain

import numpy as np

from mtpipe.core.arrays import offsets_of
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.decode import Search
from mtpipe.decode.base import BaseDecoder, Hypotheses, Sparse
from mtpipe.decode.decoder import Decoder
from mtpipe.decode.lattice import NO_ROWS, PATH, Lattice
from mtpipe.decode.phrase.decoder import PhraseDecoder
from mtpipe.grammar.packed import Grammar
from mtpipe.model.encoding import Batch, Encoder, Lookups, numbered, pieces
from mtpipe.model.files import ModelFiles
from mtpipe.model.lattices import segmentations, token_lattices
from mtpipe.model.lm_spelling import open_lm
from mtpipe.model.target_trees import TargetTrees
from mtpipe.text.graphs import WordGraph
from mtpipe.text.pipeline import TextPipeline
from mtpipe.text.tokens import base_language
from mtpipe.text.vocabulary import read_words
from mtpipe.unknown.features import FOLDER, NUMBER_WEIGHTS, WEIGHTS
from mtpipe.unknown.glossary import Glossary, Token, restored, stand_in
from mtpipe.unknown.numbers import CHINESE, Numbers
from mtpipe.unknown.offering import Offering

Line = str | WordGraph


class LoadedModel:
    """Threads can share one: each gets a decoder of its own."""

    def __init__(self, files: ModelFiles, search: Search, lattices: bool = False) -> None:
        """With `lattices` it takes those as well as text, and has a feature for their scores."""
        self.files, self.search, self.lattices = files, search, lattices or search.segmentations
        self.text, self.grammar = TextPipeline.load(files.text), Grammar.open(files.grammar)
        target_words, source_vocabulary = read_words(files.vocab / "target.parquet"), files.vocab / "source.parquet"
        self.lm, self.words = open_lm(files.lm, files.vocab, target_words, search.further_lms), target_words.to_pylist()
        source_ids = numbered(read_words(source_vocabulary).to_pylist())
        self._lookups = Lookups(source_ids, numbered(self.words), self.lm, (), lambda _: [], self._lm_words)
        if search.unknown == "offer":
            learnt, options = files.grammar / FOLDER, self.text.options
            offering = Offering(learnt, source_vocabulary, source_ids, target_words, self.grammar, options)
            self._lookups = self._lookups._replace(offered=list(WEIGHTS), offers=offering.offers)
            for at, word in offering.readable_words().items():
                self.words[at] = word
        source, target = base_language(self.text.options.source), base_language(self.text.options.target)
        has_numbers = search.numbers and source in CHINESE
        self._numbers = Numbers(source_ids, self._target_tokens, target == "en") if has_numbers else None
        further = [*(NUMBER_WEIGHTS if has_numbers else ()), *([PATH] if self.lattices else ())]
        self._lookups = self._lookups._replace(offered=[*self._lookups.offered, *further])
        self._own = threading.local()
        builds_trees = self.grammar.kind == "ghkm"
        self.trees = (
            TargetTrees(files.grammar, self.grammar, self.labels, search.syntax_nbest) if builds_trees else None
        )
        self._rescoring = self.trees.feature_names if self.trees else []
        self.feature_names = self.decoder({}).feature_names + self._rescoring

    @cached_property
    def labels(self) -> list[str]:
        return list(read_words(self.files.grammar / "labels.parquet").to_pylist())

    def encode(self, lines: Sequence[Line], glossary: Glossary | None = None) -> Batch:
        """All of the lines are text, or all are lattices."""
        texts = [line for line in lines if isinstance(line, str)]
        if graphs := [line for line in lines if isinstance(line, WordGraph)]:
            if glossary:
                raise InputError("A glossary applies to text, not to lattices. Leave it out, or translate text.")
            parts = token_lattices(graphs, self.text, self.search)
            return self._encode_graphs([[(part, list(map(Token, part.words))) for part in line] for line in parts])
        words = self.text.source_tokens(texts).to_pylist()
        sentences = list(glossary.apply(texts, words)) if glossary else [list(map(Token, line)) for line in words]
        cut = [pieces(sentence, self.search.max_length) for sentence in sentences]
        if self.search.segmentations:
            return self._encode_graphs([[segmentations(one, self._lookups.source_ids) for one in line] for line in cut])
        encoder = Encoder(self._lookups, chain.from_iterable(sentences))
        return Batch([[self._piece(encoder, None, one) for one in line] for line in cut], encoder.copies, encoder.terms)

    def _encode_graphs(self, lines: list[list[tuple[WordGraph, list[Token]]]]) -> Batch:
        encoder = Encoder(self._lookups, chain.from_iterable(tokens for line in lines for _, tokens in line))
        return Batch([[self._piece(encoder, *one) for one in line] for line in lines], encoder.copies, encoder.terms)

    def _piece(self, encoder: Encoder, graph: WordGraph | None, tokens: list[Token]) -> Lattice:
        lattice = encoder.lattice(graph, tokens) if graph else encoder.straight(tokens)
        if not self._numbers:
            return lattice
        texts = ["" if token.terms else token.text for token in tokens]  # a glossary's term is part of no number
        found = self._numbers.in_lattice(graph, texts) if graph else self._numbers.in_sentence(texts)
        return encoder.offering(lattice, found)

    def _target_tokens(self, text: str) -> tuple[str, ...]:
        return tuple(self.text.target_tokens([text])[0].as_py())

    def _lm_words(self, words: list[str]) -> list[str]:
        """The longest token of each, in the model's case."""
        tokens = self.text.target_tokens(words).to_pylist()
        return [max(some, key=len, default=word) for word, some in zip(words, tokens, strict=True)]

    def spell(self, ids: Sequence[int], batch: Batch) -> list[str]:
        known = len(self.words)
        return [self.words[word] if word < known else batch.copies[word - known] for word in ids]

    def output(self, sentences: Sequence[Sequence[int]], batch: Batch) -> list[str]:
        """Translations as the user reads them."""
        if not batch.terms:
            return self.text.output([self.spell(ids, batch) for ids in sentences])
        hidden = {first: stand_in(term) for first, term in batch.terms.items() if term}
        kept = [[at for at in ids if at in hidden or at not in batch.terms] for ids in sentences]
        texts = self.text.output([list(map(hidden.get, ids, self.spell(ids, batch), strict=True)) for ids in kept])
        terms = ([batch.terms[at] for at in ids if at in hidden] for ids in kept)
        return list(map(restored, texts, terms, strict=True))

    def decoder(self, weights: Mapping[str, float], effort: float = 1) -> BaseDecoder:
        """This thread's."""
        if not hasattr(self._own, "decoder"):
            common = self.search.sparse
            sparse = Sparse(self.words[:common], self.labels[:common] if common and self.grammar.labelled else ())
            kind = PhraseDecoder if self.grammar.kind == "phrase" else Decoder
            self._own.decoder = kind(self.grammar, self.lm, self.search, self._lookups.offered, sparse)
            self._own.weights = {}, 1
        decoder: BaseDecoder = self._own.decoder
        if self._own.weights != (weights, effort):
            self._own.weights = dict(weights), effort
            decoder.weigh(weights, effort)
        return decoder

    def best(self, line: list[Lattice], weights: Mapping[str, float]) -> list[int]:
        """Just the words of the best hypothesis, which is quicker."""
        if self._rescoring:
            return list(self.decode(line, weights, 1).words.values.tolist())
        decoder = self.decoder(weights)
        return list(chain.from_iterable(decoder.best(piece, 1).words.values.tolist() for piece in line))

    def decode(self, line: list[Lattice], weights: Mapping[str, float], k: int, effort: float = 1) -> Hypotheses:
        """A line in several pieces has one hypothesis: their best ones, end to end."""
        decoder = self.decoder(weights, effort)
        search = partial(self.trees.decode, decoder, weights) if self.trees else decoder.decode
        if len(line) == 1:
            return search(line[0], k)
        parts = [search(piece, 1) for piece in line]
        starts = offsets_of(np.array([len(piece.first_word) - 1 for piece in line], np.int64)).tolist()
        words = np.concatenate([np.zeros(0, np.int32), *(part.words.values for part in parts)])
        rules = np.concatenate([np.zeros(0, np.int64), *(part.rules for part in parts)])
        firsts = offsets_of(np.array([len(piece.words) for piece in line], np.int64)).tolist()
        path = np.concatenate(
            [NO_ROWS.values, *map(np.add, (part.paths.values for part in parts), firsts, strict=False)]
        )
        return Hypotheses(
            sum((part.score for part in parts), np.zeros(1)),
            Ragged(np.array([0, len(words)]), words),
            sum((part.features for part in parts), np.zeros((1, len(self.feature_names)), np.float32)),
            np.array([0, len(rules)]),
            rules,
            np.concatenate(
                [np.zeros((0, 2), np.int32), *map(np.add, (part.spans for part in parts), starts, strict=False)]
            ),
            np.concatenate([np.zeros(0, np.int64), *(part.written for part in parts)]),
            Ragged(np.array([0, len(path)]), path) if self.lattices else NO_ROWS,
        )
