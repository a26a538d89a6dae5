"""What string-to-tree grammars bring to the pipeline."""

from collections.abc import Iterator

import numpy as np

from mtpipe.core.settings.grammar import Grammar
from mtpipe.grammar.compact import Compact
from mtpipe.grammar.features import Totals
from mtpipe.grammar.ghkm.extract import extract
from mtpipe.grammar.ghkm.shaping import shaped
from mtpipe.grammar.kinds import Kind, Labelled, Shard
from mtpipe.grammar.rules import Columns, RuleTable
from mtpipe.syntax.labellers import TargetSide, grafted
from mtpipe.syntax.trees import ROOT

_NEVER_SET = ("is_x_rule", "x_gaps")  # every span has a label


def _label(target: TargetSide, settings: Grammar) -> Labelled:
    trees = shaped(grafted(target, settings.graft), settings.ghkm)
    return Labelled(trees.nodes.label, trees.labels, trees.nodes)


def _extract(shard: Shard, settings: Grammar) -> Iterator[Compact]:
    assert shard.nodes
    return extract(shard.pairs, shard.links, shard.nodes._replace(label=shard.labels), settings.ghkm)


def _features(table: RuleTable, common: Columns, totals: Totals) -> Columns:
    """The probability given the root is among the common ones, as `given_lhs`."""
    rules, columns, fragments = table
    assert fragments is not None
    return {name: column for name, column in common.items() if name not in _NEVER_SET} | {
        "given_fragment": np.log(columns["count"] / columns["fragment_total"]).astype(np.float32),
        "inner_nodes": np.minimum(fragments.lengths() - rules.target.lengths(), 255).astype(np.uint8),
        "is_root_rule": np.array([label == ROOT for label in totals.labels])[rules.lhs()],
        "is_unary": (rules.source.lengths() == 1) & (rules.labels.lengths() == 2),
        "has_no_link": rules.links.lengths() == 0,
    }


KIND = Kind(_extract, _label, _features, has_fragments=True)
