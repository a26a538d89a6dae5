"""Writing ARPA text."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view

from mtpipe.core.arrays import F32, I32, I64, U8, as_int
from mtpipe.core.jit import bare_inline, bare_kernel
from mtpipe.core.memory import BLOCK, copy_block, prefetch

_TEXT_BYTES = 1 << 19  # text is made in pieces that stay in the processor's cache
_AHEAD = 8  # lines, whose words are fetched while this one is written
_TAB, _NEWLINE, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n -.0"
_THREE_DIGITS = np.frombuffer(b"".join(b"%03d" % number for number in range(1000)) + bytes(BLOCK), np.uint8)


class Spellings(NamedTuple):
    offsets: I64  # word i is letters[offsets[i]:offsets[i + 1]]
    letters: U8
    slots: U8  # BLOCK bytes a word, so that a short one is a single read: its start, then its length, up to BLOCK

    @staticmethod
    def of(words: pa.Array) -> Spellings:
        words = words.cast(pa.large_binary())
        _, starts, text = words.buffers()
        offsets = np.frombuffer(starts, np.int64)[words.offset :][: len(words) + 1].copy()
        letters = np.pad(np.frombuffer(text, np.uint8), (0, BLOCK))
        slots = sliding_window_view(letters, BLOCK)[offsets[:-1]]
        slots[:, -1] = np.diff(offsets).clip(max=BLOCK)
        return Spellings(offsets, letters, slots.ravel())


class Entries(NamedTuple):
    """N-grams of one order."""

    windows: I32  # a column each, last word first
    window: I32  # the column of each n-gram
    probabilities: F32
    backoffs: F32  # 1 for an n-gram that is no context


def write_arpa(path: Path, spellings: Spellings, sizes: Sequence[int], sections: Iterable[Iterable[Entries]]) -> None:
    """`sizes` has each order's number of n-grams, and `sections` lists them, in parts."""
    longest_line = len(sizes) * (int(np.diff(spellings.offsets).max()) + 1) + 2 * len("-99.999999\t")
    text = np.empty(_TEXT_BYTES + longest_line + BLOCK, np.uint8)
    with path.open("wb") as file:
        file.write(b"\\data\\\n" + b"".join(b"ngram %d=%d\n" % size for size in enumerate(sizes, 1)))
        for order, parts in enumerate(sections, 1):
            file.write(b"\n\\%d-grams:\n" % order)
            for entries in parts:
                logs, done = Entries(*entries[:2], millionths(entries.probabilities), millionths(entries.backoffs)), 0
                while done < len(entries.window):
                    done, size = _fill(text, logs, done, spellings)
                    file.write(text[:size].data)
        file.write(b"\n\\end\\\n")


def millionths(probabilities: F32) -> F32:
    """Negated logarithms, which for float32 are below 100."""
    return np.rint(np.log10(probabilities) * np.float32(-1e6)).clip(min=0)


@bare_kernel
def _fill(text: U8, logs: Entries, entry: int, spellings: Spellings) -> tuple[int, int]:
    """Writes lines from this entry on. Returns the next entry and the number of bytes."""
    end, last = 0, len(logs.window) - 1
    while entry <= last and end < _TEXT_BYTES:
        end = _put(text, _put_log(text, end, logs.probabilities[np.uint64(entry)]), _TAB)
        window, coming = np.uint32(logs.window[np.uint64(entry)]), np.uint32(logs.window[min(entry + _AHEAD, last)])
        for back in range(len(logs.windows) - 1, -1, -1):
            prefetch(spellings.slots, as_int(logs.windows[np.uint64(back), coming]) * BLOCK)
            end = _put(text, _put_word(text, end, spellings, as_int(logs.windows[np.uint64(back), window])), _SPACE)
        end -= 1
        if logs.backoffs[entry]:
            end = _put_log(text, _put(text, end, _TAB), logs.backoffs[entry])
        end = _put(text, end, _NEWLINE)
        entry += 1
    return entry, end


@bare_inline
def _put(text: U8, end: int, letter: Any) -> int:
    text[np.uint64(end)] = letter  # an unsigned index is not checked for wrapping round
    return end + 1


@bare_inline
def _put_word(text: U8, end: int, spellings: Spellings, word: int) -> int:
    # Copying too much is cheaper than a branch on the length that the processor cannot predict.
    copy_block(text, end, spellings.slots, word * BLOCK)
    length = as_int(spellings.slots[np.uint64(word * BLOCK + BLOCK - 1)])
    if length == BLOCK:
        length = spellings.offsets[word + 1] - spellings.offsets[word]
        for at in range(0, length, BLOCK):
            copy_block(text, end + at, spellings.letters, spellings.offsets[word] + at)
    return end + length


@bare_inline
def _put_log(text: U8, end: int, log: float) -> int:
    thousandths, low = divmod(np.uint32(log), np.uint32(1000))
    whole, high = divmod(thousandths, np.uint32(1000))
    end = _put(text, end, _MINUS)
    if whole >= 10:
        end = _put(text, end, _ZERO + whole // 10)
    end = _put(text, _put(text, end, _ZERO + whole % np.uint32(10)), _POINT)
    copy_block(text, end, _THREE_DIGITS, 3 * as_int(high))
    copy_block(text, end + 3, _THREE_DIGITS, 3 * as_int(low))
    return end + 6
