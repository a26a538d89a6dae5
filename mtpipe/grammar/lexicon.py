"""Word translation probabilities from link counts, and the lexical weights of rules (Koehn, Och and Marcu 2003)."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import F32, F64, I32, I64, U8, map_arrays, rows_of, save_arrays, to_numpy
from mtpipe.core.hashing import empty_slots, find_slot, same_values
from mtpipe.core.jit import bare_inline, kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.stretches import Stretches
from mtpipe.grammar.compact import HEADER, LHS, LINKS, MAX_SOURCE, MAX_TARGET, SOURCE, TARGET, Compact, starts
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT, Pairs

_NULL = -1  # what an unlinked word is counted as linked to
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


def estimate_lexicon(shards: Iterable[pa.Table]) -> Lexicon:
    held: list[pa.Table] = []
    for shard in shards:
        held.append(shard)
        if len(held) > 64:
            held = [_summed(held)]
    table = _summed(held)
    keys, counts = to_numpy(table["key"], np.int64), to_numpy(table["count"], np.int64)
    given = [counts / np.bincount(words, counts)[words] for words in (keys >> 32, keys & 0xFFFFFFFF)]
    words = np.stack([keys & 0xFFFFFFFF, keys >> 32]) - 1
    given_null = np.zeros((2, words.max(initial=0) + 1), np.float32)
    for side, unlinked in enumerate(words[::-1] == _NULL):
        given_null[side, words[side, unlinked]] = given[side][unlinked]
    return Lexicon(*_hashed(keys, np.stack(given, axis=1).astype(np.float32)), given_null)


def _summed(tables: list[pa.Table]) -> pa.Table:
    summed = pa.concat_tables(tables).group_by("key", use_threads=False).aggregate([("count", "sum")])
    return pa.table({"key": summed["key"], "count": summed["count_sum"]}).sort_by("key")


@kernel
def _hashed(keys: I64, probabilities: F32) -> tuple[I64, F32]:
    slots = empty_slots(len(keys))
    values = np.zeros((len(slots), 2), np.float32)
    for row, key in enumerate(keys):
        slot = find_slot(slots, key)
        slots[slot] = key
        values[slot, 0], values[slot, 1] = probabilities[row, 0], probabilities[row, 1]
    return slots, values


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
