"""What each kind of grammar brings to the pipeline that they share: labels, an extractor, and features of its own."""

import importlib
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I32
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.grammar import Grammar
from mtpipe.grammar.compact import Compact
from mtpipe.grammar.extract import extract
from mtpipe.grammar.features import X_LABEL, Totals
from mtpipe.grammar.rules import Columns, RuleTable
from mtpipe.syntax.labellers import LABELLERS, TargetSide
from mtpipe.syntax.trees import Nodes
from mtpipe.text.pairs import Pairs


class Labelled(NamedTuple):
    table: I32  # of any shape
    names: list[str]  # the distinct labels that it indexes
    nodes: Nodes | None = None  # the trees, if it is their nodes that it labels


class Shard(NamedTuple):
    pairs: Pairs
    links: Ragged
    labels: I32  # the table that the kind's `label` gave, renumbered for the whole corpus; empty if it has none
    nodes: Nodes | None  # that came with it


class Kind(NamedTuple):
    # Batches of rules with the columns `count`, `line` and `corpus`. Any other is summed when copies of a rule merge.
    extract: Callable[[Shard, Grammar], Iterator[Compact]]
    label: Callable[[TargetSide, Grammar], Labelled] | None = None  # without it, every label is X
    # From kept rules with their counts and totals, and the features that all kinds have, to the features to store.
    features: Callable[[RuleTable, Columns, Totals], Columns] = lambda table, common, totals: common
    totalled: tuple[str, ...] = ()  # summed columns for which `features` also gets NAME_source_total
    has_fragments: bool = False


def _label_spans(target: TargetSide, settings: Grammar) -> Labelled:
    return Labelled(*LABELLERS[settings.kind](target, settings.max_span, settings))


def _extract_labelled(shard: Shard, settings: Grammar) -> Iterator[Compact]:
    return extract(shard.pairs, shard.links, shard.labels, settings)


def _extract_hiero(shard: Shard, settings: Grammar) -> Iterator[Compact]:
    labels = np.full((len(shard.pairs.target.values), settings.max_span), X_LABEL, np.int32)
    return extract(shard.pairs, shard.links, labels, settings)


def kind_named(name: str) -> Kind:
    """A kind with an extractor of its own has a package of its name, whose module `kind` holds its KIND."""
    if name in LABELLERS:
        return Kind(_extract_labelled, _label_spans)
    return Kind(_extract_hiero) if name == "hiero" else importlib.import_module(f"mtpipe.grammar.{name}.kind").KIND
