"""Gives lower-case words their case back, from how each was written beside its left and its right neighbour.

A form gets a vote for each time that it was seen with either neighbour, and its share, by frequency, of two more.
A sentence's first word teaches nothing, and gets its capital later, from the detokeniser.
"""

from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mtpipe.core.arrays import I64, offsets_of, one_chunk, rows_of, to_numpy
from mtpipe.core.files import made, read_table
from mtpipe.text.case import first_words, ranked_forms
from mtpipe.text.tokens import as_lists, lengths_of

PRIOR_VOTES = 2.0
_FILES = ("truecaser-forms.parquet", "truecaser-contexts.parquet")
_EDGE, _UNSEEN = -1, -2  # neighbours that are no word of the model


class Truecaser:
    def __init__(self, forms: pa.Table, contexts: pa.Table) -> None:
        self._tables = forms, contexts
        self._forms = one_chunk(forms["form"])  # those of a word lie together, the commonest first
        lower = one_chunk(forms["lower"]).dictionary_encode()
        self._words, self._word_of = lower.dictionary, to_numpy(lower.indices, np.int64)
        self._sizes = np.bincount(self._word_of)
        self._first_form = offsets_of(self._sizes)
        self._keys, self._counts = (to_numpy(contexts[name], np.int64) for name in ("key", "count"))

    @staticmethod
    def train(counts: pa.Table, texts: Iterable[pa.Array]) -> Truecaser:
        """From the word counts that `ranked_forms` takes, and batches of cased sentences over those words."""
        forms, keys = ranked_forms(counts), [np.zeros(0, np.int64)]
        plain = Truecaser(forms, pa.table({"key": keys[0], "count": keys[0]}))
        for sentences in texts:
            form = _numbers(sentences.flatten(), plain._forms)
            word = _numbers(pc.utf8_lower(sentences.flatten()), plain._words)
            at = np.flatnonzero((form >= 0) & ~first_words(sentences))
            at = at[plain._sizes[word[at]] > 1]
            keys += plain._contexts(form[at], at, word, offsets_of(lengths_of(sentences)))
        key, count = np.unique(np.concatenate(keys), return_counts=True)
        has_neighbour = key.astype(np.int32) > 0  # a word that was only ever first is unseen, and no context
        return Truecaser(forms, pa.table({"key": key[has_neighbour], "count": count[has_neighbour]}))

    @staticmethod
    def load(folder: Path) -> Truecaser | None:
        """None for a model that came with no text to learn from."""
        if not any((folder / name).exists() for name in _FILES):
            return None
        return Truecaser(*(read_table(folder / name) for name in _FILES))

    def save(self, folder: Path) -> None:
        for name, table in zip(_FILES, self._tables, strict=True):
            pq.write_table(table, made(folder / name))

    def restore(self, sentences: pa.Array) -> pa.ListArray:
        """A word that training did not have stays as it is."""
        tokens, offsets = sentences.flatten(), offsets_of(lengths_of(sentences))
        word = _numbers(tokens, self._words)
        known = np.flatnonzero(word >= 0)
        choices = offsets_of(self._sizes[word[known]])
        token = rows_of(choices)
        at = known[token]
        form = self._first_form[word[at]] + np.arange(len(at)) - choices[token]
        votes = sum(map(self._seen, self._contexts(form, at, word, offsets)), PRIOR_VOTES * self._prior[form])
        best = form[np.lexsort((-votes, token))[choices[:-1]]]
        return as_lists(offsets, pc.replace_with_mask(tokens, pa.array(word >= 0), self._forms.take(best)))

    @cached_property
    def _prior(self) -> np.ndarray:
        counts = np.maximum(to_numpy(self._tables[0]["count"], np.float64), 1)
        return np.asarray(counts / np.bincount(self._word_of, counts)[self._word_of])

    def _contexts(self, form: I64, at: I64, word: I64, offsets: I64) -> list[I64]:
        """The keys of some forms at some places, with the word on their left, and with the one on their right."""
        line, padded = rows_of(offsets)[at], np.append(word, _EDGE)
        left = np.where(at == offsets[line], _EDGE, padded[at - 1])
        right = np.where(at + 1 == offsets[line + 1], _EDGE, padded[at + 1])
        return [(2 * form + side) << 32 | (neighbour - _UNSEEN) for side, neighbour in enumerate((left, right))]

    def _seen(self, keys: I64) -> I64:
        if not len(self._keys):
            return np.zeros_like(keys)
        row = np.minimum(np.searchsorted(self._keys, keys), len(self._keys) - 1)
        return np.where(self._keys[row] == keys, self._counts[row], 0)


def _numbers(tokens: pa.Array, words: pa.Array) -> I64:
    """Each token's place among the words. Only the tokens are hashed into a table, which is quicker for one line."""
    encoded = tokens.dictionary_encode()
    found = to_numpy(pc.index_in(words, value_set=encoded.dictionary).fill_null(-1), np.int64)
    numbers = np.full(len(encoded.dictionary), _UNSEEN)
    numbers[found[found >= 0]] = np.flatnonzero(found >= 0)
    return np.asarray(numbers[to_numpy(encoded.indices, np.int64)])
