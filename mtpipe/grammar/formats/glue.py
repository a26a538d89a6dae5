"""What another toolkit's glue rules come to in mtpipe, whose glue is built in and has one weight."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from mtpipe.grammar.formats.given import LAST_RESORT, Given
from mtpipe.grammar.formats.parsing import BEGIN, END, Parsed, RuleParser

# By source side, which is also the target side.
_KINDS = {(BEGIN,): "begin", (~0, END): "end", (~0, ~1): "join", (~0,): "first", (BEGIN, ~0, END): "whole"}


class Glue(NamedTuple):
    weight: float
    labels: set[str] | None  # those that it joins; None if there is no glue
    copy: float | None  # the score of rules that copy words, if it has any
    notes: list[str]


def weighted(parsed: Parsed, weights: dict[str, float]) -> np.ndarray:
    names, name, row, values = parsed.features
    return np.bincount(row, np.array([weights.get(one, 0.0) for one in names])[name] * values, parsed.block.rows)


def read_glue(given: Given) -> Glue:
    """A glue table has a few rules for each label, and perhaps one for each word."""
    parser, joined = RuleParser(given), set() if given.glue is None else {0}
    scores = defaultdict[str, list[float]](list, {} if given.glue is None else {"join": [given.glue]})
    for parsed in (parsed for table in given.tables if table.is_glue for parsed in parser.parse(table)):
        words = [dict(enumerate(parser.words[side])) for side in ("source", "target")]
        columns = (*(column.to_lists() for column in parsed.rules[:3]), weighted(parsed, given.rule_weights))
        for row, (source, target, labels, score) in enumerate(zip(*columns, strict=True)):
            kind = _KINDS.get(tuple(source)) if source == target else None
            if len(source) == len(target) == 1 and source[0] in words[0]:
                kind = "copy" if words[0][source[0]] == words[1].get(target[0]) else None
            if kind is None or (kind in ("join", "end") and labels[0] != labels[1]):
                raise parsed.block.error(row, "this is not a glue rule that mtpipe knows. Move it to the grammar")
            if kind != "whole" and scores[kind] and not math.isclose(score, scores[kind][0], abs_tol=1e-5):
                raise parsed.block.error(row, "mtpipe scores all glue rules of one form alike. Give them one score")
            scores[kind].append(float(score))
            joined |= {labels[2]} if kind == "join" else set()
    notes, names = [], list(parser.labels)
    in_steps = sum(scores[kind][0] for kind in ("begin", "join", "end") if scores[kind])
    if scores["whole"] and max(scores["whole"]) > in_steps + 1e-5:
        notes.append("mtpipe has no rule for a sentence in one piece, which the model scores higher than glue.")
    copy = scores["copy"][0] if scores["copy"] else None
    if not scores["join"]:
        return Glue(LAST_RESORT, None, copy, notes)
    return Glue(scores["join"][0], {names[label] for label in joined}, copy, notes)
