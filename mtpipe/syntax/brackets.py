"""Labelled bracket precision, recall and F1, leaving out the root, the tags and punctuation."""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I64, offsets_of
from mtpipe.syntax.layout import Layout, layout
from mtpipe.syntax.trees import Nodes, Trees

PUNCTUATION = (",", ":", ".", "``", "''")  # gold tags of the words that brackets may take or leave


class BracketScore(NamedTuple):
    """All in percent."""

    precision: float
    recall: float
    f1: float
    tagging: float  # of all words


def score_brackets(gold: Trees, found: Trees) -> BracketScore:
    """Compares trees over the same sentences. A missing tree in `found` misses all its brackets and tags."""
    theirs, ours = layout(gold.nodes), layout(found.nodes)
    words, parsed = np.diff(theirs.offsets), np.diff(ours.offsets)
    if len(words) != len(parsed) or np.any((parsed != words) & (parsed > 0)):
        raise ValueError("The two sets of trees are not over the same sentences.")
    numbers = {name: number for number, name in enumerate(dict.fromkeys(gold.labels + found.labels))}
    gold_label, found_label = (np.array([numbers[n] for n in t.labels], np.int64)[t.nodes.label] for t in (gold, found))
    gold_tags = gold_label[theirs.is_tag]
    place = offsets_of(~np.isin(gold_tags, [numbers.get(tag, -1) for tag in PUNCTUATION]))

    def brackets(nodes: Nodes, where: Layout, label: I64) -> I64:
        first = theirs.offsets[where.tree]
        start, end = place[first + nodes.start], place[first + nodes.end]
        return np.column_stack([start, end, label])[where.is_phrase & (start < end)]

    wanted, given = brackets(gold.nodes, theirs, gold_label), brackets(found.nodes, ours, found_label)
    distinct, kind = np.unique(np.vstack([wanted, given]), axis=0, return_inverse=True)
    counts = [np.bincount(side, minlength=len(distinct)) for side in np.split(kind.ravel(), [len(wanted)])]
    matched = int(np.minimum(*counts).sum())
    tagged = int(np.count_nonzero(gold_tags[np.repeat(parsed > 0, words)] == found_label[ours.is_tag]))
    shares = (
        (matched, len(given)),
        (matched, len(wanted)),
        (2 * matched, len(given) + len(wanted)),
        (tagged, words.sum()),
    )
    return BracketScore(*(100 * part / max(int(whole), 1) for part, whole in shares))
