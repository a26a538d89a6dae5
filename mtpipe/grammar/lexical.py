"""The lexical weights of rules (Koehn, Och and Marcu 2003).

Each word counts with its mean probability given the words that it is linked to, or else given NULL.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F32, F64, I32, U8
from mtpipe.core.hashing import find_slot, same_values
from mtpipe.core.jit import bare_inline, kernel
from mtpipe.core.stretches import Stretches
from mtpipe.grammar.compact import HEADER, LHS, LINKS, MAX_SOURCE, MAX_TARGET, ROW_END, SOURCE, TARGET, Compact, starts
from mtpipe.grammar.lexicon import KEY_SHIFT, OF_SOURCE, OF_TARGET, Lexicon
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT

_LONGEST = max(MAX_SOURCE, MAX_TARGET)
_LEAST = 1e-300  # of a weight, so that it has a logarithm


class LexicalWeights(NamedTuple):
    lex_given_source: F32  # the log of lex(target | source)
    lex_given_target: F32
    unaligned_source: U8  # how many of the rule's source words have no link
    unaligned_target: U8


def lexical_weights(rules: Compact, lexicon: Lexicon) -> LexicalWeights:
    products, unlinked = _weigh(Stretches.of(rules.rows), lexicon)
    logs = np.log(products).astype(np.float32)
    return LexicalWeights(logs[OF_TARGET], logs[OF_SOURCE], unlinked[OF_SOURCE], unlinked[OF_TARGET])


@bare_inline
def _is_relabelled(rows: Stretches, row: int) -> bool:
    """Whether a rule has the sides and the links of the one before it."""
    at, before = starts(rows, row), rows.starts[row - 1]
    length, links = at[ROW_END] - at[HEADER], at[LINKS] - at[HEADER]
    if length != rows.ends[row - 1] - before or not same_values(rows.values, at[HEADER], before, at[LHS] - at[HEADER]):
        return False
    return same_values(rows.values, at[LINKS], before + links, length - links)


@kernel
def _weigh(rows: Stretches, lexicon: Lexicon) -> tuple[F64, U8]:
    """Each array here has a row OF_TARGET and a row OF_SOURCE."""
    products, unlinked = np.empty((2, len(rows.starts))), np.empty((2, len(rows.starts)), np.uint8)
    sums, linked = np.zeros((2, _LONGEST)), np.zeros((2, _LONGEST), np.int32)  # by position
    for row in range(len(rows.starts)):
        at = starts(rows, row)
        if row and _is_relabelled(rows, row):
            for side in range(2):
                products[side, row], unlinked[side, row] = products[side, row - 1], unlinked[side, row - 1]
            continue
        for place in range(at[LINKS], at[ROW_END]):
            link = rows.values[np.uint64(place)]
            i, j = np.uint64(link >> LINK_SHIFT), np.uint64(link & LINK_MASK)
            words = rows.values[np.uint64(at[SOURCE]) + i], rows.values[np.uint64(at[TARGET]) + j]
            slot = np.uint64(find_slot(lexicon.keys, (words[0] + 1) << KEY_SHIFT | (words[1] + 1)))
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
    return max(product / divisor, _LEAST), unlinked
