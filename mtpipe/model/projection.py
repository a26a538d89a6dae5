"""Projects a derivation's grafted labels onto the source words.

A source span is a candidate for a kind in three ways:
- a rule of the derivation covers it, and has that graft on its left-hand side;
- it is a word that was copied or spelt, in a gap that has the graft;
- it lies among one rule's own words, and the grammar's rules that translate it into a stretch of that rule's target
  words mostly have the graft. A long rule hides the nodes inside it, and this finds them again. For a word that
  was copied or spelt, all the rules that it has alone count.

Of candidates that overlap, the one with more target words wins, and then the one with fewer source words, which leaves
out a name's postposition. Then the derivation's own label wins.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F64, I32, I64, Bools, as_int
from mtpipe.core.jit import bare_helper, bare_inline, search_kernel
from mtpipe.grammar.packed import NO_NODE, ROOT, Packed, word_child

PLAIN = 0  # the kind of a label with no graft
_NONE = -1


class Labels(NamedTuple):
    kind: I32  # of each label
    say: F64  # of each label in a vote
    column: int  # of a rule's log probability given its source side, among the real features
    columns: int


class Derivation(NamedTuple):
    rules: I64  # in pre-order
    spans: I32  # [rule, start or end]
    is_unknown: Bools  # it copies or spells a word
    source: I32  # the sentence's word ids


class _Candidates(NamedTuple):
    kind: I32  # [start, end]
    written: I32  # [start, end]: its target words
    owner: I64  # the innermost rule over each word, by its place in the derivation
    mass: F64  # by kind, for one span


def project(grammar: Packed, labels: Labels, derivation: Derivation) -> tuple[I64, I64, I32]:
    """Each candidate's start, end and kind, from the one that should win most."""
    words = len(derivation.source)
    kind, written = np.zeros((2, words + 1, words + 1), np.int32)
    found = _Candidates(kind, written, np.full(words, _NONE), np.zeros(labels.kind.max() + 1))
    _project(grammar, labels, derivation, found)
    start, end = np.nonzero(kind)
    order = np.lexsort((end - start, -written[start, end]))
    return start[order], end[order], kind[start, end][order]


@bare_inline
def _kind(grammar: Packed, labels: Labels, rule: int, place: int) -> int:
    """Place 0 is the left-hand side, and the gaps follow in source order."""
    return int(labels.kind[grammar.labels[grammar.label_offsets[rule] + place]])


@bare_inline
def _target_length(grammar: Packed, rule: int) -> int:
    return int(grammar.target_offsets[rule + 1] - grammar.target_offsets[rule])


@bare_inline
def _within(derivation: Derivation, inner: int, outer: int) -> bool:
    spans = derivation.spans
    return bool(spans[outer, 0] <= spans[inner, 0] and spans[inner, 1] <= spans[outer, 1])


@bare_helper
def _written(grammar: Packed, derivation: Derivation, at: int) -> int:
    words = 0
    for below in range(at, len(derivation.rules)):
        rule = derivation.rules[below]
        if _within(derivation, below, at):
            words += derivation.is_unknown[below]
            for symbol in range(_target_length(grammar, rule) if rule >= 0 else 0):
                words += grammar.target[grammar.target_offsets[rule] + symbol] >= 0
    return words


@bare_helper
def _parent(derivation: Derivation, at: int) -> int:
    for above in range(at - 1, -1, -1):
        if _within(derivation, at, above):
            return above
    return _NONE


@bare_helper
def _gap_kind(grammar: Packed, labels: Labels, derivation: Derivation, at: int) -> int:
    parent, place = _parent(derivation, at), 1
    if parent == _NONE or derivation.rules[parent] < 0:
        return PLAIN
    for other in range(parent + 1, len(derivation.rules)):
        place += derivation.spans[other, 0] < derivation.spans[at, 0] and _parent(derivation, other) == parent
    return _kind(grammar, labels, derivation.rules[parent], place)


@bare_helper
def _is_part(grammar: Packed, part: int, whole: int) -> bool:
    """Whether one rule's target side is a stretch of another's."""
    own, length = grammar.target_offsets[part], _target_length(grammar, part)
    for first in range(grammar.target_offsets[whole], grammar.target_offsets[whole + 1] - length + 1):
        same = 0
        while same < length and grammar.target[first + same] == grammar.target[own + same]:
            same += 1
        if same == length:
            return True
    return False


@bare_helper
def _vote(grammar: Packed, labels: Labels, node: int, whole: int, start: int, end: int, found: _Candidates) -> None:
    for kind in range(len(found.mass)):
        found.mass[kind] = 0
    first, best, top = grammar.nodes[node].first_rule, PLAIN, 0.0
    for rule in range(first, first + grammar.nodes[node].rules):
        if whole < 0 or _is_part(grammar, rule, whole):
            kind, say = _kind(grammar, labels, rule, 0), labels.say[grammar.labels[grammar.label_offsets[rule]]]
            chance = say * np.exp(grammar.features[rule * labels.columns + labels.column])
            found.mass[kind] += chance
            best = kind if found.mass[kind] > found.mass[best] else best
            if kind != PLAIN and chance > top:
                top, found.written[start, end] = chance, _target_length(grammar, rule)
    found.kind[start, end] = best


@search_kernel
def _project(grammar: Packed, labels: Labels, derivation: Derivation, found: _Candidates) -> None:
    for at in range(len(derivation.rules)):
        for word in range(derivation.spans[at, 0], derivation.spans[at, 1]):
            found.owner[word] = at
    for start in range(len(derivation.source)):
        owner, node = found.owner[start], as_int(ROOT)
        for end in range(start + 1, len(derivation.source) + 1):
            if owner == _NONE or found.owner[end - 1] != owner:
                break
            node = word_child(grammar, node, as_int(derivation.source[end - 1]))
            if node == NO_NODE:
                break
            _vote(grammar, labels, node, derivation.rules[owner], start, end, found)
    for at in range(len(derivation.rules)):
        kind, start, end = PLAIN, derivation.spans[at, 0], derivation.spans[at, 1]
        if derivation.rules[at] >= 0:
            kind = _kind(grammar, labels, derivation.rules[at], 0)
        elif derivation.is_unknown[at]:
            kind = _gap_kind(grammar, labels, derivation, at)
        if kind != PLAIN:
            found.kind[start, end], found.written[start, end] = kind, _written(grammar, derivation, at)
