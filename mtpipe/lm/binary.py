"""Writing KenLM's probing binary (Heafield 2011) from the n-grams, several times as fast as KenLM does from ARPA text.

The file is a header, a hash table from words to indices, the unigrams by index, a hash table for each higher order, and
the words. Tables are probed linearly, and a key of 0 is a free row. Two sign bits are flags: a log probability is
positive if a longer n-gram ends in this one, and a back-off weight is -0 if none starts with it. Here every n-gram
below the top order extends to the left unless it starts with BOS, and to the right unless it ends in EOS.
A test demands the very bytes that the pinned version of KenLM writes.
"""

import struct
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from mtpipe.core.arrays import F32, I32, I64, U8, U64
from mtpipe.core.jit import bare_kernel, kernel
from mtpipe.core.memory import AHEAD, prefetch
from mtpipe.lm.arpa import Entries, Spellings, millionths
from mtpipe.lm.ngrams import BOS, EOS, UNK

_MAGIC = b"mmap lm http://kheafield.com/code format version 5\n"
_HEADER = struct.Struct("56s 3f 3I Q B f I ? I")  # Sanity and FixedWidthParameters, of lm/binary_format.cc and .hh
_ROWS_PER_ENTRY = np.float32(1.5)
_KEY_CELLS = 2  # a row is cells of 32 bits: the key, and then its values
_MURMUR, _MURMUR_SHIFT = np.uint64(0xC6A4A7935BD1E995), np.uint64(47)
_KEY_FACTOR, _WORD_FACTOR = np.uint64(8978948897894561157), np.uint64(17894857484156487943)

U32 = NDArray[np.uint32]


def count_unigrams(path: Path) -> int:
    """Of any KenLM binary."""
    return int(np.fromfile(path, np.uint64, count=1, offset=_HEADER.size)[0])


def write_binary(
    path: Path, spellings: Spellings, sizes: Sequence[int], sections: Iterable[Iterable[Entries]], unk_seen: bool
) -> None:
    """Takes what `write_arpa` does. The unigrams are one part, which starts with UNK."""
    [unigrams], *longer = sections
    listed = unigrams.window
    index_of = np.zeros(len(spellings.offsets) - 1, np.int32)
    index_of[listed] = np.arange(len(listed))
    with path.open("wb") as file:
        file.write(_HEADER.pack(_MAGIC, 0, 1, -0.5, 1, 2**32 - 1, 0, 1, len(sizes), _ROWS_PER_ENTRY, 0, True, 0))
        file.write(np.array(sizes, np.uint64).tobytes())
        file.write(bytes(-file.tell() % 8) + struct.pack("II", 0, len(listed)))
        table = _table(sizes[0], 1)
        _insert(table, _word_keys(spellings, listed[1:]), np.arange(1, len(listed), dtype=np.uint32).reshape(1, -1))
        file.write(table.data)
        values = _values(unigrams, extends=True)
        if not unk_seen:
            values[:, UNK] |= np.uint32(1 << 31)
        file.write(values.T.tobytes() + bytes(8))
        for order, parts in enumerate(longer, 2):
            table = _table(sizes[order - 1], 1 if order == len(sizes) else 2)
            for entries in parts:
                keys = _ngram_keys(entries.windows, entries.window, index_of)
                _insert(table, keys, _values(entries, extends=order < len(sizes)))
            file.write(table.data)
        file.write(_terminated(spellings, listed).data)


def _table(entries: int, values: int) -> U32:
    return np.zeros((max(entries + 1, int(_ROWS_PER_ENTRY * np.float32(entries))), _KEY_CELLS + values), np.uint32)


def _values(entries: Entries, extends: bool) -> U32:
    """The bits of the log probabilities and, below the top order, of the back-off weights, as ARPA text gives them."""

    def magnitudes(probabilities: F32) -> F32:
        return np.abs(millionths(probabilities) / np.float32(1e6))

    rows = [-magnitudes(entries.probabilities)]
    if extends:
        first, last = (entries.windows[end].take(entries.window) for end in (-1, 0))
        rows = [
            np.where(first == BOS, rows[0], -rows[0]),
            np.where(last == EOS, -0.0, 0 - magnitudes(entries.backoffs)),
        ]
    return np.array(rows, np.float32).view(np.uint32)


def _terminated(spellings: Spellings, words: I32) -> U8:
    """Those words, which are ascending, each with a NUL after it."""
    lengths, wanted = np.diff(spellings.offsets), np.zeros(len(spellings.offsets) - 1, np.bool_)
    wanted[words] = True
    letters = spellings.letters[spellings.offsets[0] : spellings.offsets[-1]][wanted.repeat(lengths)]
    return np.insert(letters, np.cumsum(lengths[words]), 0)


def _insert(table: U32, keys: U64, values: U32) -> None:
    _probe(table.ravel(), (keys % np.uint64(len(table))).view(np.int64), keys.view(np.uint32), values)


@bare_kernel
def _probe(cells: U32, homes: I64, keys: U32, values: U32) -> None:
    width = _KEY_CELLS + len(values)
    for entry in range(len(homes)):
        prefetch(cells, homes[min(entry + AHEAD, len(homes) - 1)] * width)
        at = homes[entry] * width
        while cells[at] | cells[at + 1]:
            at = at + width if at + width < len(cells) else 0
        cells[at], cells[at + 1] = keys[_KEY_CELLS * entry], keys[_KEY_CELLS * entry + 1]
        for value in range(len(values)):
            cells[at + _KEY_CELLS + value] = values[value, entry]


@kernel
def _ngram_keys(windows: I32, window: I32, index_of: I32) -> U64:
    keys = np.empty(len(window), np.uint64)
    for entry, column in enumerate(window):
        key = np.uint64(index_of[windows[0, column]])
        for back in range(1, len(windows)):
            key = key * _KEY_FACTOR ^ np.uint64(index_of[windows[back, column]] + 1) * _WORD_FACTOR
        keys[entry] = key
    return keys


@kernel
def _word_keys(spellings: Spellings, words: I32) -> U64:
    """Austin Appleby's MurmurHash64A, with seed 0."""
    keys = np.empty(len(words), np.uint64)
    for entry, word in enumerate(words):
        start, end = spellings.offsets[word], spellings.offsets[word + 1]
        key = np.uint64(end - start) * _MURMUR
        for at in range(start, end, 8):
            chunk = np.uint64(0)
            for byte in range(min(8, end - at)):
                chunk |= np.uint64(spellings.letters[at + byte]) << np.uint64(8 * byte)
            if at + 8 <= end:
                chunk *= _MURMUR
                chunk = (chunk ^ chunk >> _MURMUR_SHIFT) * _MURMUR
            key = (key ^ chunk) * _MURMUR
        key = (key ^ key >> _MURMUR_SHIFT) * _MURMUR
        keys[entry] = key ^ key >> _MURMUR_SHIFT
    return keys
