"""Trees and strings with slots in them, many at a time, in flat arrays.

A tree is its nodes in pre-order, each with its number of children. A string is a row of leaves. Nothing nests, so
depth is never a danger.
"""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from mtpipe.automata.symbols import EMPTY
from mtpipe.core.arrays import I32, I64, Bools, offsets_of, places_of
from mtpipe.core.jit import bare_inline, search_kernel
from mtpipe.core.ragged import Ragged

Node = tuple[int, int]  # a label and an arity


class Terms(NamedTuple):
    offsets: I64  # term i is the nodes offsets[i] to offsets[i + 1]
    label: I32  # a symbol or, if it is negative, a slot: see `Automaton.rhs` and `Transducer.lhs`
    arity: I32

    @staticmethod
    def of(rows: Iterable[Sequence[Node]]) -> Terms:
        rows = list(rows)
        nodes = np.fromiter(chain.from_iterable(chain.from_iterable(rows)), np.int32)
        return Terms(offsets_of(np.fromiter(map(len, rows), np.int64)), nodes[::2].copy(), nodes[1::2].copy())

    @staticmethod
    def leaves(labels: I32 | I64) -> Terms:
        return Terms(np.arange(len(labels) + 1), labels.astype(np.int32), np.zeros(len(labels), np.int32))

    @staticmethod
    def strings(rows: Ragged) -> Terms:
        return Terms(*rows, np.zeros_like(rows.values))

    @staticmethod
    def shallow(offsets: I64, label: I32 | I64) -> Terms:
        """Each is one symbol over slots."""
        arity = np.zeros(len(label), np.int32)
        arity[offsets[:-1]] = np.diff(offsets) - 1
        return Terms(offsets, label.astype(np.int32), arity)

    def under(self, symbols: int | I32) -> Terms:
        """Each row's leaves, or its one tree, under a new root."""
        tops = np.diff(offsets_of(1 - self.arity)[self.offsets])
        label, arity = np.insert(self.label, self.offsets[:-1], symbols), np.insert(self.arity, self.offsets[:-1], tops)
        return Terms(self.offsets + np.arange(len(self.offsets)), label, arity)

    def row(self, index: int) -> list[Node]:
        nodes = slice(self.offsets[index], self.offsets[index + 1])
        return list(zip(self.label[nodes].tolist(), self.arity[nodes].tolist(), strict=True))

    def take(self, rows: I32 | I64) -> Terms:
        return Terms(*Ragged(self.offsets, self.label).take(rows), Ragged(self.offsets, self.arity).take(rows).values)

    def then(self, more: Terms) -> Terms:
        offsets = np.append(self.offsets, self.offsets[-1] + more.offsets[1:])
        return Terms(offsets, np.append(self.label, more.label), np.append(self.arity, more.arity))

    def where(self, kept: Bools) -> Terms:
        """With only these nodes."""
        return Terms(offsets_of(kept)[self.offsets], self.label[kept], self.arity[kept])

    def slots(self) -> Ragged:
        """What each term's slots hold."""
        slots = self.where(self.label < 0)
        return Ragged(slots.offsets, ~slots.label)

    def filled(self, slots: I32 | I64) -> Terms:
        """With other things in the slots."""
        label = self.label.copy()
        label[label < 0] = ~slots
        return self._replace(label=label)

    def renamed(self, symbols: I32) -> Terms:
        label = self.label.copy()
        label[label >= 0] = symbols[label[label >= 0]]
        return self._replace(label=label)

    def slot_numbers(self) -> I32:
        """For each slot, how many come before it in its term."""
        return places_of(self.slots().offsets).astype(np.int32)

    def roots(self) -> I32:
        return self.label[self.offsets[:-1]]

    def codes(self) -> I64:
        """Each node as one integer, which `label_of` and `arity_of` take apart. A slot's is negative."""
        return self.label.astype(np.int64) << 32 | self.arity

    def ends(self) -> I64:
        """For each node, where its subtree ends."""
        ends = np.empty(len(self.arity), np.int64)
        _ends(self.arity, ends)
        return ends


@bare_inline
def label_of(code: int) -> int:
    return code >> 32


@bare_inline
def arity_of(code: int) -> int:
    return code & 0xFFFFFFFF


@search_kernel
def _ends(arity: I32, ends: I64) -> None:
    for node in range(len(arity) - 1, -1, -1):
        end = node + 1
        for _ in range(arity[node]):
            end = ends[end]
        ends[node] = end


def term_texts(terms: Terms, names: Sequence[str]) -> list[str]:
    """A label indexes the names: from their end, if it is a slot's. A term without nodes is *e*."""
    closed = np.bincount(terms.ends()[terms.arity > 0] - 1, minlength=len(terms.arity))
    is_last, has_nodes = np.zeros(len(closed), np.bool_), np.diff(terms.offsets) > 0
    is_last[terms.offsets[1:][has_nodes] - 1] = True
    codes = np.where(terms.arity > 0, 0, 1 + 2 * closed + is_last)
    suffixes = np.full(codes.max(initial=0) + 1, "(", object)
    for code in np.flatnonzero(np.bincount(codes)[1:]).tolist():
        suffixes[code + 1] = ")" * (code // 2) + " \n"[code % 2]
    pieces = np.column_stack([np.array(names, object)[terms.label], suffixes[codes]])
    texts = np.full(len(has_nodes), EMPTY, object)
    texts[has_nodes] = "".join(pieces.ravel().tolist()).split("\n")[:-1]
    return list(texts.tolist())


def united(symbols: Sequence[str], others: Sequence[str]) -> tuple[list[str], I32]:
    """The first symbols followed by those of the others that are new, and where each of the others is among them."""
    numbers = dict(zip(symbols, range(len(symbols)), strict=True))
    places = np.fromiter((numbers.setdefault(name, len(numbers)) for name in others), np.int32, len(others))
    return list(numbers), places
