"""Rows that lie anywhere in an array, so that choosing some of them, or a part of each, copies no values."""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I32, I64
from mtpipe.core.ragged import Ragged, stretches

END = np.iinfo(np.int32).min  # closes each part of a joined row


class Stretches(NamedTuple):
    values: I32
    starts: I64
    ends: I64

    @staticmethod
    def of(rows: Ragged | Stretches) -> Stretches:
        return rows if isinstance(rows, Stretches) else Stretches(rows.values, rows.offsets[:-1], rows.offsets[1:])

    @staticmethod
    def of_numbers(numbers: I64) -> Stretches:
        """Rows that sort as these numbers do, which lie between 0 and 2 ** 62."""
        halves = np.stack(np.divmod(numbers, 1 << 31), axis=1).astype(np.int32)
        return Stretches.of(Ragged(2 * np.arange(len(numbers) + 1), halves.ravel()))

    @property
    def rows(self) -> int:
        return len(self.starts)

    def take(self, rows: I32 | I64) -> Stretches:
        return Stretches(self.values, self.starts.take(rows), self.ends.take(rows))

    def copied(self) -> Ragged:
        return stretches(*self)

    def to_lists(self) -> list[list[int]]:
        return self.copied().to_lists()


def chained(*parts: Ragged | Stretches) -> Stretches:
    """The rows of the first, then those of the second, and so on."""
    copies = [Stretches.of(part).copied() for part in parts]
    lengths = np.concatenate([copy.lengths() for copy in copies])
    ends = np.cumsum(lengths)
    return Stretches(np.concatenate([copy.values for copy in copies]), ends - lengths, ends)


def joined(*parts: Stretches) -> Ragged:
    """Each row's parts end to end, such that the rows sort by the first part, then by the second, and so on."""
    rows = parts[0].rows
    closing = Stretches(np.array([END], np.int32), np.zeros(rows, np.int64), np.ones(rows, np.int64))
    every = chained(*(piece for part in parts for piece in (part, closing)))
    whole = every.take(np.arange(every.rows).reshape(2 * len(parts), rows).T.ravel()).copied()
    return Ragged(whole.offsets[:: 2 * len(parts)].copy(), whole.values)
