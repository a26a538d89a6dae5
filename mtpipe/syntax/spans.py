"""What a span labeller gives the extractor: a label for every short span of a shard's target side."""

from typing import NamedTuple

from mtpipe.core.arrays import I32

X = "X"  # the label of a span that has no better one; its index is always 0


class SpanLabels(NamedTuple):
    table: I32  # [token, length - 1], with tokens counted through the shard; 0 where a span leaves its sentence
    names: list[str]  # distinct; names[0] is X
