"""What training saw of the words of both languages."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I64, offsets_of, one_chunk, to_numpy
from mtpipe.core.files import read_table
from mtpipe.unknown.learning import TRANSLATIONS, WORDS


class Sense(NamedTuple):
    target: str
    given_source: float  # log probabilities
    given_target: float


class Seen(NamedTuple):
    form: str  # in its commonest case
    times: int


class Known:
    def __init__(self, folder: Path, source_ids: Mapping[str, int], source_counts: I64) -> None:
        self._ids, self._source_counts = source_ids, source_counts
        translations, words = read_table(folder / TRANSLATIONS), read_table(folder / WORDS)
        self._first = offsets_of(np.bincount(to_numpy(translations["word"], None), minlength=len(source_counts)))
        self._senses = [one_chunk(translations[name]) for name in Sense._fields]
        self._rows = dict(zip(words["lower"].to_pylist(), range(len(words)), strict=True))
        self._forms, self._counts = one_chunk(words["form"]), to_numpy(words["count"], None)

    def count(self, source: str) -> int:
        return int(self._source_counts[self._ids[source]]) if source in self._ids else 0

    def senses(self, source: str) -> list[Sense]:
        """The likeliest first."""
        if (word := self._ids.get(source)) is None:
            return []
        columns = (column[self._first[word] : self._first[word + 1]].to_pylist() for column in self._senses)
        return [Sense(target, math.log(one), math.log(other)) for target, one, other in zip(*columns, strict=True)]

    def seen(self, lower: str) -> Seen | None:
        """A word of the target text."""
        row = self._rows.get(lower)
        return None if row is None else Seen(self._forms[row].as_py(), int(self._counts[row]))
