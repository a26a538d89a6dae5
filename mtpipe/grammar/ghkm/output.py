"""The target trees that derivations build, by putting each rule's fragment into the gap that it fills.

Binarisation is undone: a virtual node gives its children to its parent. One that fills a gap for a real constituent,
as soft matching allows, becomes the constituent that it is part of. Each tree has one ROOT, whose children are the
pieces that glue joins. A word that no stored rule wrote has the tag X.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import I32, I64, as_int
from mtpipe.core.jit import bare_helper, bare_inline, search_kernel
from mtpipe.grammar.features import X_LABEL
from mtpipe.grammar.ghkm.fragments import LABEL_SHIFT, LAST, LEAF
from mtpipe.grammar.packed import Packed
from mtpipe.syntax.binarize import VIRTUAL
from mtpipe.syntax.trees import ROOT, Nodes, Trees

_NODE = np.dtype([(name, np.int32) for name in Nodes._fields[1:]])
_NO_NODE = -1


class _Labels(NamedTuple):
    real: I32  # for each label: itself or, if it is virtual, the one that it is part of
    root: int


class _Built(Arenas):
    offsets = Arena(np.int64, 1 << 10)
    nodes = Arena(_NODE, 1 << 14)
    # The nodes of fragments whose children are not all done. `node` is where those go, in `nodes`.
    open = Arena([("node", np.int32), ("is_last", np.int32)], 1 << 10)
    # The rules that are not done: their next places in `fragment` and `target`, and the gap that each one fills.
    rules = Arena([(name, np.int64) for name in ("first", "at", "end", "symbol", "gap")], 1 << 10)


class TreeBuilder:
    def __init__(self, grammar: Packed, labels: list[str]) -> None:
        real = [name.removeprefix(VIRTUAL) or name for name in labels]
        numbers = {name: number for number, name in enumerate(dict.fromkeys([*labels, *real, ROOT]))}
        self._grammar, self.labels = grammar, list(numbers)
        self._labels = _Labels(np.array([numbers[name] for name in real], np.int32), numbers[ROOT])

    def trees(self, first_rule: I64, rules: I64, written: I64) -> Trees:
        """Of derivations in pre-order, as decoders give them. Negative rules are a decoder's own, and write so many
        words. A derivation that has no words has no tree."""
        built = _Built()
        Arenas.retry(lambda: _build(self._grammar, self._labels, first_rule, rules, written, built), built)
        columns = (built.view("nodes")[name].copy() for name in Nodes._fields[1:])
        return Trees(Nodes(built.view("offsets"), *columns), self.labels)


@bare_helper
def _add_node(built: _Built, label: int, word: int) -> int:
    """Below the innermost open node. It ends after one word until its children move that."""
    root, index = built.offsets[len(built.offsets) - 1], built.nodes.new(1)
    node = built.nodes[index]
    node.label, node.start, node.end = label, word, word + 1
    node.parent = built.open[len(built.open) - 1].node - root if len(built.open) else _NO_NODE
    return index


@bare_inline
def _open(built: _Built, node: int, is_last: int) -> None:
    entry = built.open[built.open.new(1)]
    entry.node, entry.is_last = node, is_last


@bare_inline
def _close(built: _Built, is_last: int, words: int) -> None:
    """After a leaf, ends the nodes that end with it, and drops those that have no words."""
    while is_last:
        entry = built.open[len(built.open) - 1]
        built.nodes[entry.node].end, is_last = words, as_int(entry.is_last)
        built.open.truncate(len(built.open) - 1)
        is_hidden = len(built.open) > 0 and built.open[len(built.open) - 1].node == entry.node
        if built.nodes[entry.node].start == words and not is_hidden:
            built.nodes.truncate(entry.node)


@bare_helper
def _advance(grammar: Packed, labels: _Labels, built: _Built, words: int) -> tuple[int, int]:
    """Goes on with the unfinished rules as far as a gap. Returns the words so far, and that gap's code."""
    while len(built.rules):
        rule = built.rules[len(built.rules) - 1]
        if rule.at == rule.end:
            built.rules.truncate(len(built.rules) - 1)
            continue
        code = as_int(grammar.fragment[rule.at])
        place = rule.gap if rule.at == rule.first else code  # the node whose place it takes
        label, wanted = code >> LABEL_SHIFT, place >> LABEL_SHIFT
        rule.at, rule.symbol = rule.at + 1, rule.symbol + (code & LEAF > 0)
        if not code & LEAF:
            real = as_int(labels.real[label])
            hidden = real == labels.root or (real != label and labels.real[wanted] != wanted)
            node = as_int(built.open[len(built.open) - 1].node) if hidden else _add_node(built, real, words)
            _open(built, node, place & LAST)
        elif grammar.target[rule.symbol - 1] < 0:
            return words, code
        else:
            _add_node(built, label, words)
            words += 1
            _close(built, place & LAST, words)
    return words, X_LABEL << LABEL_SHIFT


@search_kernel
def _build(grammar: Packed, labels: _Labels, first_rule: I64, rules: I64, written: I64, built: _Built) -> None:
    built.offsets.append(0)
    for tree in range(len(first_rule) - 1):
        words, gap = as_int(0), as_int(X_LABEL << LABEL_SHIFT)
        _open(built, _add_node(built, labels.root, words), as_int(0))
        for step in range(first_rule[tree], first_rule[tree + 1]):
            index = rules[step]
            if index >= 0:
                rule = built.rules[built.rules.new(1)]
                rule.first = rule.at = grammar.fragment_offsets[index]
                rule.end, rule.symbol = grammar.fragment_offsets[index + 1], grammar.target_offsets[index]
                rule.gap = gap
            elif written[step] or len(built.rules):  # an offer can fill a gap with nothing
                for word in range(words, words + written[step]):
                    _add_node(built, as_int(X_LABEL), word)
                words += written[step]
                _close(built, gap & LAST, words)
            else:
                continue
            words, gap = _advance(grammar, labels, built, words)
        _close(built, as_int(LAST), words)
        built.offsets.append(len(built.nodes))
