"""Writing ARPA text."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import F32, I32, I64, U8, Records
from mtpipe.core.jit import bare_inline, bare_kernel

_BLOCK_BYTES = 1 << 19  # text is made in blocks that stay in the processor's cache
_CHUNK = np.dtype([("bytes", np.uint64)])  # a field of a record need not be aligned
_CHUNK_BYTES = _CHUNK.itemsize
_OVERRUN = 2 * _CHUNK_BYTES
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"
_THREE_DIGITS = np.array([b"%03d" % number for number in range(1000)], f"S{_CHUNK_BYTES}").view(np.uint64)


class Spellings(NamedTuple):
    offsets: I64  # word i is letters[offsets[i]:offsets[i + 1]]
    letters: U8

    @staticmethod
    def of(words: pa.Array) -> "Spellings":
        words = words.cast(pa.large_binary())
        _, offsets, letters = words.buffers()
        starts = np.frombuffer(offsets, np.int64)[words.offset :][: len(words) + 1]
        return Spellings(starts.copy(), np.frombuffer(letters, np.uint8).copy())


class Entries(NamedTuple):
    """N-grams of one order."""

    windows: I32  # a column each, last word first
    window: I32  # the column of each n-gram
    probabilities: F32
    backoffs: F32  # 1 for an n-gram that is no context


class _Text(NamedTuple):
    """Bytes that can also be copied a chunk at a time, from any place. The last _OVERRUN are only padding."""

    letters: U8
    chunks: Records  # chunks[i] is the bytes from letters[i] on

    @staticmethod
    def padded(letters: U8) -> "_Text":
        letters = np.pad(letters, (0, _OVERRUN))
        return _Text(letters, np.ndarray(len(letters) - _CHUNK_BYTES + 1, _CHUNK, letters.data, strides=(1,)))


class Writer:
    def __init__(self, spellings: Spellings) -> None:
        self._offsets, self._words = spellings.offsets, _Text.padded(spellings.letters)
        self._longest_word = int(np.diff(spellings.offsets).max())

    def write(self, path: Path, entries: Entries) -> None:
        logs = Entries(*entries[:2], _millionths(entries.probabilities), _millionths(entries.backoffs))
        longest_line = len(entries.windows) * (self._longest_word + 1) + 2 * len("-99.999999\t")
        block = _Text.padded(np.empty(_BLOCK_BYTES + longest_line, np.uint8))
        done = 0
        with path.open("wb") as file:
            while done < len(entries.probabilities):
                done, size = _fill(block, logs, done, self._offsets, self._words)
                file.write(block.letters[:size].data)


def _millionths(probabilities: F32) -> F32:
    """Negated logarithms, which for float32 are below 100."""
    return np.rint(np.log10(probabilities) * np.float32(-1e6)).clip(min=0)


@bare_kernel
def _fill(block: _Text, logs: Entries, entry: int, offsets: I64, words: _Text) -> tuple[int, int]:
    """Writes lines from this entry on. Returns the next entry and the number of bytes."""
    end = 0
    while entry < len(logs.probabilities) and end < _BLOCK_BYTES:
        end = _put_log(block, end, logs.probabilities[entry])
        separator = _TAB
        for back in range(len(logs.windows) - 1, -1, -1):
            word = np.uint32(logs.windows[np.uint64(back), np.uint32(logs.window[entry])])
            end = _put_word(block, _put(block, end, separator), words, offsets[word], offsets[word + 1] - offsets[word])
            separator = _SPACE
        if logs.backoffs[entry]:
            end = _put_log(block, _put(block, end, _TAB), logs.backoffs[entry])
        end = _put(block, end, _NEWLINE)
        entry += 1
    return entry, end


@bare_inline
def _put(block: _Text, end: int, letter: Any) -> int:
    block.letters[np.uint64(end)] = letter  # an unsigned index is not checked for wrapping round
    return end + 1


@bare_inline
def _put_word(block: _Text, end: int, words: _Text, start: int, length: int) -> int:
    # Copying too much is cheaper than a branch on the length that the processor cannot predict.
    for k in range(0, _OVERRUN, _CHUNK_BYTES):
        block.chunks[np.uint64(end + k)].bytes = words.chunks[np.uint64(start + k)].bytes
    for k in range(_OVERRUN, length):
        block.letters[end + k] = words.letters[start + k]
    return end + length


@bare_inline
def _put_log(block: _Text, end: int, millionths: float) -> int:
    thousandths, low = divmod(np.uint32(millionths), np.uint32(1000))
    whole, high = divmod(thousandths, np.uint32(1000))
    end = _put(block, end, _MINUS)
    if whole >= 10:
        end = _put(block, end, _ZERO + whole // 10)
    end = _put(block, _put(block, end, _ZERO + whole % np.uint32(10)), _POINT)
    block.chunks[np.uint64(end)].bytes = _THREE_DIGITS[high]
    block.chunks[np.uint64(end + 3)].bytes = _THREE_DIGITS[low]
    return end + 6


def join_sections(path: Path, sizes: Sequence[int], sections: Sequence[Sequence[Path]]) -> None:
    """Makes an ARPA file from each order's number of n-grams and the files that list them."""
    with path.open("wb") as file:
        file.write(b"\\data\\\n" + b"".join(b"ngram %d=%d\n" % size for size in enumerate(sizes, 1)))
        for order, parts in enumerate(sections, 1):
            file.write(b"\n\\%d-grams:\n" % order)
            for part in parts:
                with part.open("rb") as lines:
                    shutil.copyfileobj(lines, file, _BLOCK_BYTES)
        file.write(b"\n\\end\\\n")
