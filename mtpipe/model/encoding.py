"""From tokens to lattices, with their offers."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I32, offsets_of
from mtpipe.core.ragged import Ragged, stretches
from mtpipe.decode.lattice import NO_OFFERS, PATH, WORD, Lattice, Offers
from mtpipe.lm.model import LanguageModel
from mtpipe.text.graphs import WordGraph
from mtpipe.text.vocabulary import UNKNOWN
from mtpipe.unknown.features import Offer
from mtpipe.unknown.glossary import Token

_BREAKS = (".!?۔؟。！？।", ",;:،؛、，；：")  # where a long line is best cut, and next best


class Batch(NamedTuple):
    lines: list[list[Lattice]]  # each line's pieces: one, unless it is long or empty
    copies: list[str]  # the output words that the target vocabulary lacks; their ids follow its own
    terms: dict[int, str]  # a glossary term's words have ids of their own: the first has the term, the rest have ""


class Lookups(NamedTuple):
    """What encoding needs of a model."""

    source_ids: dict[str, int]
    target_ids: dict[str, int]
    lm: LanguageModel
    offered: Sequence[str]  # the names of the offers' features
    offers: Callable[[str], list[Offer]]
    lm_words: Callable[[list[str]], list[str]]  # the token by which the LM is to know each word of a term


class Encoder:
    """For one batch. Each distinct token is looked up once, and arrays of their numbers do the rest."""

    def __init__(self, model: Lookups, tokens: Iterable[Token]) -> None:
        self._model, self._numbers = model, numbered(list(dict.fromkeys(tokens)))
        self.copies: list[str] = []
        self.terms: dict[int, str] = {}
        self._new_ids: dict[str | tuple[str, int], int] = {}
        texts = [token.text for token in self._numbers]
        source = [UNKNOWN if token.terms else model.source_ids.get(token.text, UNKNOWN) for token in self._numbers]
        self._columns = np.array([source, list(map(self._id, texts)), model.lm.indices(texts)], np.int32)

        in_terms = [word for token in self._numbers for term in token.terms for word in term.split()]
        known_as = dict(zip(in_terms, model.lm_words(in_terms), strict=True)) if in_terms else {}
        counts, words, lm_words, features = [], [], [], []
        for token in self._numbers:
            offers = [Offer(tuple(term.split()), {}) for term in token.terms] or model.offers(token.text)
            offers = offers if token.text else [Offer((), {})]  # the path through a lattice that has no words
            counts.append(len(offers))
            words += list(map(self._term_ids, token.terms)) or [list(map(self._id, offer.words)) for offer in offers]
            spelt = [word for offer in offers for word in offer.words]
            lm_words += [known_as[word] for word in spelt] if token.terms else spelt
            features += [[offer.features.get(name, 0) for name in model.offered] for offer in offers]
        self._first_offer, self._words = offsets_of(np.array(counts, np.int64)), Ragged.from_lists(words)
        self._lm_indices = Ragged(self._words.offsets, model.lm.indices(lm_words))
        self._features = np.array(features, np.float32).reshape(len(words), len(model.offered))

    def _id(self, word: str) -> int:
        known = self._model.target_ids.get(word)
        return self._new_id(word, word) if known is None else known

    def _new_id(self, key: str | tuple[str, int], word: str) -> int:
        if key not in self._new_ids:
            self._new_ids[key] = len(self._model.target_ids) + len(self.copies)
            self.copies.append(word)
        return self._new_ids[key]

    def _term_ids(self, term: str) -> list[int]:
        ids = [self._new_id((term, at), word) for at, word in enumerate(term.split())]
        self.terms |= dict.fromkeys(ids, "") | {ids[0]: term}
        return ids

    @cached_property
    def _all_offers(self) -> I32:
        return np.arange(self._words.rows, dtype=np.int32)

    def _offers(self, numbers: I32, start: I32, end: I32) -> Offers:
        """Those of some tokens, which lie between these positions. Each reads the place of its token among them."""
        first, last = self._first_offer[numbers], self._first_offer[numbers + 1]
        if np.array_equal(first, last):
            return NO_OFFERS
        by_token = stretches(self._all_offers, first, last)
        rows, counts = by_token.values, by_token.lengths()
        read, drops = np.arange(len(numbers), dtype=np.int32).repeat(counts), self._words.lengths()[rows] == 0
        if drops.sum() == len(numbers):  # a sentence must not vanish, if anything else is offered for it
            kept = ~drops | (counts == 1).repeat(counts)
            read, rows = read[kept], rows[kept]
        offered = self._words.take(rows), self._lm_indices.take(rows).values, self._features[rows]
        return Offers(start[read], end[read], *offered, Ragged(np.arange(len(read) + 1), read))

    def straight(self, tokens: Sequence[Token]) -> Lattice:
        numbers = np.array([self._numbers[token] for token in tokens], np.int32)
        start = np.arange(len(tokens), dtype=np.int32)
        source, target, lm_index = self._columns.take(numbers, axis=1)
        return Lattice.straight(source, target, lm_index, self._offers(numbers, start, start + 1))

    def lattice(self, graph: WordGraph, tokens: Sequence[Token]) -> Lattice:
        """`tokens` are those of the graph's arcs."""
        numbers = np.array(list(map(self._numbers.__getitem__, tokens)), np.int32)
        words = np.zeros(len(numbers), WORD)
        words["source"], words["target"], words["lm_index"] = self._columns.take(numbers, axis=1)
        words["start"], words["score"] = graph.start, graph.score
        offers = self._offers(numbers, words["start"], graph.end.astype(np.int32))
        if len(read := offers.read.values):
            words["is_offered"][read], offers.features[:, self._model.offered.index(PATH)] = True, graph.score[read]
        return Lattice(np.searchsorted(graph.end, np.arange(graph.last + 1), "right"), words, offers, graph.words)

    def offering(self, lattice: Lattice, found: list[tuple[list[int], Offer]]) -> Lattice:
        """With more offers, each for a run of its words."""
        if not found:
            return lattice
        old, names, read = lattice.offers, self._model.offered, Ragged.from_lists(arcs for arcs, _ in found)
        first, last = read.values[read.offsets[:-1]], read.values[read.offsets[1:] - 1]
        lattice.words["is_offered"][first[first == last]] = True
        values = [offer.features | {PATH: lattice.words["score"][arcs].sum()} for arcs, offer in found]
        offers = Offers(
            np.append(old.start, lattice.words["start"][first]),
            np.append(old.end, np.searchsorted(lattice.first_word, last, "right").astype(np.int32)),
            Ragged.from_lists([*old.words.to_lists(), *(list(map(self._id, offer.words)) for _, offer in found)]),
            np.append(old.lm_index, self._model.lm.indices([word for _, offer in found for word in offer.words])),
            np.array([*old.features, *([some.get(name, 0) for name in names] for some in values)], np.float32),
            Ragged.from_lists([*old.read.to_lists(), *read.to_lists()]),
        )
        return lattice._replace(offers=offers)


def numbered[Key](keys: list[Key]) -> dict[Key, int]:
    return dict(zip(keys, range(len(keys)), strict=True))


def pieces(tokens: list[Token], limit: int) -> list[list[Token]]:
    """A sentence cut to a length, at punctuation if there is any."""
    cut, start = [], 0
    while start < len(tokens):
        end = min(start + limit, len(tokens))
        if end < len(tokens):
            ends = range(end, start + limit // 4, -1)
            end = next((at for marks in _BREAKS for at in ends if tokens[at - 1].text in marks), end)
        cut.append(tokens[start:end])
        start = end
    return cut
