"""Looking rules up in a model's packed grammar, of any kind. Arrays narrow the search, and text finishes it."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from typing import Literal

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I64, Bools
from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike
from mtpipe.core.ragged import Ragged
from mtpipe.grammar.ghkm.fragments import LABEL_SHIFT, Fragment, Gap, Names, TreeRule, tree_rule
from mtpipe.grammar.packed import ROOT, Grammar
from mtpipe.model.files import damaged, find_model
from mtpipe.model.queries import Side, fits, read_fragment, read_side
from mtpipe.text.pipeline import TextPipeline
from mtpipe.text.vocabulary import read_words

_BLOCK, _SCANNED = 4096, 1 << 18  # rules whose features are read at once, and whose symbols are
Column = Literal["labels", "target", "fragment"]


@dataclass(frozen=True)
class Rule:
    """A rule of a grammar without trees has a flat fragment: its label over its target side."""

    number: int  # its place in the packed grammar
    fragment: Fragment
    source: tuple[Gap | str, ...]
    features: dict[str, float]
    score: float  # their weighted sum

    @property
    def probabilities(self) -> dict[str, float]:
        """The features that are logarithms of probabilities, as probabilities."""
        return {name: math.exp(value) for name, value in self.features.items() if "given_" in name}

    def __str__(self) -> str:
        return str(TreeRule(self.fragment, self.source))


class RuleBook:
    """The rules of WORKDIR, WORKDIR:VARIANT, an exported model or another toolkit's."""

    def __init__(self, model: PathLike) -> None:
        files, weights, _ = find_model(model)
        try:
            self._grammar, self._text = Grammar.open(files.grammar), TextPipeline.load(files.text)
            paths = files.vocab / "source.parquet", files.vocab / "target.parquet", files.grammar / "labels.parquet"
            self._names = Names(*(read_words(path).to_pylist() for path in paths))
        except (OSError, ValueError, KeyError, pa.ArrowException) as error:
            raise damaged(model, error) from None
        self._view = self._grammar.packed.view
        self._weights = np.array([weights.get(name, 0) for name in self._grammar.feature_names])

    def rule(self, number: int) -> Rule:
        source, target, labels = self._source_of(number), self._row("target", number), self._row("labels", number)
        if len(self._view("fragment")):
            found = tree_rule(source, target, self._row("fragment", number), self._names)
        else:
            order = (symbol for symbol in target if symbol < 0)
            gaps = {gap: Gap(place, self._names.labels[labels[1 + ~gap]]) for place, gap in enumerate(order)}
            sides = (target, self._names.target), (source, self._names.source)
            below, above = (tuple(gaps.get(symbol) or words[symbol] for symbol in side) for side, words in sides)
            found = TreeRule(Fragment(self._names.labels[labels[0]], below), above)
        values = self._grammar.features(np.array([number]))[0]
        features = dict(zip(self._grammar.feature_names, values.tolist(), strict=True))
        return Rule(number, *found, features, float(values @ self._weights))

    def find(
        self,
        *,
        source: str | None = None,
        target: str | None = None,
        fragment: str | None = None,
        label: str | None = None,
        contains: bool = False,
    ) -> Iterator[Rule]:
        """The rules that match all that is given, commonest first.

        A side is text, which the model tokenises, with `x0` or `x0:NP` for a gap and "quotes" round an exact token. A
        fragment is written as rules print. Gaps may have any numbers. With `contains`, each need only be a part.
        """
        if source is target is fragment is label is None:
            raise InputError("Say which rules to look up: by source, target, fragment or label.")
        chosen, checks = np.ones(self._grammar.rules, np.bool_), list[Callable[[Rule], bool]]()
        symbols: list[Gap | str] = []
        if source is not None:
            wanted_source = read_side(source, self._text.source_tokens)
            chosen &= self._with_source(wanted_source, contains)
            symbols += wanted_source
            checks.append(lambda rule: fits(wanted_source, rule.source, contains))
        if target is not None:
            wanted_target = read_side(target, self._text.target_tokens)
            chosen &= self._with_target(wanted_target, contains)
            symbols += wanted_target
            checks.append(lambda rule: fits(wanted_target, rule.fragment.leaves(), contains))
        if fragment is not None:
            parts, leaves = read_fragment(fragment)
            chosen &= self._with_target(leaves, contains) & (contains or self._with_label(str(parts[0])[:-1]))
            symbols += leaves
            if len(self._view("fragment")):
                nodes = (part[:-1] for part in parts if isinstance(part, str) and part.endswith("("))
                self._keep_with(chosen, "fragment", nodes)
            checks.append(lambda rule: fits(parts, read_fragment(str(rule.fragment))[0], contains))
        if label is not None:
            chosen &= self._with_label(label)
        self._keep_with(chosen, "labels", (symbol.label for symbol in symbols if isinstance(symbol, Gap)))
        rules = (self.rule(int(rule)) for some in self._tiers(chosen) for rule in self._commonest_first(some))
        return (rule for rule in rules if all(check(rule) for check in checks))

    def _tiers(self, chosen: Bools) -> Iterator[I64]:
        """Ever more and rarer rules, so that showing the first few does not sort millions."""
        rules, names = np.flatnonzero(chosen), self._grammar.feature_names[: self._grammar.real_features]
        if "rareness" in names:
            rareness, size = self._view("features")[names.index("rareness") :: len(names)][rules], _BLOCK
            while size < len(rules):
                is_common = rareness <= np.partition(rareness, size)[size]
                yield rules[is_common]
                rules, rareness, size = rules[~is_common], rareness[~is_common], 16 * size
        yield rules

    def _commonest_first(self, rules: I64) -> I64:
        """`rareness` tells small counts apart, and `given_lhs` large ones. Without them, the best score comes first."""
        names, weights = self._grammar.feature_names, [-self._weights]
        for name, sign in (("given_lhs", -1), ("rareness", 1)):
            weights += [sign * np.equal(names, name)] * (name in names)
        blocks = np.array_split(rules, len(rules) // _BLOCK + 1)
        # A matrix product would round a row by its place, and so order equal rules by what else was found.
        keys = np.vstack([(self._grammar.features(block)[:, None] * weights).sum(-1) for block in blocks])
        return rules[np.lexsort(keys.T)]

    def _row(self, name: Column, rule: int) -> list[int]:
        return list(self._grammar.column(name).row(rule).tolist())

    @cached_property
    def _trie(self) -> tuple[I64, I64]:
        """Each node's first child and first rule. The rules below a node follow its own."""
        nodes = self._view("nodes")
        return np.array(nodes["first_child"]), np.array(nodes["first_rule"])

    def _source_of(self, rule: int) -> list[int]:
        (first_child, first_rule), node, side = self._trie, ROOT, list[int]()
        while rule >= first_rule[node] + self._view("nodes")[node]["rules"]:
            children = first_rule[first_child[node] : first_child[node + 1]]
            node = first_child[node] + np.searchsorted(children, rule, side="right") - 1
            side.append(int(self._view("symbols")[node]))
        return side

    def _with_source(self, side: Side, contains: bool) -> Bools:
        (first_child, first_rule), symbols = self._trie, self._view("symbols")
        tests = _tests(side, self._names.source)[::-1]
        found = above = np.flatnonzero(tests[0](symbols))
        for test in tests:
            kept = (above != ROOT) & test(symbols[above])
            found, above = found[kept], np.searchsorted(first_child, above[kept], side="right") - 1
        last = (found := found if contains else found[above == ROOT]).copy()
        while contains and (deeper := first_child[last + 1] > first_child[last]).any():
            last[deeper] = first_child[last[deeper] + 1] - 1
        bounds = first_rule[found], first_rule[last] + self._view("nodes")["rules"][last]
        steps = np.zeros(self._grammar.rules + 1, np.int16)  # ranges nest no deeper than a side is long
        for bound, step in zip(bounds, (1, -1), strict=True):
            np.add.at(steps, bound, np.int16(step))
        return np.cumsum(steps, out=steps)[:-1] > 0

    def _with_target(self, side: Side, contains: bool) -> Bools:
        tests, found = _tests(side, self._names.target), np.zeros(self._grammar.rules, np.bool_)
        anchor = next((place for place, symbol in enumerate(side) if isinstance(symbol, str)), 0)  # gaps are common
        for first, (offsets, symbols) in self._blocks("target"):
            starts = np.flatnonzero(tests[anchor](symbols[anchor:]))
            for place, test in enumerate(tests):
                starts = starts[test(symbols.take(starts + place, mode="clip"))]
            rules = np.searchsorted(offsets, starts, side="right") - 1
            room = offsets[rules + 1] - (starts if contains else offsets[rules])
            found[first + rules[room >= len(side) if contains else room == len(side)]] = True
        return found

    def _keep_with(self, chosen: Bools, column: Column, labels: Iterable[str]) -> None:
        """Narrows the choice to rules that have each of these labels somewhere: at a gap, or in their fragment."""
        for test in _tests(list(set(labels) - {""}), self._names.labels):
            has_it = np.zeros_like(chosen)
            for first, (offsets, values) in self._blocks(column):
                places = np.flatnonzero(test(values >> LABEL_SHIFT if column == "fragment" else values))
                rules = np.searchsorted(offsets, places, side="right") - 1
                has_it[first + rules[(places > offsets[rules]) | (column == "fragment")]] = True
            chosen &= has_it

    def _blocks(self, column: Column) -> Iterator[tuple[int, Ragged]]:
        """Each with the number of its first rule."""
        offsets, values = self._grammar.column(column)
        for first in range(0, self._grammar.rules, _SCANNED):
            bounds = offsets[first : first + _SCANNED + 1]
            yield first, Ragged(bounds - bounds[0], values[bounds[0] : bounds[-1]])

    def _with_label(self, label: str) -> Bools:
        (test,) = _tests([label], self._names.labels)
        return test(self._view("labels")[self._view("label_offsets")[:-1]])


def find_rules(model: PathLike, *, contains: bool = False, limit: int | None = None, **query: str) -> list[Rule]:
    """The first rules that `RuleBook.find` gives for a `source`, `target`, `fragment` or `label`."""
    return list(islice(RuleBook(model).find(contains=contains, **query), limit))


def _tests(side: Side, words: Sequence[str]) -> list[Callable[[np.ndarray], Bools]]:
    """For each symbol of a side, which stored symbols it could be."""
    ids = {word: words.index(word) for word in side if word in words}
    return [np.signbit if isinstance(one, Gap) else partial(np.equal, ids.get(one, len(words))) for one in side]
