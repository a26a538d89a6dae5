"""Word translation probabilities from link counts, and the lexical weights of rules (Koehn, Och and Marcu 2003)."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import F32, F64, I32, I64, U8, map_arrays, rows_of, save_arrays, to_numpy
from mtpipe.core.blocks import FILE_BYTES, Sender, read_buckets
from mtpipe.core.hashing import EMPTY, find_slot, same_values
from mtpipe.core.jit import bare_inline, kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.sorting import by_group
from mtpipe.core.stretches import Stretches
from mtpipe.grammar.compact import HEADER, LHS, LINKS, MAX_SOURCE, MAX_TARGET, SOURCE, TARGET, Compact, starts
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT, Pairs

_NULL = -1  # what an unlinked word is counted as linked to
_PARTS = 61  # in which link counts are summed
_LONGEST = max(MAX_SOURCE, MAX_TARGET)


class Lexicon(NamedTuple):
    keys: I64  # a hash table of word pairs
    probabilities: F32  # for each slot: p(target | source), p(source | target)
    given_null: F32  # [side, word], for target words and then source words

    def save(self, folder: Path) -> None:
        save_arrays(folder, self._asdict())

    @staticmethod
    def load(folder: Path) -> "Lexicon":
        return Lexicon(*map_arrays(folder, Lexicon._fields))


class LexicalWeights(NamedTuple):
    lex_given_source: F32  # the log of lex(target | source)
    lex_given_target: F32
    unaligned_source: U8  # how many of the rule's source words have no link
    unaligned_target: U8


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
    return np.asarray((source + 1) << 32 | (target + 1))


def estimate_lexicon(shards: Iterable[pa.Table], scratch: Path | None = None) -> Lexicon:
    """Works through files, and maps the table that it returns, so that its memory grows only with the vocabulary."""
    with TemporaryDirectory(dir=scratch) as name:
        folder, pairs = Path(name), 0
        totals = np.zeros((2, 1))  # of the source words and the target words; NULL is first
        for number, (keys, counts) in enumerate(_summed(shards, folder)):
            np.save(folder / f"{number}.npy", np.stack([keys, counts]))
            words, pairs = _words(keys), pairs + len(keys)
            totals = np.pad(totals, ((0, 0), (0, max(0, words.max(initial=0) + 1 - totals.shape[1]))))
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
            _insert(lexicon, keys, (counts / np.take_along_axis(totals, _words(keys), axis=1)).astype(np.float32))
        return lexicon


def _words(keys: I64) -> I64:
    """The source words and the target words, each one more than its id."""
    return np.stack([keys >> 32, keys & 0xFFFFFFFF])


def _summed(shards: Iterable[pa.Table], folder: Path) -> Iterator[tuple[I64, I64]]:
    """Distinct keys and their counts, in _PARTS parts."""
    sender = Sender(folder, "links")
    for shard in shards:
        rows = np.stack([to_numpy(shard[name], np.int64) for name in ("key", "count")], axis=1)
        order, firsts = by_group(rows[:, 0] % _PARTS, _PARTS)
        sender.send(rows[order].ravel().view(np.uint8), firsts * 2 * rows.itemsize)
    for part in read_buckets([folder / name for name in sender.finish()], range(_PARTS), FILE_BYTES):
        rows = np.concatenate(list(part.chunks())).view(np.int64).reshape(-1, 2)
        keys, places = np.unique(rows[:, 0], return_inverse=True)
        yield keys, np.bincount(places, rows[:, 1]).astype(np.int64)


def _mapped(path: Path, copies: int, row: np.ndarray) -> np.ndarray:
    """A power of two of copies. They are written first, as a full disk would end a process that fills a map."""
    block = np.tile(row, min(copies, 1 << 16))
    with path.open("wb") as file:
        file.writelines([block.data] * (copies * len(row) // len(block)))
    return np.asarray(np.memmap(path, row.dtype, "r+"))


@kernel
def _insert(lexicon: Lexicon, keys: I64, given: F32) -> None:
    for row, key in enumerate(keys):
        slot, source, target = find_slot(lexicon.keys, key), (key >> 32) - 1, (key & 0xFFFFFFFF) - 1
        lexicon.keys[slot] = key
        lexicon.probabilities[slot, 0], lexicon.probabilities[slot, 1] = given[0, row], given[1, row]
        if source == _NULL:
            lexicon.given_null[0, target] = given[0, row]
        if target == _NULL:
            lexicon.given_null[1, source] = given[1, row]


def lexical_weights(rules: Compact, lexicon: Lexicon) -> LexicalWeights:
    products, unlinked = _weigh(Stretches.of(rules.rows), lexicon)
    return LexicalWeights(*np.log(products).astype(np.float32), *unlinked[::-1])


@bare_inline
def _is_relabelled(rows: Stretches, row: int) -> bool:
    """Whether a rule has the sides and the links of the one before it."""
    at, before = starts(rows, row), rows.starts[row - 1]
    length, links = at[LINKS + 1] - at[HEADER], at[LINKS] - at[HEADER]
    if length != rows.ends[row - 1] - before or not same_values(rows.values, at[HEADER], before, at[LHS] - at[HEADER]):
        return False
    return same_values(rows.values, at[LINKS], before + links, length - links)


@kernel
def _weigh(rows: Stretches, lexicon: Lexicon) -> tuple[F64, U8]:
    """Each word counts with its mean probability given the words that it is linked to, or else given NULL."""
    products, unlinked = np.empty((2, len(rows.starts))), np.empty((2, len(rows.starts)), np.uint8)
    sums, linked = np.zeros((2, _LONGEST)), np.zeros((2, _LONGEST), np.int32)  # for target words, then source words
    for row in range(len(rows.starts)):
        at = starts(rows, row)
        if row and _is_relabelled(rows, row):
            for side in range(2):
                products[side, row], unlinked[side, row] = products[side, row - 1], unlinked[side, row - 1]
            continue
        for place in range(at[LINKS], at[LINKS + 1]):
            link = rows.values[np.uint64(place)]
            i, j = np.uint64(link >> LINK_SHIFT), np.uint64(link & LINK_MASK)
            words = rows.values[np.uint64(at[SOURCE]) + i], rows.values[np.uint64(at[TARGET]) + j]
            slot = np.uint64(find_slot(lexicon.keys, (words[0] + 1) << 32 | (words[1] + 1)))
            for side, position in enumerate((j, i)):
                sums[side, position] += lexicon.probabilities[slot, side]
                linked[side, position] += 1
        for side, (first, end) in enumerate(((at[TARGET], at[LHS]), (at[SOURCE], at[TARGET]))):
            products[side, row], unlinked[side, row] = _weigh_side(rows.values, first, end, side, lexicon, sums, linked)
    return products, unlinked


@bare_inline
def _weigh_side(
    symbols: I32, first: int, end: int, side: int, lexicon: Lexicon, sums: F64, linked: I32
) -> tuple[float, int]:
    """The product over a side's words, and how many have no link. It clears their sums, and branches on no word."""
    product, divisor, unlinked = 1.0, 1.0, 0
    for position in range(end - first):
        word, links = symbols[np.uint64(first + position)], linked[side, position]
        is_gap, is_alone = word < 0, (word >= 0) & (links == 0)
        product *= sums[side, position] + is_alone * lexicon.given_null[side, max(0, word)] + is_gap
        divisor *= max(1, links)
        unlinked += is_alone
        sums[side, position] = linked[side, position] = 0
    return max(product / divisor, 1e-300), unlinked
