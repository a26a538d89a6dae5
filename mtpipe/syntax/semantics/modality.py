"""Finds modality and negation in trees: each trigger word, and the word that it bears on (Baker and others 2012).

- A word is the trigger of the first entry that fits it, and the target of the last trigger before it, or else of the
  first one after it. A trigger is never marked as a target.
- Negation folds into another modality: the target of `can not` and of `does not want` is marked NOTAble and NOTWant.
"""

import re
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import I64, Bools, to_numpy
from mtpipe.core.jit import bare_helper, bare_kernel
from mtpipe.syntax.layout import layout
from mtpipe.syntax.network.batches import token_offsets
from mtpipe.syntax.semantics.lexicon import MOVES, Step, Trigger
from mtpipe.syntax.semantics.marks import Marks, Phrases
from mtpipe.syntax.trees import Trees

TRIGGER, TARGET, NEGATED, NEGATION = "Trig", "Targ", "NOT", "Negation"
_UP, _DOWN, _LAST, _NEXT, _PREVIOUS = range(len(MOVES))
_NONE = -1


class _Family(NamedTuple):
    """Each node's relatives, counted through all trees, or _NONE."""

    parent: I64
    first_child: I64
    last_child: I64
    next: I64
    previous: I64


def find_modality(trees: Trees, sentences: pa.ListArray, lexicon: list[Trigger]) -> Marks:
    """Marks such as TrigRequire, TargRequire and TargNOTAble, each on one word."""
    entry, target = _triggers(trees, sentences, lexicon)
    names = np.array([trigger.modality for trigger in lexicon])
    triggers = np.flatnonzero(entry != _NONE)
    aimed = triggers[target[triggers] != _NONE]
    aimed = aimed[np.lexsort((np.abs(target[aimed] - aimed), target[aimed] < aimed))]
    negations, modals = (aimed[(names[entry[aimed]] == NEGATION) == wanted] for wanted in (True, False))
    denied = np.zeros(len(entry), np.bool_)
    denied[target[negations]] = True
    flipped = (denied[modals] | denied[target[modals]]) ^ np.array([one.negated for one in lexicon])[entry[modals]]

    def marks(tokens: I64, prefix: str, triggers: I64) -> Marks:
        return Marks(tokens, tokens + 1, pa.array([prefix + name for name in names]).take(entry[triggers]))

    kinds = pc.if_else(flipped, *(marks(modals, prefix, modals).kind for prefix in (TARGET + NEGATED, TARGET)))
    targets = Marks(target[modals], target[modals] + 1, kinds), marks(target[negations], TARGET, negations)
    return Marks.joined([marks(triggers, TRIGGER, triggers), *targets]).disjoint()


def _triggers(trees: Trees, sentences: pa.ListArray, lexicon: list[Trigger]) -> tuple[I64, I64]:
    """For each token, its entry in the lexicon and the token that is its target, or _NONE."""
    nodes, where, offsets = trees.nodes, layout(trees.nodes), token_offsets(sentences)
    token = np.append(np.where(where.is_tag, offsets[where.tree] + nodes.start, _NONE), _NONE)  # of each node
    tag, entry, target = np.full((3, offsets[-1]), _NONE)
    tag[token[:-1][where.is_tag]] = np.flatnonzero(where.is_tag)
    family = _Family(*np.full((len(_Family._fields), len(nodes.label)), _NONE))
    _relate(nodes.parents(), family)

    @cache
    def fits(labels: re.Pattern[str]) -> Bools:
        return np.array([bool(labels.fullmatch(label)) for label in trees.labels], np.bool_)[nodes.label]

    def follow(pattern: list[Step], tokens: I64) -> I64:
        at = tag[tokens]
        for step in pattern:
            _walk(family, fits(step.labels), step.move, step.repeats, at)
        return token[at]

    found = Phrases.of({phrase: phrase for trigger in lexicon for phrase in trigger.words}).find(sentences)
    for number, trigger in enumerate(lexicon):
        tokens = found.start[to_numpy(pc.is_in(found.kind, value_set=pa.array(trigger.words, pa.string())), np.bool_)]
        tokens = tokens[(tag[tokens] != _NONE) & (entry[tokens] == _NONE)]
        tokens = tokens[fits(trigger.tags)[tag[tokens]]]
        for pattern in trigger.targets:
            waiting = tokens[target[tokens] == _NONE]
            target[waiting] = follow(pattern, waiting)
        entry[tokens[(target[tokens] != _NONE) | trigger.alone]] = number
    return entry, target


@bare_kernel
def _relate(parent: I64, family: _Family) -> None:
    for node in range(len(parent)):
        above = family.parent[node] = parent[node]
        if above != _NONE:
            before = family.previous[node] = family.last_child[above]
            if before == _NONE:
                family.first_child[above] = node
            else:
                family.next[before] = node
            family.last_child[above] = node


@bare_helper
def _move(family: _Family, fits: Bools, move: int, node: int) -> int:
    """The parent if it fits, or the nearest child or sibling that does."""
    if move == _UP:
        return int(family.parent[node]) if family.parent[node] != _NONE and fits[family.parent[node]] else _NONE
    onward = family.next if move == _DOWN or move == _NEXT else family.previous  # noqa: SIM109
    node = family.first_child[node] if move == _DOWN else family.last_child[node] if move == _LAST else onward[node]
    while node != _NONE and not fits[node]:
        node = onward[node]
    return node


@bare_kernel
def _walk(family: _Family, fits: Bools, move: int, repeats: bool, at: I64) -> None:
    for k in range(len(at)):
        while at[k] != _NONE:
            reached = _move(family, fits, move, at[k])
            if repeats and reached == _NONE:
                break
            at[k] = reached
            if not repeats:
                break
