"""Small sums over all of a corpus' rules."""

from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

from mtpipe.core.arrays import F32, I64, read_arrays
from mtpipe.core.files import made
from mtpipe.grammar.compact import Compact

DISCOUNTED = 10  # counts from this on are left as they are


@dataclass(frozen=True)
class Tallies:
    by_label: I64  # occurrences of rules with each left-hand side
    rare_by_label: I64  # rules that translate one word as one word, and were seen once
    by_count: I64  # occurrences of the rules that were seen 0, 1, ... DISCOUNTED times, or more often
    by_shape_count: I64  # and of the shapes that were

    @staticmethod
    def empty(labels: int) -> Tallies:
        return Tallies(*np.zeros((2, labels), np.int64), *np.zeros((2, DISCOUNTED + 2), np.int64))

    @staticmethod
    def of(rules: Compact, labels: int, once: int) -> Tallies:
        """`once` is the count of a rule that was seen once by every aligner."""
        lhs, count = rules.lhs(), rules.columns["count"]
        weights, counts = count.astype(np.float64), (count, rules.columns.get("shape_count", count))
        return Tallies(
            np.bincount(lhs, weights, labels).astype(np.int64),
            np.bincount(lhs[rules.are_word_pairs() & (count <= once)], minlength=labels),
            *(np.bincount(np.minimum(n, DISCOUNTED + 1), weights, DISCOUNTED + 2).astype(np.int64) for n in counts),
        )

    def __add__(self, other: Tallies) -> Tallies:
        return Tallies(*map(np.add, astuple(self), astuple(other), strict=True))

    def save(self, path: Path) -> None:
        np.savez(made(path), *astuple(self))

    @staticmethod
    def load(path: Path) -> Tallies:
        return Tallies(*read_arrays(path))


def good_turing(by_count: I64) -> F32:
    """The share of each count, up to DISCOUNTED, that Good-Turing smoothing leaves (Foster, Kuhn and Johnson 2006).

    That is the occurrences at the next count over those at this one, but never over 1, nor less than a lower count's.
    """
    shares = (by_count[2 : DISCOUNTED + 1] + 1) / (by_count[1:DISCOUNTED] + 1)
    return np.array([1, *np.minimum(1, np.maximum.accumulate(shares)), 1], np.float32)
