"""A model's words and fragments, as the automata hold them."""

from collections.abc import Sequence

import numpy as np

from mtpipe.automata.symbols import EMPTY, symbol_of
from mtpipe.automata.terms import Terms, united
from mtpipe.core.arrays import I32, I64, offsets_of
from mtpipe.core.jit import search_kernel
from mtpipe.core.ragged import Ragged
from mtpipe.grammar.ghkm.fragments import LABEL_SHIFT, LAST, LEAF


@search_kernel
def _count_children(codes: I32, unfinished: I64, arity: I32) -> None:
    """`unfinished` holds the nodes that still lack their last child."""
    depth = 0
    for node in range(len(codes)):
        if depth:
            arity[unfinished[depth - 1]] += 1
            depth -= codes[node] & LAST
        if not codes[node] & LEAF:
            unfinished[depth] = node
            depth += 1


def fragment_terms(fragments: Ragged, leaves: I32, labels: I32) -> Terms:
    """Fragments with their leaves: a slot stands for its gap, and a symbol goes under its tag."""
    codes, arity = fragments.values, np.zeros(len(fragments.values), np.int32)
    _count_children(codes, np.empty(len(codes), np.int64), arity)
    label, at, has_word = labels[codes >> LABEL_SHIFT], np.flatnonzero(codes & LEAF), np.zeros(len(codes), np.bool_)
    label[at[leaves < 0]], has_word[at[leaves >= 0]] = leaves[leaves < 0], True
    after = at[leaves >= 0] + 1
    label, arity = np.insert(label, after, leaves[leaves >= 0]), np.insert(arity + has_word, after, 0)
    return Terms(offsets_of(1 + has_word)[fragments.offsets], label, arity)


def symbols_of(*lists: Sequence[str]) -> tuple[list[str], list[I32]]:
    """The symbols for some lists of words, and each list's places among them."""
    symbols, places = united([EMPTY], [symbol_of(word) for words in lists for word in words])
    return symbols, np.split(places, np.cumsum(list(map(len, lists)))[:-1])
