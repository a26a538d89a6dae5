"""A derivation as a bracketed tree over the translation's words."""

from collections.abc import Iterator

from mtpipe.decode.base import Hypotheses
from mtpipe.grammar.packed import Grammar
from mtpipe.syntax.spans import X

_ESCAPES = str.maketrans({"(": "-LRB-", ")": "-RRB-"})


def flat_tree(text: str) -> str:
    """For a translation whose derivation is not known."""
    return " ".join(["(S", *text.translate(_ESCAPES).split()]) + ")"


def derivation_tree(found: Hypotheses, rank: int, words: list[str], grammar: Grammar, labels: list[str]) -> str:
    """Each rule of a hypothesis is a node, and the pieces that glue joins are children of S."""
    steps = slice(*found.first_rule[rank : rank + 2])
    own_labels, targets = grammar.column("labels"), grammar.column("target")
    upcoming, text = iter(words), ["(S"]
    unfinished: list[Iterator[int]] = []  # the rest of each open rule's target side
    for rule, written in zip(found.rules[steps].tolist(), found.written[steps].tolist(), strict=True):
        if written:  # a copy or an offer
            text.append(f" ({X}")
            unfinished.append(iter([0] * written))
        elif rule >= 0:
            text.append(" (" + labels[own_labels.row(rule)[0]].translate(_ESCAPES))
            unfinished.append(iter(targets.row(rule).tolist()))
        while unfinished:
            symbol = next(unfinished[-1], None)
            if symbol is None:
                text.append(")")
                unfinished.pop()
            elif symbol >= 0:
                text.append(" " + next(upcoming).translate(_ESCAPES))
            else:
                break  # the next rule fills this gap
    return "".join(text) + ")"
