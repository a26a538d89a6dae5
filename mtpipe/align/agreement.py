"""One pass of EM over a batch, with the two directions trained to agree (Liang, Taskar and Klein 2006).

Both directions count a link by the geometric mean of their two posteriors, so they share one table of counts and
differ only in what they divide by. The paper's plain product gives more precise links, but too few on little data.
The model is nothing but the counts of the pass before, smoothed; with all counts zero it is uniform.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.align.events import JUMP_EVENTS, JUMP_SHAPE, MARGIN, Batch
from mtpipe.align.hmm import START_CLASS, Jumps, Trellis, hmm_posteriors, model1_posteriors
from mtpipe.core.arrays import F32, F64, I32
from mtpipe.core.jit import bare_helper, bare_kernel

NULL_WEIGHT = np.float32(0.2)  # of no link, against 1 for a link
LEXICAL_PRIOR = np.float32(3)  # counts added to each stem's, spread evenly over the other language
IDENTICAL_PRIOR = 2  # counts added to a stem's link with the same stem: names, numbers, punctuation
JUMP_PRIOR = 50  # jumps added to each class's, spread as those of all classes are


class Direction(NamedTuple):
    grid: F32  # as in hmm.py
    jumps: Jumps
    added: np.float32  # each emitted stem's share of LEXICAL_PRIOR


class Cells(NamedTuple):
    """A pair's cells as one direction sees them: given word i and emitted word j are at i * down + j * across."""

    events: I32
    given: int
    emitted: int
    down: int
    across: int


class Expectation(NamedTuple):
    counts: F32  # of each of the batch's events
    posteriors: F32  # of each pair's links, source-major: a row for source-to-target, and one for target-to-source


def expect(batch: Batch, totals: F32, stem_counts: tuple[int, int], hmm: bool, posteriors: bool = False) -> Expectation:
    """`totals` has the whole corpus' count of each of the batch's events, and `stem_counts` each side's stems."""
    lengths = np.diff(batch.source_offsets), np.diff(batch.target_offsets)
    trellis = Trellis.for_length(int(np.max(lengths, initial=0)))
    earlier, jumps = totals[:JUMP_EVENTS].reshape(JUMP_SHAPE).astype(np.float64), np.zeros(JUMP_SHAPE)
    forward, backward = (
        Direction(np.zeros_like(trellis.jump), Jumps(jump_weights(*old), *new), np.float32(LEXICAL_PRIOR / stems))
        for old, new, stems in zip(earlier, jumps, stem_counts[::-1], strict=True)
    )
    totals = totals.copy()
    totals[batch.identical] += IDENTICAL_PRIOR
    result = Expectation(np.zeros_like(totals), np.empty((2, np.dot(*lengths) if posteriors else 0), np.float32))
    _expect(batch, totals, forward, backward, trellis, hmm, result)
    result.counts[:JUMP_EVENTS] = jumps.ravel()
    return result


def jump_weights(taken: F64, offered: F64) -> F32:
    """Jumps taken over jumps offered. Plain counts would favour the short ones, which fit into more sentences."""
    if not taken.any():
        return np.ones(taken.shape, np.float32)
    words = slice(START_CLASS + 1, None)
    overall = (taken[words].sum(axis=0) + 1) / (offered[words].sum(axis=0) + offered.sum() / taken.sum())
    weights = (taken + JUMP_PRIOR * overall / overall.sum()) / (offered + JUMP_PRIOR / overall.sum())
    return np.array(weights / weights.mean(), np.float32)


@bare_kernel
def _expect(
    batch: Batch, totals: F32, forward: Direction, backward: Direction, trellis: Trellis, hmm: bool, result: Expectation
) -> None:
    first_cell, link = 0, 0
    for pair in range(len(batch.source_offsets) - 1):
        source = batch.source_classes[batch.source_offsets[pair] : batch.source_offsets[pair + 1]]
        target = batch.target_classes[batch.target_offsets[pair] : batch.target_offsets[pair + 1]]
        events, width = batch.cells[first_cell:], len(target) + MARGIN
        first_cell += (len(source) + MARGIN) * width
        by_source = Cells(events, len(source), len(target), width, 1)
        by_target = Cells(events, len(target), len(source), 1, width)
        _find_posteriors(by_source, source, totals, forward, trellis, hmm)
        _find_posteriors(by_target, target, totals, backward, trellis, hmm)
        if result.posteriors.size:
            for i in range(len(source)):
                for j in range(len(target)):
                    result.posteriors[0, link], result.posteriors[1, link] = forward.grid[j, i], backward.grid[i, j]
                    link += 1
        for i in range(len(source)):
            for j in range(len(target)):
                agreed = np.sqrt(forward.grid[j, i] * backward.grid[i, j])
                forward.grid[j, i] = backward.grid[i, j] = agreed
                result.counts[np.uint32(events[i * width + j])] += agreed
        _count_margins(by_source, forward.grid, result.counts)
        _count_margins(by_target, backward.grid, result.counts)


@bare_helper
def _find_posteriors(
    cells: Cells, classes: I32, totals: F32, direction: Direction, trellis: Trellis, hmm: bool
) -> None:
    for i in range(cells.given + 1):
        row = i * cells.down
        scale = np.float32(1) if i < cells.given else NULL_WEIGHT
        scale /= totals[cells.events[row + (cells.emitted + 1) * cells.across]] + LEXICAL_PRIOR
        for j in range(cells.emitted):
            event = np.uint32(cells.events[np.uint64(row + j * cells.across)])  # unsigned: no check for wrapping round
            direction.grid[j, i] = (totals[event] + direction.added) * scale
    if hmm:
        hmm_posteriors(direction.grid, classes, cells.emitted, direction.jumps, trellis)
    else:
        model1_posteriors(direction.grid, cells.given, cells.emitted)


@bare_helper
def _count_margins(cells: Cells, grid: F32, counts: F32) -> None:
    """Counts the words that NULL emits, and all that each given word and NULL emit."""
    for j in range(cells.emitted):
        counts[cells.events[cells.given * cells.down + j * cells.across]] += grid[j, cells.given]
    for i in range(cells.given + 1):
        total = np.float32(0)
        for j in range(cells.emitted):
            total += grid[j, i]
        counts[cells.events[i * cells.down + (cells.emitted + 1) * cells.across]] += total
