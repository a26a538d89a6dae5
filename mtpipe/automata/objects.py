"""Trees, grammars and transducers. They never change: each operation makes a new one."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from html import escape
from typing import Self

import numpy as np

from mtpipe.automata.drawing import tree_svg
from mtpipe.automata.symbols import EMPTY, text_of
from mtpipe.automata.terms import Terms, term_texts, united
from mtpipe.automata.weights import Semiring
from mtpipe.core.arrays import F64, I32, I64
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.forest.graph import Graph
lazy from mtpipe.automata.describing import draw
lazy from mtpipe.automata.writing import dumps

ANY = -1  # the label that a variable asks for when it takes any subtree
_SHOWN = 50  # rules, in a notebook


@dataclass(frozen=True, repr=False)
class Tree:
    """Its nodes in pre-order. `parse_tree` makes one from text."""

    labels: tuple[str, ...]
    arities: tuple[int, ...]

    def leaves(self) -> tuple[str, ...]:
        """Its yield."""
        nodes = zip(self.labels, self.arities, strict=True)
        return tuple(label for label, arity in nodes if not arity and label != EMPTY)

    def __str__(self) -> str:
        return term_texts(self._terms(), self.labels)[0]

    def __repr__(self) -> str:
        return f"parse_tree({str(self)!r})"

    def _repr_svg_(self) -> str:
        return tree_svg(list(map(text_of, self.labels)), self.arities)

    def _terms(self) -> Terms:
        size, arity = len(self.labels), np.array(self.arities, np.int32)
        missing = 1 + np.cumsum(arity - 1)  # nodes, after each one
        if not 0 < size == len(arity) or arity.min() < 0 or missing[-1] or not missing[:-1].all():
            raise InputError("These labels and arities are not those of one tree in pre-order.")
        return Terms(np.array([0, size]), np.arange(size, dtype=np.int32), arity)

    def terms(self, known: Sequence[str]) -> tuple[Terms, list[str]]:
        """Itself as one term, over the known symbols and its own."""
        symbols, places = united(known, self.labels)
        return self._terms().renamed(places), symbols


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Automaton:
    """What grammars and transducers share. Each array has a value or a row for each rule."""

    symbols: Sequence[str]
    states: int
    start: int
    head: I32  # the state on the left
    rhs: Terms  # a slot's label is ~state
    score: F64
    tie: I32  # 0 for none
    strings: bool  # whether right sides are strings, not trees
    semiring: Semiring
    state_names: Sequence[str] = ()  # if there are none, states are numbered when they are written

    @property
    def rules(self) -> int:
        return len(self.head)

    @property
    def kind(self) -> str:
        raise NotImplementedError

    def take(self, rules: I32 | I64) -> Self:
        return replace(
            self, head=self.head[rules], rhs=self.rhs.take(rules), score=self.score[rules], tie=self.tie[rules]
        )

    def graph(self) -> tuple[Graph, I64]:
        """With states for nodes. Also gives each edge's rule."""
        return Graph.of(self.states, self.head, self.rhs.slots())

    def __str__(self) -> str:
        return dumps(self)

    def __repr__(self) -> str:
        return f"<{self.kind}: {self.states:,} states, {self.rules:,} rules, {self.semiring} semiring>"

    def _repr_svg_(self) -> str | None:
        return None

    def _repr_html_(self) -> str:
        text = f"{self!r}\n{self.take(np.arange(min(self.rules, _SHOWN)))}" + "..." * (self.rules > _SHOWN)
        return f"<pre>{escape(text)}</pre>{self._repr_svg_() or ''}"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Grammar(Automaton):
    """A weighted regular tree grammar or, if `strings`, a context-free grammar."""

    @property
    def kind(self) -> str:
        return "context-free grammar" if self.strings else "regular tree grammar"

    def with_rules(self, states: int, head: I32 | I64, rhs: Terms, score: F64, start: int = 0) -> Grammar:
        """Another, over the same symbols."""
        head, tie = head.astype(np.int32), np.zeros(len(head), np.int32)
        return replace(self, states=states, start=start, head=head, rhs=rhs, score=score, tie=tie, state_names=())

    def over(self, known: Sequence[str]) -> Grammar:
        """The same, with symbols that start with the known ones."""
        symbols, places = united(known, self.symbols)
        return replace(self, symbols=symbols, rhs=self.rhs.renamed(places))

    def _repr_svg_(self) -> str | None:
        return draw(self) if self.rules <= _SHOWN else None

    def yields(self) -> Grammar:
        """The context-free grammar of its trees' leaves."""
        kept = self.rhs.arity == 0
        if EMPTY in self.symbols:
            kept &= self.rhs.label != self.symbols.index(EMPTY)
        return replace(self, rhs=self.rhs.where(kept), strings=True)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Transducer(Automaton):
    """A weighted extended top-down transducer, from trees to trees or, if `strings`, to strings."""

    lhs: Terms  # a slot is a variable, and holds 1 + the label that it asks for at its subtree's root
    variables: Ragged  # for each slot on the right, which variable its state reads, counted from the left

    @property
    def kind(self) -> str:
        return "tree-to-string transducer" if self.strings else "tree-to-tree transducer"

    def take(self, rules: I32 | I64) -> Self:
        return replace(super().take(rules), lhs=self.lhs.take(rules), variables=self.variables.take(rules))

    def right_sides(self) -> Grammar:
        """As the rules of a grammar."""
        return Grammar(**{field.name: getattr(self, field.name) for field in fields(Grammar)})

    def _uses(self) -> I64:
        """How often each variable is read."""
        first = self.lhs.slots().offsets
        return np.bincount(np.repeat(first[:-1], self.variables.lengths()) + self.variables.values, None, first[-1])

    @property
    def linear(self) -> bool:
        """No rule copies a subtree."""
        return bool((self._uses() <= 1).all())

    @property
    def nondeleting(self) -> bool:
        return bool((self._uses() >= 1).all())

    @property
    def extended(self) -> bool:
        """Some left side has more than one symbol."""
        return bool((np.diff(self.lhs.where(self.lhs.label >= 0).offsets) > 1).any())


def asked_for(slot: int) -> int:
    """The label that a variable on a left side asks for, or ANY."""
    return ~slot - 1


def variable_for(label: int) -> int:
    return ~(label + 1)


def grammar_of(tree: Tree, semiring: Semiring = "probability") -> Grammar:
    """Of just this tree."""
    rhs, symbols = tree.terms(())
    head, score = np.zeros(1, np.int32), np.zeros(1)
    return Grammar(
        symbols=symbols, states=1, start=0, head=head, rhs=rhs, score=score, tie=head, strings=False, semiring=semiring
    )


def check_semirings(*automata: Automaton) -> None:
    if len({automaton.semiring for automaton in automata}) > 1:
        raise InputError("These automata are in different semirings. Read them all in the same one.")
