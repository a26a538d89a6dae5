"""Word translation probabilities from link counts."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import F32, I64, map_arrays, rows_of, save_arrays, sum_by_key, to_numpy
from mtpipe.core.blocks import FILE_BYTES, Sender, read_buckets
from mtpipe.core.hashing import EMPTY, find_slot
from mtpipe.core.jit import kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.sorting import by_group
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT, Pairs

OF_TARGET, OF_SOURCE = range(2)  # the side whose words a probability is of
KEY_SHIFT = 32  # a key is (source + 1) << KEY_SHIFT | (target + 1)
_NULL = -1  # what an unlinked word is counted as linked to
_PARTS = 61  # in which link counts are summed


class Lexicon(NamedTuple):
    keys: I64  # a hash table of word pairs
    probabilities: F32  # [slot, side]: p(target | source), p(source | target)
    given_null: F32  # [side, word]

    def save(self, folder: Path) -> None:
        save_arrays(folder, self._asdict())

    @staticmethod
    def load(folder: Path) -> Lexicon:
        return Lexicon(*map_arrays(folder, Lexicon._fields))


def count_links(pairs: Pairs, links: Ragged) -> pa.Table:
    """How often each pair of words is linked in a shard."""
    row = rows_of(links.offsets)
    at_source = pairs.source.offsets[row] + (links.values >> LINK_SHIFT)
    at_target = pairs.target.offsets[row] + (links.values & LINK_MASK)
    source, target = pairs.source.values.astype(np.int64), pairs.target.values.astype(np.int64)
    linked = _key(source[at_source], target[at_target])
    unlinked = _key(np.delete(source, at_source), _NULL), _key(_NULL, np.delete(target, at_target))
    keys, counts = np.unique(np.concatenate([linked, *unlinked]), return_counts=True)
    return pa.table({"key": keys, "count": counts})


def _key(source: I64 | int, target: I64 | int) -> I64:
    return np.asarray((source + 1) << KEY_SHIFT | (target + 1))


def words_of(keys: I64) -> I64:
    """A row of the source words and a row of the target words, with -1 for NULL."""
    return np.stack([keys >> KEY_SHIFT, keys & (1 << KEY_SHIFT) - 1]) - 1


def estimate_lexicon(shards: Iterable[pa.Table], scratch: Path | None = None) -> Lexicon:
    """Works through files, and maps the table that it returns, so that its memory grows only with the vocabulary."""
    with TemporaryDirectory(dir=scratch) as name:
        folder, pairs = Path(name), 0
        totals = np.zeros((2, 1))  # of the source words and the target words; NULL is first
        for number, (keys, counts) in enumerate(_summed(shards, folder)):
            np.save(folder / f"{number}.npy", np.stack([keys, counts]))
            words, pairs = words_of(keys) + 1, pairs + len(keys)
            totals = np.pad(totals, ((0, 0), (0, max(0, int(words.max(initial=0)) + 1 - totals.shape[1]))))
            for side in range(2):
                np.add.at(totals[side], words[side], counts.astype(np.float64))
        slots = max(16, 1 << (2 * pairs - 1).bit_length())
        lexicon = Lexicon(
            _mapped(folder / "keys", slots, np.array([EMPTY], np.int64)),
            _mapped(folder / "probabilities", slots, np.zeros(2, np.float32)).reshape(slots, 2),
            np.zeros((2, totals.shape[1]), np.float32),
        )
        for number in range(_PARTS):
            keys, counts = np.load(folder / f"{number}.npy")
            words = words_of(keys)
            _insert(lexicon, keys, words, (counts / np.take_along_axis(totals, words + 1, axis=1)).astype(np.float32))
        return lexicon


def _summed(shards: Iterable[pa.Table], folder: Path) -> Iterator[list[I64]]:
    """Distinct keys and their counts, in _PARTS parts."""
    sender = Sender(folder, "links")
    for shard in shards:
        rows = np.stack([to_numpy(shard[name], np.int64) for name in ("key", "count")], axis=1)
        order, firsts = by_group(rows[:, 0] % _PARTS, _PARTS)
        sender.send(rows[order].ravel().view(np.uint8), firsts * 2 * rows.itemsize)
    for part in read_buckets([folder / name for name in sender.finish()], range(_PARTS), FILE_BYTES):
        rows = np.concatenate(list(part.chunks())).view(np.int64).reshape(-1, 2)
        yield sum_by_key(*rows.T)


def _mapped(path: Path, copies: int, row: np.ndarray) -> np.ndarray:
    """A power of two of copies. They are written first, as a full disk would end a process that fills a map."""
    block = np.tile(row, min(copies, 1 << 16))
    with path.open("wb") as file:
        file.writelines([block.data] * (copies * len(row) // len(block)))
    return np.asarray(np.memmap(path, row.dtype, "r+"))


@kernel
def _insert(lexicon: Lexicon, keys: I64, words: I64, probabilities: F32) -> None:
    for row, key in enumerate(keys):
        slot = find_slot(lexicon.keys, key)
        lexicon.keys[slot] = key
        for side in (OF_TARGET, OF_SOURCE):
            given, word = words[side, row], words[1 - side, row]
            lexicon.probabilities[slot, side] = probabilities[side, row]
            if given == _NULL:
                lexicon.given_null[side, word] = probabilities[side, row]
