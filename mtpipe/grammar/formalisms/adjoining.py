"""A pair's derivation in a synchronous tree-adjoining grammar, after DeNeefe and Knight (2009).

The minimal rules give the source a tree too, with a twin for each frontier node. Both trees are cut at twins only:
- A head is not cut off, so an elementary tree runs down to its word.
- An argument substitutes.
- Any other child adjoins: at its parent, if it is outside all the children that stay, or else at the nearest of those.
- Nothing adjoins at a gap or at a bare word. A modifier that has no site in one of the languages substitutes instead.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from mtpipe.grammar.formalisms.steps import NO_HOST, Part, Site, Step, auxiliary
from mtpipe.grammar.ghkm.derivation import Derivation
from mtpipe.grammar.ghkm.fragments import Fragment, Gap
from mtpipe.syntax.ccg.lexicon import WORD_CLASSES, Phrase, leaf
from mtpipe.syntax.ccg.roles import Kind, analyse


@dataclass(eq=False, slots=True)
class _Node:
    label: str
    children: list[_Node | str] = field(default_factory=list)
    parent: _Node | None = None
    twin: _Node | None = None  # in the other language
    role: Kind = Kind.HEAD  # HEAD unless it is cut off; then ARGUMENT if it substitutes, and ADJUNCT if it adjoins

    def adopt(self, child: _Node | str) -> None:
        self.children.append(child)
        if isinstance(child, _Node):
            child.parent = self


class _Place(NamedTuple):
    node: _Node
    before: bool
    inside: bool
    order: int


def adjoin(derivation: Derivation) -> list[Step]:
    """From a pair's minimal rules. A host is followed by what fills its gaps, and then by what adjoins to it."""
    steps: list[Step] = []
    _emit(_build(derivation)[0], steps, NO_HOST, None, ())
    return steps


def _build(derivation: Derivation) -> tuple[_Node, Phrase]:
    gaps: list[_Node] = []
    node, phrase = _build_fragment(derivation.rule.fragment, derivation, gaps)
    node.twin = _Node(node.label, twin=node)
    for symbol in derivation.rule.source:
        node.twin.adopt(symbol if isinstance(symbol, str) else _both(gaps[symbol.number])[1])
    while stuck := next((gap for gap in gaps if gap.role is Kind.ADJUNCT and not all(map(_place, _both(gap)))), None):
        _cut(stuck, Kind.ARGUMENT)
    return node, phrase


def _build_fragment(fragment: Fragment, derivation: Derivation, gaps: list[_Node]) -> tuple[_Node, Phrase]:
    node, built = _Node(fragment.label), []
    for child in fragment.children:
        if isinstance(child, str):
            node.adopt(child)
            return node, leaf(fragment.label, WORD_CLASSES.get(child.lower().replace("’", "'"), ""))
        if isinstance(child, Gap):
            built.append(_build(derivation.children[child.number]))
            gaps.append(built[-1][0])
        else:
            built.append(_build_fragment(child, derivation, gaps))
    production = analyse(fragment.label, tuple(phrase for _, phrase in built))
    for (below, _), (kind, _) in zip(built, production.roles, strict=True):
        node.adopt(below)
        if below.twin:
            _cut(below, kind if kind in (Kind.HEAD, Kind.ARGUMENT) else Kind.ADJUNCT)
    return node, production.phrase


def _both(node: _Node) -> tuple[_Node, _Node]:
    assert node.twin
    return node, node.twin


def _cut(node: _Node, role: Kind) -> None:
    for one in _both(node):
        one.role = role


def _has_role(child: _Node | str, role: Kind) -> bool:
    return isinstance(child, _Node) and child.role is role


def _place(modifier: _Node) -> _Place | None:
    """Where it adjoins in its own language."""
    assert modifier.parent
    family = modifier.parent.children
    at = family.index(modifier)
    staying = [place for place, child in enumerate(family) if not _has_role(child, Kind.ADJUNCT)]
    left, right = [place for place in staying if place < at][-1:], [place for place in staying if place > at][:1]
    for near in right + left:
        if not (left and right):
            return _Place(modifier.parent, at < near, True, abs(at - near))
        if isinstance(sister := family[near], _Node) and sister.role is Kind.HEAD:
            return _Place(sister, at < near, False, abs(at - near))
    return None


@dataclass
class _Elementary:
    """What is found on the way through the two trees of a step."""

    gaps: list[_Node] = field(default_factory=list)  # in the target
    modifiers: list[_Node] = field(default_factory=list)
    addresses: dict[_Node, tuple[int, ...]] = field(default_factory=dict)

    def tree(self, node: _Node, address: tuple[int, ...], in_target: bool) -> Fragment:
        self.addresses[node], children = address, list[Part]()
        for child in node.children:
            if isinstance(child, str):
                children.append(child)
            elif child.role is Kind.HEAD:
                children.append(self.tree(child, (*address, len(children)), in_target))
            elif child.role is Kind.ARGUMENT:
                self.gaps += [child] * in_target
                children.append(Gap(self.gaps.index(_both(child)[not in_target]), child.label))
            elif in_target:
                self.modifiers.append(child)
        return Fragment(node.label, tuple(children))


def _emit(root: _Node, steps: list[Step], host: int, gap: int | None, sites: tuple[Site, ...]) -> None:
    found, number, trees = _Elementary(), len(steps), []
    for node in _both(root):
        if sites and (place := _place(node)):
            modifier = found.tree(node, (int(not place.before),), node is root)
            trees.append(auxiliary(modifier, place.node.label, place.before, place.inside))
        else:
            trees.append(found.tree(node, (), node is root))
    steps.append(Step(trees[0], trees[1], host, gap, sites))
    for gap, argument in enumerate(found.gaps):
        _emit(argument, steps, number, gap, ())
    for node in found.modifiers:
        places = filter(None, map(_place, _both(node)))
        _emit(node, steps, number, None, tuple(Site(found.addresses[one.node], one.order) for one in places))
