"""The rules of a few pairs, as Python objects: for looking at, and for comparing."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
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
    children: tuple[Derivation, ...]  # for each gap, by its number


def minimal_derivation(tree: str, source: Sequence[str], links: Links, how: Binarization = "none") -> Derivation:
    """The minimal rules that give a bracketed tree and its source words, with no limit on scope."""
    settings = MINIMAL.model_copy(update={"binarize": how})
    whole = _assembled([rule for _, rule, _ in _rules([tree], [source], [links], settings, merge=False)], source)
    if not whole:
        raise InputError(
            f"This pair has no derivation. It needs a link, and rules of at most {MOST_SYMBOLS} symbols a side and "
            f"{MOST_GAPS} gaps."
        )
    return whole


def minimal_derivations(
    trees: Sequence[str], sources: Sequence[Sequence[str]], links: Sequence[Links]
) -> Iterator[Derivation]:
    """Of those pairs that have one. Many at once take much less time than each alone."""
    found = _rules(trees, sources, links, MINIMAL.model_copy(update={"binarize": "none"}), merge=False, lenient=True)
    for row, rules in groupby(found, itemgetter(0)):
        if whole := _assembled([rule for _, rule, _ in rules], sources[row]):
            yield whole


def _assembled(rules: list[TreeRule], source: Sequence[str]) -> Derivation | None:
    """From a pair's rules in pre-order, unless some are missing."""
    built: list[Derivation] = []
    for rule in reversed(rules):
        if (gaps := sum(isinstance(symbol, Gap) for symbol in rule.source)) > len(built):
            return None
        built.append(Derivation(rule, tuple(built.pop() for _ in range(gaps))))
    is_whole = len(built) == 1 and _source_length(built[0]) == len(source) and built[0].rule.fragment.label == ROOT
    return built[0] if is_whole else None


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
    for _, rule, count in _rules(trees, sources, links, settings, merge=True):
        counts[rule] += count
    return counts


def _rules(
    texts: Sequence[str],
    sources: Sequence[Sequence[str]],
    links: Sequence[Links],
    settings: Ghkm,
    merge: bool,
    lenient: bool = False,
) -> Iterator[tuple[int, TreeRule, int]]:
    """Each with its pair's row and its count. If `lenient`, a pair with a link out of range just has no rules."""
    trees, targets = read_trees(texts)
    rows = [sorted(set(some)) for some in links]
    for number, (left, right, some) in enumerate(zip(sources, targets.to_pylist(), rows, strict=True), 1):
        for i, j in some:
            if not (0 <= i < len(left) and 0 <= j < len(right)):
                if lenient:
                    some.clear()
                    break
                raise InputError(
                    f"Pair {number}: the link {i}-{j} is outside its {len(left)} source words and the "
                    f"{len(right)} words of its tree. Check the tree's brackets, and count from 0."
                )
    packed = Ragged.from_lists([i << LINK_SHIFT | j for i, j in some] for some in rows)
    sides = pa.array(sources, pa.list_(pa.string())), targets
    trees, words = shaped(trees, settings), [side.flatten().unique() for side in sides]
    names = Names(words[0].to_pylist(), words[1].to_pylist(), trees.labels)
    pairs = Pairs(np.arange(len(rows)), np.zeros(len(rows), np.int32), *map(encode, sides, words, strict=True))
    for batch in extract(pairs, packed, trees.nodes, settings, merge):
        parts = (batch.part(part).to_lists() for part in (SOURCE, TARGET, FRAGMENT))
        columns = (batch.columns[name].tolist() for name in ("line", "count"))
        for source, target, fragment, row, count in zip(*parts, *columns, strict=True):
            yield row, tree_rule(source, target, fragment, names), count
