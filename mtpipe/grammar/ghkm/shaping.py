"""What is done to trees before rules are taken from them."""

import numpy as np

from mtpipe.core.arrays import Bools, offsets_of
from mtpipe.core.settings.ghkm import Ghkm
from mtpipe.syntax.binarize import binarize
from mtpipe.syntax.trees import Nodes, Trees

SENTENCES = ("S", "SQ", "SINV", "SBARQ")


def shaped(trees: Trees, settings: Ghkm) -> Trees:
    return binarize(trees if settings.root == "always" else _phrases_without_root(trees), settings.binarize)


def _only_child_is(trees: Trees, wanted: Bools) -> Bools:
    """For each tree: does its root have one child, with a wanted label?"""
    offsets, label, _, end, _ = trees.nodes
    found = np.diff(offsets) > 0
    roots = offsets[:-1][found]
    found[found] = wanted[label[roots + 1]] & (end[roots + 1] == end[roots])
    return found


def _sentence_labels(trees: Trees) -> Bools:
    return np.array([name.partition("-")[0] in SENTENCES for name in trees.labels], np.bool_)


def are_sentences(trees: Trees) -> Bools:
    """For each tree: is all of it under one S, SQ, SINV or SBARQ?"""
    return _only_child_is(trees, _sentence_labels(trees))


def _phrases_without_root(trees: Trees) -> Trees:
    """So that a dictionary entry or a heading gives rules that fit inside a sentence."""
    offsets, *columns, parent = trees.nodes
    is_phrase, sizes = _only_child_is(trees, ~_sentence_labels(trees)), np.diff(offsets)
    kept = (np.delete(one, offsets[:-1][is_phrase]) for one in (*columns, parent - np.repeat(is_phrase, sizes)))
    return Trees(Nodes(offsets_of(sizes - is_phrase), *kept), trees.labels)
