"""Stretches of tokens that have a kind, such as PER or TargRequire."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import I32, I64, Bools, offsets_of, rows_of, to_numpy
from mtpipe.core.jit import kernel
from mtpipe.syntax.network.batches import token_offsets
from mtpipe.text.tokens import as_lists

OUTSIDE = "O"
UNMARKED = -1


class Marks(NamedTuple):
    """In order and without overlap, unless a function says otherwise. Tokens are counted through all sentences."""

    start: I64
    end: I64
    kind: pa.Array  # of strings

    @staticmethod
    def none() -> Marks:
        return Marks(np.zeros(0, np.int64), np.zeros(0, np.int64), pa.array([], pa.string()))

    @staticmethod
    def joined(parts: Sequence[Marks]) -> Marks:
        """End to end, so they may overlap."""
        starts, ends, kinds = zip(Marks.none(), *parts, strict=True)
        return Marks(np.concatenate(starts), np.concatenate(ends), pa.concat_arrays(kinds))

    @staticmethod
    def from_tags(tags: pa.ListArray, offsets: I64 | None = None) -> Marks:
        """From BIO tags or their relatives: IO, IOB1, BIOES, BILOU, or bare kinds.

        With the sentences' token `offsets`, a sentence may have no tags at all.
        """
        own, encoded = token_offsets(tags), tags.flatten().dictionary_encode()
        parts = pc.extract_regex(encoded.dictionary, r"^(?:(?P<place>[BIESLU])-)?(?P<kind>.*)$")
        kinds = pc.replace_substring_regex(parts.field("kind"), r"[^\pL\pN]", "_").dictionary_encode()
        tag = to_numpy(encoded.indices, np.int64)
        kind, place = to_numpy(kinds.indices, np.int64)[tag], to_numpy(parts.field("place"), "U1")[tag]
        inside = to_numpy(pc.not_equal(encoded.dictionary, OUTSIDE), np.bool_)[tag]
        cut = np.zeros(len(tag) + 1, np.bool_)  # before each token
        cut[own] = True
        cut[:-1] |= np.isin(place, list("BSU"))
        cut[1:-1] |= (kind[1:] != kind[:-1]) | np.isin(place[:-1], list("ESLU"))
        start, last = np.flatnonzero(inside & cut[:-1]), np.flatnonzero(inside & cut[1:])
        shift = 0 if offsets is None else (offsets - own)[rows_of(own)[start]]
        return Marks(start + shift, last + 1 + shift, kinds.dictionary.take(kind[start]))

    def to_tags(self, offsets: I64) -> pa.ListArray:
        """Each sentence's BIO tags."""
        mark = self.at_tokens(offsets[-1])
        begins = np.zeros(len(mark), np.bool_)
        begins[self.start] = True
        kinds = self.kind.take(pa.array(mark, mask=mark == UNMARKED))
        tags = pc.binary_join_element_wise(pc.if_else(begins, "B", "I"), kinds, "-")
        return as_lists(offsets, pc.fill_null(tags, OUTSIDE))

    def at_tokens(self, tokens: int) -> I32:
        """The mark over each token, or UNMARKED."""
        steps, numbers = np.zeros(tokens + 1, np.int32), np.arange(1, len(self.start) + 1, dtype=np.int32)
        steps[self.start] += numbers
        steps[self.end] -= numbers
        return np.cumsum(steps[:-1], dtype=np.int32) + UNMARKED

    def take(self, rows: I64) -> Marks:
        return Marks(self.start[rows], self.end[rows], self.kind.take(rows))

    def disjoint(self) -> Marks:
        """Of marks in any order, those that overlap no earlier one that is kept."""
        kept = np.flatnonzero(_first_come(self.start, self.end, int(self.end.max(initial=0))))
        return self.take(kept[np.argsort(self.start[kept])])


@kernel
def _first_come(start: I64, end: I64, tokens: int) -> Bools:
    taken, kept = np.zeros(tokens, np.bool_), np.ones(len(start), np.bool_)
    for mark in range(len(start)):
        for token in range(start[mark], end[mark]):
            kept[mark] &= not taken[token]
        for token in range(start[mark], end[mark]):
            taken[token] |= kept[mark]
    return kept


class Phrases(NamedTuple):
    """Phrases to look for, whatever their case, each with its kind."""

    text: pa.Array  # tokens in lower case, parted by spaces
    kind: pa.Array

    @staticmethod
    def of(kinds: Mapping[str, str]) -> Phrases:
        return Phrases(pc.utf8_lower(pa.array(list(kinds), pa.string())), pa.array(list(kinds.values()), pa.string()))

    def find(self, sentences: pa.ListArray) -> Marks:
        """Every occurrence, the longest first. They may overlap."""
        offsets, words = token_offsets(sentences), pc.utf8_lower(sentences.flatten())
        limit, tokens = offsets[1:][rows_of(offsets)], pc.split_pattern(self.text, " ")
        start, found = np.flatnonzero(pc.is_in(words, value_set=pc.list_element(tokens, 0))), list[Marks]()
        for length in range(1, np.diff(token_offsets(tokens)).max(initial=0) + 1):
            start = start[start + length <= limit[start]]
            stretches = as_lists(offsets_of(np.full(len(start), length)), words.take(_ranges(start, length)))
            text = pc.binary_join(stretches, " ")
            phrase = pc.index_in(text, value_set=self.text)
            whole = start[to_numpy(phrase.is_valid(), np.bool_)]
            found.append(Marks(whole, whole + length, self.kind.take(phrase.drop_null())))
            beginnings = pc.binary_join(pc.list_slice(tokens, 0, length), " ")
            start = start[to_numpy(pc.is_in(text, value_set=beginnings), np.bool_)]
        return Marks.joined(found[::-1])


def _ranges(start: I64, length: int) -> I64:
    return (start[:, None] + np.arange(length)).ravel()
