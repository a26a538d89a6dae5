"""Counting the n-grams that a text shares with its references, each no more often than one reference has it."""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F32, I64
from mtpipe.core.hashing import EMPTY, empty_slots, find_slot
from mtpipe.core.jit import bare_inline, helper, kernel
from mtpipe.core.ragged import Ragged


class Ngrams(NamedTuple):
    """The n-grams of one sentence's references, as a trie in a hash table. An n-gram is known by its slot."""

    keys: I64  # the slot of the n-gram without its last word, and that word
    allowed: I64  # its highest count in any one reference
    seen: I64  # its count in the text being read
    reader: I64  # the text that `seen` is about


@bare_inline
def _key(prefix: int, word: int) -> int:
    return (prefix + 1) << 32 | (word & 0xFFFFFFFF)


@bare_inline
def _count(ngrams: Ngrams, slot: int, reader: int) -> int:
    """Counts one more occurrence in a text, and returns how many that makes."""
    ngrams.seen[slot] = ngrams.seen[slot] + 1 if ngrams.reader[slot] == reader else 1
    ngrams.reader[slot] = reader
    return ngrams.seen[slot]


@helper
def index(references: Ragged, first: int, last: int, order: int) -> Ngrams:
    keys = empty_slots(order * (references.offsets[last] - references.offsets[first]))
    ngrams = Ngrams(keys, np.zeros(len(keys), np.int64), np.zeros(len(keys), np.int64), np.zeros(len(keys), np.int64))
    for row in range(first, last):
        end = references.offsets[row + 1]
        for start in range(references.offsets[row], end):
            slot = EMPTY
            for at in range(start, min(start + order, end)):
                key = _key(slot, references.values[at])
                slot = find_slot(keys, key)
                keys[slot] = key
                ngrams.allowed[slot] = max(ngrams.allowed[slot], _count(ngrams, slot, -1 - row))
    return ngrams


@bare_inline
def add_matches(ngrams: Ngrams, texts: Ragged, row: int, matches: F32) -> None:
    """`matches` has a count for each order, from unigrams up."""
    end = texts.offsets[row + 1]
    for start in range(texts.offsets[row], end):
        slot = EMPTY
        for n in range(min(len(matches), end - start)):
            slot = find_slot(ngrams.keys, _key(slot, texts.values[start + n]))
            if ngrams.keys[slot] == EMPTY:
                break
            if _count(ngrams, slot, row) <= ngrams.allowed[slot]:
                matches[n] += 1


@kernel
def shared_ngrams(texts: Ragged, references: Ragged, order: int) -> F32:
    """[row, n - 1]: the matches of each text with the one reference in the same row."""
    matches = np.zeros((len(texts.offsets) - 1, order), np.float32)
    for row in range(len(matches)):
        add_matches(index(references, row, row + 1, order), texts, row, matches[row])
    return matches
