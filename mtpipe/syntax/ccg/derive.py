"""Supertags from constituency trees.

Going up, a node's children decide its analysis (roles.py). Coming down, its analysis and its category decide its
children's categories (binarise.py). All trees move together, one depth at a time, as arrays of interned ids, so those
two rules run once for each distinct case rather than once for each node.
"""

from collections.abc import Hashable, Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import I32, I64, offsets_of, one_chunk, rows_of, to_numpy
from mtpipe.core.hashing import Groups, group
from mtpipe.core.ragged import Ragged
from mtpipe.core.sorting import by_group
from mtpipe.syntax.ccg.binarise import categories
from mtpipe.syntax.ccg.lexicon import WORD_CLASSES, Phrase, leaf
from mtpipe.syntax.ccg.roles import Production, analyse
from mtpipe.syntax.trees import Trees


class _Interned[T: Hashable]:
    def __init__(self) -> None:
        self._ids: dict[T, int] = {}

    def ids(self, values: Iterable[T]) -> I32:
        return np.array([self._ids.setdefault(value, len(self._ids)) for value in values], np.int32)

    def values(self) -> list[T]:
        return list(self._ids)


class _Level(NamedTuple):
    """The nodes at one depth."""

    nodes: I32
    branches: I64  # the positions in `nodes` of those with children
    children: I64  # branch i has the next level's nodes children[i] to children[i + 1]


def supertags(trees: Trees, words: pa.ListArray) -> pa.ListArray:
    """A supertag for each token of each tree, and an empty row for a sentence without a tree."""
    nodes, words = trees.nodes, one_chunk(words)
    tree, parent = rows_of(nodes.offsets), nodes.parents()
    levels = _levels(parent)
    leaves = np.flatnonzero(np.bincount(parent + 1, minlength=len(parent) + 1)[1:] == 0)
    first_word = to_numpy(words.offsets, np.int64)
    tokens = words.values.take(first_word[tree[leaves]] + nodes.start[leaves])

    phrases = _Interned[Phrase]()
    phrase = np.zeros(len(parent), np.int32)
    phrase[leaves] = _leaf_phrases(trees.labels, nodes.label[leaves], tokens, phrases)
    analyses = []
    for level, below in reversed(list(pairwise(levels))):
        branches = level.nodes[level.branches]
        cases, productions = _analyse(trees, branches, Ragged(level.children, phrase[below.nodes]), phrases.values())
        phrase[branches] = phrases.ids(production.phrase for production in productions)[cases.of_row]
        analyses.append((branches, cases, productions, below.nodes))

    names = _Interned[str]()
    category = names.ids(known.category for known in phrases.values())[phrase]
    for branches, cases, productions, children in reversed(analyses):
        category[children] = _hand_down(category[branches], cases, productions, names)
    offsets = offsets_of(np.bincount(tree[leaves], minlength=len(words)))
    tags = pa.array(names.values(), pa.string()).take(category[leaves])
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), tags)


def _levels(parent: I64) -> list[_Level]:
    # Row 0 holds the roots, and row n + 1 the children of node n.
    order, firsts = by_group(parent + 1, len(parent) + 1)
    families = Ragged(firsts, order)
    levels, nodes = [], families.row(0)
    while len(nodes):
        children = families.take(nodes + 1)
        lengths = children.lengths()
        levels.append(_Level(nodes, np.flatnonzero(lengths), offsets_of(lengths[lengths > 0])))
        nodes = children.values
    return levels


def _singles(values: I32) -> Ragged:
    return Ragged(np.arange(len(values) + 1), values)


def _leaf_phrases(labels: list[str], tags: I32, words: pa.Array, phrases: _Interned[Phrase]) -> I32:
    classes = [*WORD_CLASSES.values(), ""]
    spelt = pc.replace_substring(pc.ascii_lower(words), "’", "'")
    word = to_numpy(pc.index_in(spelt, pa.array(list(WORD_CLASSES))).fill_null(len(WORD_CLASSES)), np.int32)
    cases = group(_singles(word), group(_singles(tags)))
    return phrases.ids(leaf(labels[tags[i]], classes[word[i]]) for i in cases.first)[cases.of_row]


def _analyse(trees: Trees, nodes: I32, children: Ragged, phrases: list[Phrase]) -> tuple[Groups, list[Production]]:
    labels = trees.nodes.label[nodes]
    cases = group(children, group(_singles(labels)))
    distinct = zip(labels[cases.first].tolist(), children.take(cases.first).to_lists(), strict=True)
    return cases, [analyse(trees.labels[label], tuple(map(phrases.__getitem__, row))) for label, row in distinct]


def _hand_down(wanted: I32, of_production: Groups, productions: list[Production], names: _Interned[str]) -> I32:
    """The categories of all children of these nodes, in order."""
    cases, known = group(_singles(wanted), of_production), names.values()
    distinct = zip(wanted[cases.first].tolist(), of_production.of_row[cases.first].tolist(), strict=True)
    rows = [categories(known[category], productions[production]) for category, production in distinct]
    found = Ragged(offsets_of(np.fromiter(map(len, rows), np.int64)), names.ids(name for row in rows for name in row))
    return found.take(cases.of_row).values
