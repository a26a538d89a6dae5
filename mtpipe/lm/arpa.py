"""Writing ARPA text."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import F32, I32, I64, U8
from mtpipe.core.jit import bare_inline, bare_kernel

_DECIMALS = 6
_SCALE = 10**_DECIMALS
_NUMBER_BYTES = len("-99.") + _DECIMALS
_BLOCK_BYTES = 1 << 19  # text is made in blocks that stay in the processor's cache
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"
_DIGITS = np.frombuffer("".join(f"{number:03d}" for number in range(1000)).encode(), np.uint8)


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

    ngrams: I32  # a column each, last word first
    probabilities: F32
    backoffs: F32  # 1 for an n-gram that is no context


def write_entries(path: Path, entries: Entries, spellings: Spellings) -> None:
    logs = Entries(entries.ngrams, np.log10(entries.probabilities), np.log10(entries.backoffs))
    longest_line = len(entries.ngrams) * (int(np.diff(spellings.offsets).max()) + 1) + 2 * (_NUMBER_BYTES + 1)
    block = np.empty(_BLOCK_BYTES + longest_line, np.uint8)
    done = 0
    with path.open("wb") as file:
        while done < len(entries.probabilities):
            done, size = _fill(block, logs, done, spellings)
            file.write(block[:size].data)


@bare_kernel
def _fill(block: U8, logs: Entries, entry: int, spellings: Spellings) -> tuple[int, int]:
    """Writes lines from this entry on. Returns the next entry and the number of bytes."""
    end = 0
    while entry < len(logs.probabilities) and end < _BLOCK_BYTES:
        end = _put_log(block, end, logs.probabilities[entry])
        separator = _TAB
        for back in range(len(logs.ngrams) - 1, -1, -1):
            block[end] = separator
            end = _put_word(block, end + 1, spellings, logs.ngrams[back, entry])
            separator = _SPACE
        if logs.backoffs[entry] < 0:
            block[end] = _TAB
            end = _put_log(block, end + 1, logs.backoffs[entry])
        block[end] = _NEWLINE
        end += 1
        entry += 1
    return entry, end


@bare_inline
def _put_word(block: U8, end: int, spellings: Spellings, word: int) -> int:
    start = spellings.offsets[word]
    length = spellings.offsets[word + 1] - start
    for k in range(length):
        block[np.uint64(end + k)] = spellings.letters[np.uint64(start + k)]  # unsigned: no check for wrapping round
    return int(end + length)


@bare_inline
def _put_log(block: U8, end: int, value: float) -> int:
    """Writes the logarithm of a float32 probability, which is between -99 and 0."""
    whole, fraction = divmod(int(max(0.0, -value) * _SCALE + 0.5), _SCALE)
    block[end] = _MINUS
    if whole >= 10:
        end += 1
        block[end] = _ZERO + whole // 10
    block[end + 1] = _ZERO + whole % 10
    block[end + 2] = _POINT
    high, low = divmod(fraction, 1000)
    for k in range(3):
        block[end + 3 + k] = _DIGITS[3 * high + k]
        block[end + 6 + k] = _DIGITS[3 * low + k]
    return end + 3 + _DECIMALS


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
