"""Counting n-grams, one bucket at a time.

A window is a word of the text with the words before it, padded with BOS. Windows are held as columns: `windows[0]`
has the words, and `windows[k]` the words k places earlier. A window's bucket is that of `windows[1]`.

So an n-gram of two or more words is in the same bucket as all that Kneser-Ney smoothing needs for its probability:
its extensions to the left, the other n-grams of its context, and its shorter forms down to the bigram. Only its
back-off weight comes from elsewhere, from the bucket of its last word, where it is a context. Both buckets can list
such n-grams in one order (by last word, then by the words before it), so the weights travel without their keys.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I32
from mtpipe.core.jit import kernel
from mtpipe.core.ragged import Ragged

SPECIAL_WORDS = ("<unk>", "<s>", "</s>")  # the corpus' word ids are shifted up to make room for these
UNK, BOS, EOS = 0, 1, 2
FIRST_WORD = len(SPECIAL_WORDS)
TALLY = ("total", "once", "twice", "more")  # a context's adjusted count, and how many words follow it how often
_NONE = -1


class Level(NamedTuple):
    """A bucket's n-grams of one order, sorted by context from its last word backwards."""

    window: I32  # a window that ends in the n-gram
    context: I32  # its context, numbered from 0 in the same order
    shorter: I32  # its place in the level below, without its first word; for a bigram, its last word
    counts: I32  # the different words seen before it, or its occurrences if it can be no longer

    def tally(self) -> I32:
        """The TALLY rows, with a column for each context."""
        return tally(self.context, self.counts)

    def context_windows(self) -> I32:
        """A window for each context."""
        return self.window[np.diff(self.context, prepend=np.int32(_NONE)) != 0]


@kernel
def cut_windows(sentences: Ragged, order: int) -> I32:
    """A window for each word of the sentences, and for each sentence's end."""
    offsets, words = sentences
    windows = np.empty((order, len(words) + len(offsets) - 1), np.int32)
    for back in range(order):
        for sentence in range(len(offsets) - 1):
            start, end = offsets[sentence], offsets[sentence + 1]
            for at in range(start, end + 1):
                place = at - back
                word = BOS if place < start else EOS if place == end else words[place] + FIRST_WORD
                windows[back, at + sentence] = word
    return windows


def bucket_of(words: I32, buckets: int) -> I32:
    return words - words // buckets * buckets  # NumPy vectorises division by a number, but not the remainder


def sort_windows(windows: I32, words: int) -> I32:
    """Sorts by context, from its last word backwards."""
    order = np.arange(windows.shape[1], dtype=np.int32)
    for back in range(len(windows) - 1, 0, -1):
        order = _stable_sort(order, windows[back], words)
    return take_columns(windows, order)


def split_columns(columns: I32, words: I32, buckets: int) -> list[I32]:
    """The columns that go to each bucket, by a word for each."""
    homes = bucket_of(words, buckets)
    order = _stable_sort(np.arange(len(words), dtype=np.int32), homes, buckets)
    return np.split(take_columns(columns, order), np.cumsum(np.bincount(homes, minlength=buckets))[:-1], axis=1)


def in_context_order(last_words: I32, words: int, buckets: int) -> I32:
    """Those n-grams of a level that are contexts, in the order in which the buckets, one after another, list them."""
    per_bucket = words // buckets + 1
    keys = bucket_of(last_words, buckets) * per_bucket + last_words // buckets
    return _stable_sort(np.flatnonzero(last_words != EOS).astype(np.int32), keys, buckets * per_bucket)


@kernel
def _stable_sort(items: I32, keys: I32, limit: int) -> I32:
    """Sorts items by keys[item], which are below the limit."""
    starts, key_at = np.zeros(limit + 1, np.int32), np.empty(len(items), np.int32)
    for at, item in enumerate(items):
        key_at[at] = keys[item]
        starts[keys[item] + 1] += 1
    for key in range(limit):
        starts[key + 1] += starts[key]
    ordered = np.empty(len(items), np.int32)
    for at, found in enumerate(key_at):
        ordered[starts[found]] = items[at]
        starts[found] += 1
    return ordered


@kernel
def take_columns(columns: I32, places: I32) -> I32:
    """As `take` along axis 1, which is several times slower."""
    taken = np.empty((len(columns), len(places)), np.int32)
    for row in range(len(columns)):
        for at in range(len(places)):
            taken[row, at] = columns[row, np.uint32(places[at])]
    return taken


def count_levels(windows: I32, words: int) -> list[Level]:
    """The bigrams, trigrams and so on of sorted windows."""
    context_of, ngram_of = np.zeros(windows.shape[1], np.int32), windows[0].copy()
    levels = [Level(*_lengthen(windows, back, context_of, ngram_of, words)) for back in range(1, len(windows))]
    for level, longer in pairwise(levels):
        seen_before = np.bincount(longer.shorter, minlength=len(level.counts))
        np.copyto(level.counts, seen_before, where=seen_before > 0)
    return levels


@kernel
def _lengthen(windows: I32, back: int, context_of: I32, ngram_of: I32, words: int) -> tuple[I32, I32, I32, I32]:
    """Adds the word `back` places earlier to each window's context and n-gram. Counts are occurrences."""
    size = len(ngram_of)
    window, context = np.empty(size, np.int32), np.empty(size, np.int32)
    shorter, counts = np.empty(size, np.int32), np.zeros(size, np.int32)
    latest = np.full(words, _NONE, np.int32)  # the latest n-gram that ends in each word
    ngrams, contexts, first_of_context, last_context, last_word = 0, 0, 0, _NONE, _NONE
    for at in range(size):
        if back > 1 and windows[back - 1, at] == BOS:
            continue
        if context_of[at] != last_context or windows[back, at] != last_word:
            last_context, last_word, first_of_context = context_of[at], windows[back, at], ngrams
            contexts += 1
        word = windows[0, at]
        if latest[word] < first_of_context:
            latest[word] = ngrams
            window[ngrams], context[ngrams], shorter[ngrams] = at, contexts - 1, ngram_of[at]
            ngrams += 1
        context_of[at], ngram_of[at] = contexts - 1, latest[word]
        counts[latest[word]] += 1
    return window[:ngrams], context[:ngrams], shorter[:ngrams], counts[:ngrams]


@kernel
def tally(context: I32, counts: I32) -> I32:
    """The TALLY rows for ascending contexts, from counts above zero."""
    tallies = np.zeros((len(TALLY), context[-1] + 1 if len(context) else 0), np.int32)
    for at in range(len(context)):
        tallies[0, context[at]] += counts[at]
        tallies[min(counts[at], 3), context[at]] += 1
    return tallies
