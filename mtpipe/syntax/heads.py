"""The head child of each node of Penn Treebank trees, by a table in the manner of Collins (1999, appendix A)."""

from functools import lru_cache

import numpy as np

from mtpipe.core.arrays import I64
from mtpipe.syntax.trees import Trees

_VERB = "VBD|VBN|VBZ|VBP|VBG|VB"
_NOUN = "NN|NNS|NNP|NNPS|NX|NML|POS"
_CLAUSE = "S|SQ|SINV|SBARQ|SBAR"
_NOMINAL = f"<{_NOUN} NP|WHNP <PRP|WP|EX <$|ADJP|PRN <CD|QP <JJ|JJR|JJS|RB <WDT|WP$|DT"
# The labels of possible heads, best first. Among equals the first wins, or the last if the labels follow a "<".
_TIERS = {
    "ROOT": _CLAUSE,
    "S": f"VP {_CLAUSE} TO|{_VERB} ADJP|UCP <NP",
    "SQ": f"MD|{_VERB} VP SQ|S",
    "SINV": f"MD|{_VERB} VP SINV|S ADJP NP",
    "SBAR": f"WHNP|WHPP|WHADVP|WHADJP IN|DT {_CLAUSE}",
    "SBARQ": f"{_CLAUSE} FRAG",
    "VP": f"TO|MD|{_VERB} VP ADJP|JJ {_NOUN}|NP",
    "PP": "<IN|TO VBG|VBN|RP PP",
    "WHPP": "<IN|TO",
    "ADJP": "<JJ|JJR|JJS <VBN|VBG ADJP <NN|NNS|QP|$ <RB|RBR|RBS",
    "WHADJP": "<JJ|ADJP WRB",
    "ADVP": "<RB|RBR|RBS ADVP <IN|TO|JJ|JJR",
    "WHADVP": "<WRB",
    "QP": "$ <CD <NN|NNS",
    "PRT": "<RP",
    "CONJP": "<CC <RB|IN",
    **dict.fromkeys(("NP", "NML", "NX", "NAC", "WHNP"), _NOMINAL),
}
_MARKS = (",", ":", ".", "``", "''", "-LRB-", "-RRB-", "HYPH", "CC")  # heads only if there is nothing else
_KNOWN = ("", *dict.fromkeys((*_TIERS, *_MARKS, *" ".join(_TIERS.values()).replace("<", "").replace("|", " ").split())))
_UNLISTED = 10  # the tier of any other child


def _preferences() -> I64:
    """For each known parent and child: twice the child's tier, plus one if the last of that tier wins."""
    table = np.full((len(_KNOWN), len(_KNOWN)), 2 * _UNLISTED)
    table[:, [_KNOWN.index(mark) for mark in _MARKS]] += 2
    for parent, tiers in _TIERS.items():
        for tier, names in enumerate(tiers.split()):
            children = [_KNOWN.index(name) for name in names.lstrip("<").split("|")]
            table[_KNOWN.index(parent), children] = 2 * tier + names.startswith("<")
    return table


_PREFERENCES = _preferences()


@lru_cache(4)
def _known(labels: tuple[str, ...]) -> I64:
    """Each label's place in _KNOWN, leaving out what follows a hyphen, as in NP-SBJ."""
    names = (label if label in _KNOWN else label.partition("-")[0] for label in labels)
    return np.array([_KNOWN.index(name) if name in _KNOWN else 0 for name in names], np.int64)


def head_children(trees: Trees) -> I64:
    """Each node's head child, counted through all the trees; -1 for a tag. With unknown labels it is the first."""
    parent, known = trees.nodes.parents(), _known(tuple(trees.labels))[trees.nodes.label]
    child, count = np.flatnonzero(parent >= 0), len(parent)
    preference = _PREFERENCES[known[parent[child]], known[child]]
    best = np.full(count, none := np.iinfo(np.int64).max)
    np.minimum.at(best, parent[child], preference * count + np.where(preference & 1, count - 1 - child, child))
    preference, place = np.divmod(best, max(1, count))
    return np.where(best == none, -1, np.where(preference & 1, count - 1 - place, place))
