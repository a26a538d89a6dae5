"""The span labeller for each kind of labelled grammar. Hiero needs none: all its spans are X."""

import re
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I64, Bools
from mtpipe.core.settings.graft import Graft
from mtpipe.core.settings.grammar import Labelling
from mtpipe.syntax import samt
from mtpipe.syntax.semantics.graft import split_label
from mtpipe.syntax.spans import SpanLabels, X
from mtpipe.syntax.trees import Trees
lazy from mtpipe.syntax.ccg import derive, labels
lazy from mtpipe.syntax.semantics.annotate import annotate


class TargetSide(NamedTuple):
    """What is known of a shard's target sentences."""

    offsets: I64  # of their tokens
    words: pa.ListArray
    trees: Trees
    supertags: pa.ListArray | None  # the user's
    entities: pa.ListArray | None = None  # the user's BIO tags


def grafted(target: TargetSide, settings: Graft) -> Trees:
    """The target's trees, with the entities and modality that the settings ask for."""
    if not (settings.entities or settings.modality):
        return target.trees
    return annotate(target.trees, target.words, settings, target.entities)


def _samt(target: TargetSide, max_span: int, settings: Labelling) -> SpanLabels:
    trees = grafted(target, settings.graft)
    parts = None if settings.graft.combinations else [split_label(label)[0] for label in trees.labels]
    return samt.label_spans(trees, target.offsets, max_span, settings.unary_label == "top", parts)


def _ccg(target: TargetSide, max_span: int, settings: Labelling) -> SpanLabels:
    supertags = derive.supertags(target.trees, target.words) if target.supertags is None else target.supertags
    return labels.label_spans(supertags, target.offsets, max_span, settings.scheme, settings.category_features)


LABELLERS: dict[str, Callable[[TargetSide, int, Labelling], SpanLabels]] = {"samt": _samt, "ccg": _ccg}


def are_simple(names: list[str]) -> Bools:
    """For each label: does it name a whole constituent, and not X, a combination or a part from binarising?"""
    return np.array([name != X and not re.search(r"^@|[+/\\]", name) for name in names], np.bool_)
