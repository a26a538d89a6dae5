"""Posteriors of one sentence pair in one direction, under IBM Model 1 or an HMM (Vogel, Ney and Tillmann 1996).

Each of the J emitted words links to one of the I given words, or to none. A grid has a row for each emitted word, with
a column for each given word and column I for no link. Emission weights go in, and posteriors come out in their place.

The HMM's state is the place of the last link; a word with no link leaves it as it is (Och and Ney 2003). In the jump
matrix, row I stands for the place before the first word, and column I for the place after the last, where every path
ends. A jump's weight depends on its distance and on the class of the word that it leaves (He 2007).
Forward rows are scaled to sum to one, so float32 is enough for any length.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.align.lanes import LANES, multiply
from mtpipe.core.arrays import F32, F64, I32
from mtpipe.core.jit import bare_helper, bare_inline

REACH = 15  # longer jumps weigh the same as these
DISTANCES = 2 * REACH + 1
START_CLASS = 0
_ZERO, _ONE = np.float32(0), np.float32(1)


class Jumps(NamedTuple):
    """Each has a row for each class, and a column for each distance from -REACH."""

    weights: F32
    taken: F64  # expected jumps
    offered: F64  # the jumps expected per unit of weight, had the words played no part


class Trellis(NamedTuple):
    """Room to work in. Row j is about the moment before emitted word j."""

    jump: F32  # from place to place
    jump_back: F32  # its transpose
    jump_totals: F32  # each row's weight before it was made to sum to one
    forward: F32  # the chance of each place, given the words so far
    linked: F32  # the forward weight of each link of the word
    arriving: F32  # the backward weight of jumping to each place
    scales: F32  # what each forward row was multiplied by
    backward: F32  # the weight of each place, given the words to come; only the present row
    product: F32  # of the latest `multiply`

    @staticmethod
    def for_length(longest: int) -> Trellis:
        size, vectors = longest + LANES, ("jump_totals", "scales", "backward", "product")
        return Trellis(*(np.zeros(size if name in vectors else (size, size), np.float32) for name in Trellis._fields))


@bare_helper
def model1_posteriors(grid: F32, given: int, emitted: int) -> None:
    for j in range(emitted):
        grid[j, given] *= np.float32(max(given, 1))  # the chance of a link is shared among the given words
        total = _ZERO
        for i in range(given + 1):
            total += grid[j, i]
        scale = _ONE / total
        for i in range(given + 1):
            grid[j, i] *= scale


@bare_helper
def hmm_posteriors(grid: F32, classes: I32, emitted: int, jumps: Jumps, trellis: Trellis) -> None:
    """`classes` has the class of each given word. Adds the pair's jumps to `taken` and `offered`."""
    _lay_out_jumps(classes, jumps, trellis)
    _forward(grid, len(classes), emitted, trellis)
    _backward(grid, len(classes), emitted, trellis)
    _count_jumps(classes, emitted, jumps, trellis)


@bare_inline
def _leaving(classes: I32, row: int) -> tuple[int, int]:
    """The class and the place that a row of the jump matrix stands for."""
    return (START_CLASS, -1) if row == len(classes) else (int(np.int64(classes[row])), row)


@bare_inline
def _distance(start: int, end: int) -> np.uint64:
    return np.uint64(min(max(end - start, -REACH), REACH) + REACH)


@bare_inline
def _lay_out_jumps(classes: I32, jumps: Jumps, trellis: Trellis) -> None:
    places = len(classes) + 1
    for row in range(places):
        kind, start = _leaving(classes, row)
        weights, total = jumps.weights[kind], _ZERO
        for end in range(places):
            total += weights[_distance(start, end)]
        trellis.jump_totals[row], scale = total, _ONE / total
        for end in range(places):
            trellis.jump[row, end] = trellis.jump_back[end, row] = weights[_distance(start, end)] * scale


@bare_inline
def _forward(grid: F32, given: int, emitted: int, trellis: Trellis) -> None:
    forward, linked = trellis.forward, trellis.linked
    for i in range(given + 1):
        forward[0, i] = i == given
    for j in range(emitted):
        multiply(forward[j, : given + 1], trellis.jump, given, linked[j])
        linked[j, given] = 0
        total = unlinked = grid[j, given]
        for i in range(given):
            linked[j, i] *= grid[j, i]
            total += linked[j, i]
        trellis.scales[j] = scale = _ONE / total
        for i in range(given + 1):
            forward[j + 1, i] = (linked[j, i] + forward[j, i] * unlinked) * scale


@bare_inline
def _backward(grid: F32, given: int, emitted: int, trellis: Trellis) -> None:
    backward, arriving = trellis.backward, trellis.arriving
    ending = _ZERO
    for i in range(given + 1):
        ending += trellis.forward[emitted, i] * trellis.jump_back[given, i]
    for i in range(given + 1):
        backward[i] = trellis.jump_back[given, i] / ending
        arriving[emitted, i] = (i == given) / ending
    for done in range(emitted):
        j = emitted - 1 - done
        scale, unlinked = trellis.scales[j], _ZERO
        staying = grid[j, given] * scale
        for i in range(given):
            arriving[j, i] = grid[j, i] * backward[i] * scale
            grid[j, i] = trellis.linked[j, i] * backward[i] * scale
        arriving[j, given] = 0
        multiply(arriving[j, :given], trellis.jump_back, given + 1, trellis.product)
        for i in range(given + 1):
            unlinked += trellis.forward[j, i] * backward[i]
            backward[i] = trellis.product[i] + backward[i] * staying
        grid[j, given] = unlinked * staying


@bare_inline
def _count_jumps(classes: I32, emitted: int, jumps: Jumps, trellis: Trellis) -> None:
    places, product = len(classes) + 1, trellis.product
    for row in range(places):
        kind, start = _leaving(classes, row)
        taken, offered, leaving = jumps.taken[kind], jumps.offered[kind], _ZERO
        multiply(trellis.forward[: emitted + 1, row], trellis.arriving, places, product)
        for end in range(places):
            product[end] *= trellis.jump[row, end]
            leaving += product[end]
        leaving /= trellis.jump_totals[row]
        for end in range(places):
            taken[_distance(start, end)] += product[end]
            offered[_distance(start, end)] += leaving
