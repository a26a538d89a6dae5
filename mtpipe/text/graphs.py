"""Lattices of words, before a model has numbered them.

- Arcs are sorted by their end and go forwards. The first node is 0, and every node is on a path from it to the last.
- Scores are natural logarithms that add up along a path. An arc's posterior is the share of the paths that take it.
- An empty arc has the word "". A lattice with no arcs is an empty sentence.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import F64, I64, Bools, offsets_of, rows_of
from mtpipe.core.jit import kernel

NONE = -1


class Ways(NamedTuple):
    """For each node."""

    forward: F64  # the score of getting there
    backward: F64  # and from there to the end
    into: I64  # the arc by which the best path gets there, or NONE
    onward: I64  # and the one by which it goes on


class WordGraph(NamedTuple):
    words: list[str]
    start: I64
    end: I64
    score: F64

    @staticmethod
    def of(words: Sequence[str], start: I64, end: I64, score: F64, first: int, last: int) -> WordGraph:
        """From forward arcs in any order, of which those on a path between two nodes are kept."""
        order = np.argsort(end, kind="stable")
        begin, finish = start[order] - first, end[order] - first
        ways = Ways(*_sweep(begin, finish, score[order], last - first + 1, False))
        is_live = np.isfinite(ways.forward + ways.backward)
        kept, numbers = is_live[begin] & is_live[finish], np.cumsum(is_live) - 1
        order = order[kept]
        return WordGraph(_taken(words, order), numbers[begin[kept]], numbers[finish[kept]], score[order])

    @staticmethod
    def chained(parts: Sequence[WordGraph]) -> WordGraph:
        """One after another."""
        arcs = [len(part.words) for part in parts]
        first, none = offsets_of(np.array([part.last for part in parts], np.int64))[:-1].repeat(arcs), np.zeros(0, int)
        start, end, score = (np.concatenate([none, *(part[at] for part in parts)]) for at in (1, 2, 3))
        words = [word for part in parts for word in part.words]
        return WordGraph(words, first + start, first + end, score.astype(float))

    @property
    def last(self) -> int:
        return int(self.end[-1]) if self.words else 0

    def ways(self, summed: bool = False) -> Ways:
        """By the best path, or over all paths."""
        return Ways(*_sweep(self.start, self.end, self.score, self.last + 1, summed))

    def path_through(self, arc: int, ways: Ways) -> I64:
        """The arcs of the best path that takes one."""
        return _follow(self.start, self.end, ways.into, ways.onward, arc)

    def best_path(self) -> I64:
        ways = self.ways()
        return self.path_through(int(ways.onward[0]), ways) if self.words else np.zeros(0, np.int64)

    def best_words(self) -> list[str]:
        return list(filter(None, _taken(self.words, self.best_path())))

    def log_posteriors(self) -> F64:
        forward, backward, _, _ = self.ways(summed=True)
        return np.asarray(forward[self.start] + self.score + backward[self.end] - backward[0])

    def only(self, arcs: I64, first: int, last: int) -> WordGraph:
        return WordGraph.of(_taken(self.words, arcs), self.start[arcs], self.end[arcs], self.score[arcs], first, last)

    def keeping(self, kept: Bools) -> WordGraph:
        """The paths over some arcs, and always the best path."""
        return self.only(np.union1d(np.flatnonzero(kept), self.best_path()), 0, self.last)

    def between(self, first: int, last: int) -> WordGraph:
        arcs = np.arange(*np.searchsorted(self.end, [first, last], "right"))
        return self.only(arcs[self.start[arcs] >= first], first, last)

    def respelt(self, spellings: Sequence[Sequence[str]]) -> WordGraph:
        """Each arc becomes a chain of one word or more, of which the first has its score."""
        words, offsets = [word for some in spellings for word in some], offsets_of(np.array(list(map(len, spellings))))
        if len(words) == len(self.words):
            return self._replace(words=words)
        arcs, nodes = rows_of(offsets), np.arange(self.last + 1)
        ending = np.searchsorted(self.end, nodes, "right")
        numbers = nodes + offsets[ending] - ending  # a chain's inner nodes come just before its end
        end = self.end[arcs] + np.arange(len(words)) - arcs
        start, score = end - 1, np.zeros(len(words))
        start[offsets[:-1]], end[offsets[1:] - 1] = numbers[self.start], numbers[self.end]
        score[offsets[:-1]] = self.score
        return WordGraph.of(words, start, end, score, 0, int(numbers[-1]))

    def without_empty_arcs(self) -> WordGraph:
        """The same sentences with the same best scores. If one has no words, it is an empty arc from end to end."""
        if all(self.words):
            return self
        is_word, last = np.array(list(map(bool, self.words))), self.last
        across = _closure(self.start[~is_word], self.end[~is_word], self.score[~is_word], last + 1)
        start, arcs = np.nonzero(np.isfinite(across)[:, self.start] & is_word)
        end, score = self.end[arcs], across[start, self.start[arcs]] + self.score[arcs]
        final = np.flatnonzero(np.isfinite(across[end, last]) & (end < last))
        columns = [
            (start, end, score),
            (start[final], np.full(len(final), last), score[final] + across[end[final], last]),
        ]
        words = _taken(self.words, np.concatenate([arcs, arcs[final]]))
        if np.isfinite(across[0, last]):
            columns.append((np.array([0]), np.array([last]), across[:1, last]))
            words.append("")
        start, end, score = map(np.concatenate, zip(*columns, strict=True))
        return WordGraph.of(words, start, end, score, 0, last)

    def distinct(self) -> WordGraph:
        """Of arcs with one word between the same nodes, only the best."""
        keys = list(zip(self.words, self.start.tolist(), self.end.tolist(), strict=True))
        if len(set(keys)) == len(keys):
            return self
        order = np.argsort(self.score, kind="stable").tolist()
        best = dict(zip(map(keys.__getitem__, order), order, strict=True))
        return self.only(np.sort(list(best.values())), 0, self.last)

    def after(self, opens: Bools, closes: Bools) -> Bools:
        """Whether a path leads to each arc from the start, or from an arc that opens, past none that closes."""
        return _open_nodes(self.start, self.end, opens, closes, self.last + 1)[self.start]


def _taken(words: Sequence[str], arcs: I64) -> list[str]:
    return list(map(words.__getitem__, arcs.tolist()))


@kernel
def _sweep(start: I64, end: I64, score: F64, nodes: int, summed: bool) -> tuple[F64, F64, I64, I64]:
    forward, backward = np.full(nodes, -np.inf), np.full(nodes, -np.inf)
    into, onward = np.full(nodes, NONE), np.full(nodes, NONE)
    forward[0] = backward[nodes - 1] = 0
    for step in range(2 * len(score)):
        if step < len(score):
            arc, totals, best, near, far = step, forward, into, start, end
        else:
            arc, totals, best, near, far = 2 * len(score) - 1 - step, backward, onward, end, start
        new, old = totals[near[arc]] + score[arc], totals[far[arc]]
        if new > old:
            totals[far[arc]], best[far[arc]] = new, arc
        if summed and old > -np.inf:
            totals[far[arc]] += np.log1p(np.exp(-abs(new - old)))
    return forward, backward, into, onward


@kernel
def _follow(start: I64, end: I64, into: I64, onward: I64, arc: int) -> I64:
    path = np.full(len(into), NONE)  # by the node that each arc leaves
    first = last = arc
    while arc != NONE:
        path[start[arc]], first, arc = arc, arc, into[start[arc]]
    while last != NONE:
        path[start[last]], last = last, onward[end[last]]
    count = 0
    while first != NONE:
        path[count], count, first = first, count + 1, path[end[first]]
    return path[:count]


@kernel
def _closure(start: I64, end: I64, score: F64, nodes: int) -> F64:
    """The best score from each node to each other."""
    across = np.full((nodes, nodes), -np.inf)
    for node in range(nodes):
        across[node, node] = 0
        for arc in range(len(score)):
            across[node, end[arc]] = max(across[node, end[arc]], across[node, start[arc]] + score[arc])
    return across


@kernel
def _open_nodes(start: I64, end: I64, opens: Bools, closes: Bools, nodes: int) -> Bools:
    is_open = np.zeros(nodes, np.bool_)
    is_open[0] = True
    for arc in range(len(start)):
        is_open[end[arc]] |= opens[arc] or (is_open[start[arc]] and not closes[arc])
    return is_open
