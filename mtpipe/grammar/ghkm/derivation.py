"""The rules of a few pairs, as Python objects: for looking at, and for comparing."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.ghkm import MINIMAL, MOST_GAPS, MOST_SYMBOLS, Binarization, Ghkm
from mtpipe.grammar.compact import FRAGMENT, SOURCE, TARGET
from mtpipe.grammar.ghkm.extract import extract
from mtpipe.grammar.ghkm.fragments import Gap, Names, TreeRule, tree_rule
from mtpipe.grammar.ghkm.shaping import shaped
from mtpipe.syntax.penn import read_trees
from mtpipe.syntax.trees import ROOT
from mtpipe.text.pairs import LINK_SHIFT, Pairs
from mtpipe.text.vocabulary import encode

Links = Iterable[tuple[int, int]]  # source position, target position


class Derivation(NamedTuple):
    rule: TreeRule
    children: tuple["Derivation", ...]  # for each gap, by its number


def minimal_derivation(tree: str, source: Sequence[str], links: Links, how: Binarization = "none") -> Derivation:
    """The minimal rules that give a bracketed tree and its source words, with no limit on scope."""
    settings = MINIMAL.model_copy(update={"binarize": how})
    built: list[Derivation] = []
    try:
        for rule, _ in reversed(list(_rules([tree], [source], [links], settings, merge=False))):
            built.append(Derivation(rule, tuple(built.pop() for symbol in rule.source if isinstance(symbol, Gap))))
        (whole,) = built
        if _source_length(whole) == len(source) and whole.rule.fragment.label == ROOT:
            return whole
    except (IndexError, ValueError):
        pass
    raise InputError(
        f"This pair has no derivation. It needs a link, and rules of at most {MOST_SYMBOLS} symbols a side and "
        f"{MOST_GAPS} gaps."
    )


def _source_length(derivation: Derivation) -> int:
    steps = [derivation]
    for step in steps:
        steps += step.children
    return sum(isinstance(symbol, str) for step in steps for symbol in step.rule.source)


def count_rules(
    trees: Sequence[str], sources: Sequence[Sequence[str]], links: Sequence[Links], settings: Ghkm = MINIMAL
) -> Counter[TreeRule]:
    """The rules of pairs, each given as a bracketed tree, its source words and its links."""
    counts: Counter[TreeRule] = Counter()
    for rule, count in _rules(trees, sources, links, settings, merge=True):
        counts[rule] += count
    return counts


def _rules(
    texts: Sequence[str], sources: Sequence[Sequence[str]], links: Sequence[Links], settings: Ghkm, merge: bool
) -> Iterator[tuple[TreeRule, int]]:
    trees, targets = read_trees(texts)
    rows = [sorted(set(some)) for some in links]
    for number, (left, right, some) in enumerate(zip(sources, targets.to_pylist(), rows, strict=True), 1):
        for i, j in some:
            if not (0 <= i < len(left) and 0 <= j < len(right)):
                raise InputError(
                    f"Pair {number}: the link {i}-{j} is outside its {len(left)} source words and the "
                    f"{len(right)} words of its tree. Check the tree's brackets, and count from 0."
                )
    packed = Ragged.from_lists([i << LINK_SHIFT | j for i, j in some] for some in rows)
    sides = pa.array(sources, pa.list_(pa.string())), targets
    trees, words = shaped(trees, settings), [side.flatten().unique() for side in sides]
    names = Names(words[0].to_pylist(), words[1].to_pylist(), trees.labels)
    pairs = Pairs(np.arange(len(rows)), np.zeros(len(rows), np.int32), *map(encode, sides, words))
    for batch in extract(pairs, packed, trees.nodes, settings, merge):
        parts = (batch.part(part).to_lists() for part in (SOURCE, TARGET, FRAGMENT))
        for source, target, fragment, count in zip(*parts, batch.columns["count"].tolist(), strict=True):
            yield tree_rule(source, target, fragment, names), count
