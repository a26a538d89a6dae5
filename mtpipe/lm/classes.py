"""Word classes by the exchange algorithm (Kneser and Ney 1993).

Each word in turn moves to the class that makes the text likeliest under a class bigram model. With f(n) = n log n, that
likelihood is the sum of f over the counts of class bigrams, less its sums over the counts of their first and of their
second classes, and a constant. Words are numbered by falling frequency. Two more follow them, each fixed in a class
of its own: the sentence boundary, and one that stands for all rare words.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F64, I32, I64, sum_by_key
from mtpipe.core.jit import bare_inline, bare_kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.sorting import by_group
from mtpipe.lm.ngrams import BOS, EOS, FIRST_WORD, UNK, cut_windows

RARE = UNK - FIRST_WORD  # the class of a word that is not clustered, which the model knows as <unk>
MAX_WORDS, MAX_BIGRAMS = 100_000, 4_000_000  # the commonest are kept, so that time and memory have a bound
MIN_COUNT = 2
PASSES = 8
_FIXED = 2  # the boundary and the rare word
_SHIFT = 32  # a bigram is first << _SHIFT | second
_TABLED = 1 << 14  # f is looked up for counts below this
_MIN_GAIN = 1e-6  # less may be rounding


class Counts(NamedTuple):
    keys: I64  # ascending
    counts: I64


class _Side(NamedTuple):
    """The bigrams as their first words see them, or as their second words do."""

    offsets: I64  # each word's stretch of the next two
    neighbours: I64
    counts: I64
    table: I64  # table[d, c] counts the bigrams of class c with a neighbour of class d
    totals: I64  # the bigrams of each class
    own: I64  # those of the word in hand with other words, by the neighbour's class


def count_text(sentences: Ragged) -> tuple[Counts, Counts]:
    """The words and the bigrams of some text, in the ids of lm/ngrams.py."""
    second, first = cut_windows(sentences, 2).astype(np.int64)
    words, bigrams = (Counts(*np.unique(keys, return_counts=True)) for keys in (second, first << _SHIFT | second))
    return words, bigrams


def find_classes(words: Iterable[Counts], bigrams: Iterable[Counts], vocabulary: int, classes: int) -> I32:
    """The class of each word of the corpus' vocabulary, from what `count_text` gave for each part of the text."""
    frequency = np.zeros(FIRST_WORD + vocabulary, np.int64)
    for part in words:
        frequency[part.keys] += part.counts
    frequency[:FIRST_WORD] = 0
    common = np.argsort(-frequency, kind="stable")[: min(MAX_WORDS, np.count_nonzero(frequency >= MIN_COUNT))]
    rank = np.full(len(frequency), len(common) + 1)
    rank[common], rank[[BOS, EOS]] = np.arange(len(common)), len(common)
    total = Counts(np.zeros(0, np.int64), np.zeros(0, np.int64))
    for part in bigrams:
        first, second = np.divmod(part.keys, 1 << _SHIFT)
        total = _add(total, Counts(rank[first] << _SHIFT | rank[second], part.counts))
    found = exchange(*np.divmod(total.keys, 1 << _SHIFT), total.counts, len(common), classes)
    return np.append(found, [RARE] * _FIXED).astype(np.int32)[rank[FIRST_WORD:]]


def _add(these: Counts, those: Counts) -> Counts:
    keys, counts = sum_by_key(*map(np.concatenate, zip(these, those, strict=True)))
    if len(keys) <= MAX_BIGRAMS:
        return Counts(keys, counts)
    kept = np.sort(np.argsort(-counts, kind="stable")[:MAX_BIGRAMS])
    return Counts(keys[kept], counts[kept])


def exchange(first: I64, second: I64, counts: I64, words: int, classes: int) -> I64:
    """The class of each of the words that may move, from distinct bigrams."""
    size = classes + _FIXED
    class_of = np.append(np.arange(words) % classes, np.arange(classes, size))

    def side(word: I64, neighbour: I64) -> _Side:
        (order, offsets), table = by_group(word, len(class_of)), np.zeros((size, size), np.int64)
        np.add.at(table, (class_of[neighbour], class_of[word]), counts)
        return _Side(offsets, neighbour[order], counts[order], table, table.sum(axis=0), np.zeros(size, np.int64))

    after, before = side(first, second), side(second, first)
    tabled = np.arange(_TABLED, dtype=np.float64) * np.log(np.arange(_TABLED).clip(min=1))
    for _ in range(PASSES):
        if not _move_words(after, before, class_of, tabled, np.zeros(classes)):
            break
    return class_of[:words]


@bare_kernel
def _move_words(after: _Side, before: _Side, class_of: I64, tabled: F64, gains: F64) -> int:
    """One pass over the words. Returns how many moved."""
    moved = 0
    for word in range(len(class_of) - _FIXED):
        (as_first, doubled), (as_second, _) = _gather(after, word, class_of), _gather(before, word, class_of)
        best = class_of[word]
        _shift(after, before, best, -1, as_first, doubled)
        _shift(before, after, best, -1, as_second, doubled)
        for new in range(len(gains)):
            # Both sides will count the bigrams inside the class, each as if the other added none.
            inside, right, left = after.table[new, new], after.own[new], before.own[new]
            gains[new] = 0.0
            if doubled or (right and left):
                gains[new] = _rise(tabled, inside + right, left + doubled) - _rise(tabled, inside, left)
        _add_gains(after, as_first, tabled, gains)
        _add_gains(before, as_second, tabled, gains)
        for new in range(len(gains)):
            if gains[new] > gains[best] + _MIN_GAIN:
                best = new
        moved += best != class_of[word]
        class_of[word] = best
        _shift(after, before, best, 1, as_first, doubled)
        _shift(before, after, best, 1, as_second, doubled)
    return moved


@bare_inline
def _gather(side: _Side, word: int, class_of: I64) -> tuple[int, int]:
    """Fills `own`. Returns the count of all the word's bigrams, and of that with itself."""
    for group in range(len(side.own)):
        side.own[group] = 0
    total, doubled = 0, 0
    for at in range(side.offsets[word], side.offsets[word + 1]):
        total += side.counts[at]
        if side.neighbours[at] == word:
            doubled = side.counts[at]
        else:
            side.own[class_of[side.neighbours[at]]] += side.counts[at]
    return total, doubled


@bare_inline
def _shift(side: _Side, other: _Side, home: int, sign: int, total: int, doubled: int) -> None:
    """Puts the word in hand into a class, or takes it out."""
    for group, count in enumerate(side.own):
        if count:
            side.table[group, home] += sign * count
            other.table[home, group] += sign * count
    side.table[home, home] += sign * doubled
    side.totals[home] += sign * total


@bare_inline
def _add_gains(side: _Side, total: int, tabled: F64, gains: F64) -> None:
    for new in range(len(gains)):
        gains[new] -= _rise(tabled, side.totals[new], total)
    for group, count in enumerate(side.own):
        if count:
            for new in range(len(gains)):
                gains[new] += _rise(tabled, side.table[group, new], count)


@bare_inline
def _rise(tabled: F64, count: int, more: int) -> float:
    """f(count + more) - f(count)."""
    if count + more < _TABLED:
        return tabled[np.uint64(count + more)] - tabled[np.uint64(count)]
    return (count + more) * np.log(count + more) - count * np.log(max(count, 1))
