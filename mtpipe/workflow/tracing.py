"""The training lines that some rules came from.

The rule table has each rule's first line. Further lines are found by extracting again, from pairs that have the rule's
words, so every line that is shown does give the very rule, labels and all.
"""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import I64, rows_of, to_numpy
from mtpipe.core.errors import InputError
from mtpipe.core.files import shards_in
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.grammar import Grammar
from mtpipe.core.workdir import System
from mtpipe.grammar.compact import FRAGMENT, GAP_LABELS, LHS, SOURCE, TARGET
from mtpipe.grammar.kinds import Shard, kind_named
from mtpipe.model.rule_rows import rules_at
from mtpipe.model.shares import Explanation
from mtpipe.model.training import TrainingLine, TrainingText
from mtpipe.stages.extract import link_folders
from mtpipe.stages.parse import target_side
from mtpipe.syntax.labellers import TargetSide
from mtpipe.syntax.trees import Trees
from mtpipe.text.pairs import Pairs, read_links
from mtpipe.text.vocabulary import read_words

_TRIES = 12  # pairs that are looked at for each line that is wanted
_PARTS = {"source": (SOURCE,), "target": (TARGET,), "labels": (LHS, GAP_LABELS), "fragment": (FRAGMENT,)}


def trace(system: System, found: Explanation, most: int) -> None:
    """Gives the explanation's rules their counts, and at most so many lines each."""
    stored = [rule for rule in found.rules if rule.number is not None]
    if not stored:
        return
    numbers, places = np.unique([rule.number or 0 for rule in stored], return_inverse=True)
    table = rules_at(shards_in(system.artifact("estimate").path / "rules"), numbers)
    search = _Search(system, table, most)
    if search.settings.graft.command and most > 1:
        raise InputError("Finding more would run grammar.graft.command.")
    for shard in search.text.shards:
        search.through(shard)
    for rule, place in zip(stored, places.tolist(), strict=True):
        rule.count, rule.lines = table["count"][place].as_py(), [*search.lines[place].values()]


class _Search:
    """For the lines of some rules, a shard at a time."""

    def __init__(self, system: System, rules: pa.Table, most: int) -> None:
        self.text, self._most, self._system = TrainingText(system), most, system
        stored = system.record["settings"]["grammar"]
        self.settings = Grammar.model_validate(stored, context={"root": str(system.workdir.path)})
        self.lines: list[dict[int, TrainingLine]] = [{} for _ in range(len(rules))]
        self._rules, self._tries = rules, [_TRIES * most] * len(rules)
        self._labels = read_words(system.artifact("estimate").path / "labels.parquet")
        self._parts = [name for name in _PARTS if name in rules.column_names]
        self._numbers = {tuple(row.values()): at for at, row in enumerate(rules.select(self._parts).to_pylist())}

    def _wants(self, rule: int) -> bool:
        return self._tries[rule] > 0 and len(self.lines[rule]) < min(self._most, self._rules["count"][rule].as_py())

    def through(self, shard: Path) -> None:
        if not (wanted := list(filter(self._wants, range(len(self.lines))))):
            return
        pairs, given = Pairs.read(shard), dict[int, set[int]]()
        extractor = None
        for rule in wanted:
            first = self._rules["first_line"][rule].as_py()
            for row in self._candidates(pairs, rule, first).tolist():
                if not self._wants(rule):
                    break
                if pairs.line[row] != first and row not in given:
                    extractor = extractor or self._extractor(shard, pairs)
                    given[row] = set(extractor(row))
                self._tries[rule] -= 1
                if pairs.line[row] == first or rule in given[row]:
                    self.lines[rule][pairs.line[row]] = self.text.line(pairs, row)

    def _candidates(self, pairs: Pairs, rule: int, first: int) -> I64:
        """The pairs, from its first line on, that have all of a rule's words."""
        chosen = pairs.line >= first
        for name, side in (("source", pairs.source), ("target", pairs.target)) if chosen.any() else ():
            symbols, row = np.frombuffer(self._rules[name][rule].as_py(), np.int32), rows_of(side.offsets)
            for word in symbols[symbols >= 0]:
                chosen &= np.bincount(row[side.values == word], minlength=side.rows) > 0
        return np.flatnonzero(chosen)

    def _extractor(self, shard: Path, pairs: Pairs) -> Callable[[int], Iterator[int]]:
        aligned = self._system.artifact("align").path
        inputs = {f"prepare/{part}": self.text.folder / part for part in ("pairs", "vocab", "supertags", "entities")}
        target = target_side(inputs | {"parse": self._system.artifact("parse").path}, shard.name)
        members = [read_links(folder / shard.name) for folder in link_folders(aligned)]
        return partial(self._given_by, pairs, members, target, target.trees.to_arrow())

    def _given_by(
        self, pairs: Pairs, members: list[Ragged], side: TargetSide, trees: pa.Table, row: int
    ) -> Iterator[int]:
        """Which of the rules one pair gives."""
        rows, kind, labels, nodes = np.array([row]), kind_named(self.settings.kind), np.zeros(0, np.int32), None
        pair = Pairs(pairs.line[rows], pairs.corpus[rows], pairs.source.take(rows), pairs.target.take(rows))
        words, *tags = (None if one is None else one.take(rows) for one in (side.words, side.supertags, side.entities))
        target = TargetSide(pair.target.offsets, words, Trees.from_arrow(trees.take(rows)), *tags)
        if kind.label:
            table, names, nodes = kind.label(target, self.settings)
            ids = pc.index_in(pa.array(names, pa.string()), value_set=self._labels).fill_null(len(self._labels))
            labels = to_numpy(ids, np.int32).take(table)
        for links in members:
            one = Shard(pair, links.take(rows), labels, nodes)
            for batch in kind.extract(one, self.settings):
                rules = pa.table({name: batch.part(*_PARTS[name]).copied().to_bytes() for name in self._parts})
                for rule in rules.filter(pc.is_in(rules["source"], self._rules["source"].combine_chunks())).to_pylist():
                    yield self._numbers.get(tuple(rule.values()), -1)
