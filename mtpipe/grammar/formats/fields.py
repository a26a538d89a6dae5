"""A block of rule lines, cut into fields and tokens, with the means to say which line is at fault."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import F64, I64, Bools, offsets_of, places_of, rows_of, to_numpy
from mtpipe.core.errors import InputError
from mtpipe.grammar.formats.columns import concatenated

_NUMBER = r"^-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?$"
_LARGEST = float(np.finfo(np.float32).max)


class Tokens(NamedTuple):
    offsets: I64  # of each line's tokens
    row: I64  # of each token
    text: pa.Array

    @staticmethod
    def of(field: pa.Array) -> Tokens:
        lists = pc.ascii_split_whitespace(field)
        tokens = lists.flatten()
        real = to_numpy(pc.binary_length(tokens), np.bool_)  # white space at either end gives an empty one
        offsets = offsets_of(real)[to_numpy(lists.offsets, np.int64)]
        return Tokens(offsets, rows_of(offsets), tokens.filter(real))

    def positions(self) -> I64:
        """Of each token, in its line."""
        return places_of(self.offsets)

    def mapped(self, read: Callable[[list[str]], np.ndarray]) -> np.ndarray:
        """For each token, its row of what `read` gives for the distinct ones."""
        encoded = self.text.dictionary_encode()
        return read(encoded.dictionary.to_pylist())[to_numpy(encoded.indices, np.int64)]


class Block:
    def __init__(self, path: Path, first_number: int, lines: pa.Array, spaced: bool) -> None:
        """Passes over blank lines. If `spaced`, only a `|||` that stands alone is a separator."""
        lines = pc.ascii_trim_whitespace(lines)
        filled = to_numpy(pc.binary_length(lines), np.bool_)
        self._path, self.numbers, lines = path, first_number + np.flatnonzero(filled), lines.filter(filled)
        if spaced:  # separators side by side can share a space, so each is first given one of its own
            lines = pc.replace_substring(concatenated(pc.replace_substring(lines, "\t", " "), " "), "||| ", "|||  ")
        self._fields = pc.split_pattern(lines, " ||| " if spaced else "|||")
        self.field_counts = to_numpy(pc.list_value_length(self._fields), np.int64)
        self.rows = len(lines)

    def field(self, index: int) -> pa.Array:
        """Empty where a line lacks it."""
        places = pa.array(to_numpy(self._fields.offsets, np.int64)[:-1] + index, mask=self.field_counts <= index)
        return self._fields.values.take(places).fill_null("")

    def error(self, row: int, message: str) -> InputError:
        return InputError(f"{self._path}, line {self.numbers[row]}: {message}.")

    def refuse(self, bad: Bools, message: str, rows: I64 | None = None, text: pa.Array | None = None) -> None:
        """`bad` is for each line, or for each of some things that are on the lines `rows` and read as `text`."""
        if bad.any():
            first = int(bad.argmax())
            shown = "" if text is None else f"{text[first].as_py()[:40]!r} "
            raise self.error(first if rows is None else int(rows[first]), shown + message)

    def numbers_in(self, text: pa.Array, rows: I64) -> F64:
        text = pc.ascii_ltrim(text, "+")
        try:
            values: F64 = to_numpy(text.cast(pa.float64()), np.float64)
        except pa.ArrowInvalid:
            values = np.where(to_numpy(pc.match_substring_regex(text, _NUMBER), np.bool_), 0, np.nan)
        self.refuse(~(np.abs(values) <= _LARGEST), "is not a finite number. Correct the rule's features", rows, text)
        return values
