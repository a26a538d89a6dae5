"""A rule's tree fragment: as it is stored, as Python objects, and as text.

It is stored as one integer for each node, in pre-order: its label, whether it is a leaf, and whether it is its parent's
last child. The leaves are the symbols of the rule's target side, in order: the tag of a word, or a gap.
"""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

LAST, LEAF, LABEL_SHIFT = 1, 2, 2


def quoted(word: str) -> str:
    """So that no word can be taken for syntax."""
    return json.dumps(word, ensure_ascii=False)


class Gap(NamedTuple):
    number: int  # from 0, in target order
    label: str

    def __str__(self) -> str:
        return f"x{self.number}:{self.label}"


class Fragment(NamedTuple):
    label: str
    children: tuple[Fragment | Gap | str, ...]  # a tag's only child is its word

    def __str__(self) -> str:
        text: list[str] = []
        for part in self._walk():
            text += [" "] * bool(text and part is not None and text[-1] != "(")
            if isinstance(part, Fragment):
                text += part.label, "("
            else:
                text.append(")" if part is None else quoted(part) if isinstance(part, str) else str(part))
        return "".join(text)

    def leaves(self) -> list[Gap | str]:
        """The rule's target side."""
        return [part for part in self._walk() if isinstance(part, Gap | str)]

    def _walk(self) -> Iterator[Fragment | Gap | str | None]:
        """In pre-order, with None where a node ends. A tree can be too deep for recursion."""
        waiting: list[Fragment | Gap | str | None] = [self]
        while waiting:
            yield (part := waiting.pop())
            if isinstance(part, Fragment):
                waiting += None, *reversed(part.children)


class TreeRule(NamedTuple):
    fragment: Fragment
    source: tuple[Gap | str, ...]

    def __str__(self) -> str:
        symbols = (f"x{symbol.number}" if isinstance(symbol, Gap) else quoted(symbol) for symbol in self.source)
        return f"{self.fragment} -> {' '.join(symbols)}"


class Names(NamedTuple):
    """What a rule's integers stand for."""

    source: Sequence[str]
    target: Sequence[str]
    labels: Sequence[str]


def tree_rule(source: Sequence[int], target: Sequence[int], fragment: Sequence[int], names: Names) -> TreeRule:
    """From the rows that a rule table or a packed grammar has for a rule."""
    symbols, gaps = iter(target), dict[int, Gap]()
    unfinished: list[tuple[str, list[Fragment | Gap | str], int]] = [("", [], 0)]  # label, children, is it the last?
    for code in fragment:
        label, is_last = names.labels[code >> LABEL_SHIFT], code & LAST
        if not code & LEAF:
            unfinished.append((label, [], is_last))
            continue
        if (symbol := next(symbols)) < 0:
            gaps[symbol] = Gap(len(gaps), label)
        unfinished[-1][1].append(gaps[symbol] if symbol < 0 else Fragment(label, (names.target[symbol],)))
        while is_last and len(unfinished) > 1:
            label, children, is_last = unfinished.pop()
            unfinished[-1][1].append(Fragment(label, tuple(children)))
    (whole,) = unfinished[0][1]
    assert isinstance(whole, Fragment)
    return TreeRule(whole, tuple(gaps[symbol] if symbol < 0 else names.source[symbol] for symbol in source))
