"""Rules on disk, and how a task works through more of them than its memory holds.

A pile that does not fit is cut by ranges of some key, which a sample chooses. Each sampled key has a range to itself,
so cutting again always ends: with pieces that fit, and pieces that are all of one key.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any, NamedTuple

import numpy as np

from mtpipe.core.arrays import I32, I64
from mtpipe.core.blocks import FILE_BYTES, Bucket, Sender, read_buckets
from mtpipe.core.ragged import Ragged
from mtpipe.core.sorting import by_group, range_of_rows
from mtpipe.core.stretches import END, Stretches, joined
from mtpipe.core.varints import expand, squeeze
from mtpipe.grammar.compact import Compact

Part = Callable[[Compact], Stretches]
Key = tuple[Part, ...]
_SAMPLE, _SAMPLE_STEP = 48, 16  # keys drawn from each batch, and how many of those make a piece


class RuleSender:
    """Sends rules to buckets. Their columns hold integers that are not negative."""

    def __init__(self, folder: Path, name: str, buckets: int, limit: int = FILE_BYTES) -> None:
        self._sender, self._buckets = Sender(folder, name, limit), buckets
        self._columns: list[str] = []
        self._rows = 0

    def send(self, rules: Compact, bucket_of_row: I32 | I64) -> None:
        self._columns, self._rows = self._columns or list(rules.columns), self._rows + rules.rows.rows
        order, firsts = by_group(bucket_of_row, self._buckets)
        data, offsets = squeeze(Stretches.of(rules.rows), [rules.columns[name] for name in self._columns], order)
        self._sender.send(data, offsets[firsts])

    def finish(self) -> dict[str, Any]:
        """What a reader must know: the `columns`, the `files` and the number of `rows`."""
        return {"columns": self._columns, "files": self._sender.finish(), "rows": self._rows}


class Pile(NamedTuple):
    bucket: Bucket
    columns: list[str]
    limit: int  # the bytes that fit
    folder: Path  # for the files that are made from it, which go when the next pile is read

    @property
    def fits(self) -> bool:
        return self.bucket.size <= self.limit

    def batches(self) -> Iterator[Compact]:
        rest = np.zeros(0, np.uint8)
        for chunk in self.bucket.chunks():
            rows, numbers, rest = expand([rest, chunk], len(self.columns))
            yield Compact(rows, dict(zip(self.columns, numbers, strict=True)))

    def whole(self) -> Compact:
        rows, numbers, _ = expand(self.bucket.chunks(), len(self.columns))
        return Compact(rows, dict(zip(self.columns, numbers, strict=True)))

    def replaced_by(self, batches: Iterable[Compact]) -> Pile:
        """A pile of other rules, which are written beside these."""
        sent = ((rules, np.zeros(rules.rows.rows, np.int32)) for rules in batches)
        return next(self._spill(sent, 1))

    def cut(self, key: Key) -> Iterator[Pile]:
        """Pieces in the order of the key. One that does not fit has a single key."""
        if self.fits:
            yield self
            return

        def keys(rules: Compact) -> Ragged:
            return joined(*(part(rules) for part in key))

        sample, chance = [], np.random.default_rng(0)
        for rules in self.batches():
            sample += keys(rules.take(chance.permutation(rules.rows.rows)[:_SAMPLE])).to_lists()
        chosen = dict.fromkeys(map(tuple, sorted(sample)[::_SAMPLE_STEP]))
        bounds = Ragged.from_lists(bound for one in chosen for bound in (one, (*one, END)))
        with TemporaryDirectory(dir=self.folder) as folder:
            sent = ((rules, range_of_rows(keys(rules), bounds)) for rules in self.batches())
            for number, piece in enumerate(self._replace(folder=Path(folder))._spill(sent, bounds.rows + 1)):
                if piece.bucket.size:
                    yield from [piece] if number % 2 else piece.cut(key)

    def _spill(self, sent: Iterable[tuple[Compact, I32 | I64]], buckets: int) -> Iterator[Pile]:
        folder = Path(mkdtemp(dir=self.folder))
        sender = RuleSender(folder, "spill", buckets, self.limit)
        for rules, bucket_of_row in sent:
            sender.send(rules, bucket_of_row)
        columns, files, _ = sender.finish().values()
        found = read_buckets([folder / name for name in files], range(buckets), self.limit)
        return (self._replace(bucket=bucket, columns=columns) for bucket in found)


def read_piles(paths: Sequence[Path], buckets: range, columns: list[str], limit: int, scratch: Path) -> Iterator[Pile]:
    for bucket in read_buckets(paths, buckets, limit):
        with TemporaryDirectory(dir=scratch) as folder:
            yield Pile(bucket, columns, limit, Path(folder))
