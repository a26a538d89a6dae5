"""Derivations as lists of steps, and replaying them.

- A step is a pair of trees, one for each language. It goes into an earlier step, its *host*, so any first few steps
  are a derivation too, with some gaps still open.
- Gaps with the same number are filled together, by substitution.
- An auxiliary tree has two children: a modifier and the foot. It adjoins at a node of its host, which moves down to
  the foot. Treebank trees are flat, so one of the two levels is virtual, marked @, and is dissolved at once: the
  foot's, if the modifier is a child of that node, and the root's, if it is a sister.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from mtpipe.grammar.ghkm.derivation import Derivation
from mtpipe.grammar.ghkm.fragments import Fragment, Gap
from mtpipe.syntax.binarize import VIRTUAL

Part = Fragment | Gap | str
FOOT = NO_HOST = -1  # the number of the gap that is a foot; the host of the first step


class Site(NamedTuple):
    address: tuple[int, ...]  # which child to take, from 0, on the way down from the host's root
    order: int  # of the trees that adjoin there on the same side, the lowest is innermost


class Step(NamedTuple):
    target: Fragment
    source: Fragment
    host: int = NO_HOST  # its place among the steps
    gap: int | None = None  # the one that it fills
    sites: tuple[Site, ...] = ()  # or where it adjoins, in the host's target tree and in its source tree

    @property
    def trees(self) -> tuple[Fragment, Fragment]:
        return self.target, self.source


def transduce(derivation: Derivation) -> list[Step]:
    """The minimal rules, top-down and from the left of the target tree. Their source sides are flat."""
    steps: list[Step] = []
    waiting: list[tuple[Derivation, int, int | None]] = [(derivation, NO_HOST, None)]
    while waiting:
        ((fragment, source), children), host, gap = waiting.pop()
        waiting += ((children[number], len(steps), number) for number in reversed(range(len(children))))
        steps.append(Step(fragment, Fragment(fragment.label, source), host, gap))
    return steps


def auxiliary(modifier: Fragment, label: str, before: bool, inside: bool) -> Fragment:
    """The tree that puts a modifier before or after a node with this label: among its children, or beside it."""
    root, foot = (label, Gap(FOOT, VIRTUAL + label)) if inside else (VIRTUAL + label, Gap(FOOT, label))
    return Fragment(root, (modifier, foot) if before else (foot, modifier))


def _goes_inside(tree: Fragment) -> bool:
    return any(isinstance(child, Gap) and child.label == VIRTUAL + tree.label for child in tree.children)


def replay(steps: Sequence[Step]) -> tuple[Fragment, Fragment]:
    """The target tree and the source tree that the steps build. The source tree's leaves are the sentence."""
    return _replay(steps, 0), _replay(steps, 1)


def _replay(steps: Sequence[Step], side: int) -> Fragment:
    fills = {(step.host, step.gap): number for number, step in enumerate(steps)}
    adjoined = defaultdict[tuple[int, tuple[int, ...]], list[tuple[bool, int, int]]](list)
    for number, step in enumerate(steps):
        if step.sites:
            address, order = step.sites[side]
            adjoined[step.host, address].append((not _goes_inside(step.trees[side]), order, number))

    def grown(step: int, node: Fragment, address: tuple[int, ...], foot: Sequence[Part]) -> Sequence[Fragment]:
        children: list[Part] = []
        for place, child in enumerate(node.children):
            if isinstance(child, Fragment):
                children += grown(step, child, (*address, place), foot)
            elif isinstance(child, Gap) and (fill := fills.get((step, child.number))):
                children += grown(fill, steps[fill].trees[side], (), ())
            else:
                children += foot if isinstance(child, Gap) and child.number == FOOT else [child]
        nodes = [Fragment(node.label, tuple(children))]
        for beside, _, number in sorted(adjoined.get((step, address), ())):
            (root,) = grown(number, steps[number].trees[side], (), nodes if beside else nodes[0].children)
            nodes = [child for child in root.children if isinstance(child, Fragment)] if beside else [root]
        return nodes

    return grown(0, steps[0].trees[side], (), ())[0]
