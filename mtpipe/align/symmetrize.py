"""Choosing links from the two directions' posteriors (Koehn, Och and Marcu 2003).

A direction proposes every link whose posterior reaches the threshold. A method starts from the links that both
propose, and may add others that one proposes. Links are always tried in order of source and then target position.
"""

import numpy as np

from mtpipe.core.arrays import F32, I32, I64, U8, Bools, offsets_of, rows_of
from mtpipe.core.jit import bare_helper, bare_inline, kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.align import Symmetrization
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT

_FORWARD, _BACKWARD, _CHOSEN = 1, 2, 4  # the marks on a possible link
_SOURCE, _TARGET = range(2)  # the rows of `linked`
_NEVER = 3
_FINAL_NEEDS = {"grow-diag": _NEVER, "grow-diag-final": 1, "grow-diag-final-and": 2}  # how many words with no link


def symmetrize(
    posteriors: F32, source_lengths: I64, target_lengths: I64, method: Symmetrization, threshold: float
) -> Ragged:
    """`posteriors` has a row for each direction, with each pair's links in source-major order."""
    forward, backward = posteriors >= threshold
    if method == "posterior":
        chosen = posteriors.mean(axis=0) >= threshold
    elif method == "union":
        chosen = forward | backward
    else:
        chosen = {"source-to-target": forward, "target-to-source": backward}.get(method, forward & backward)
    marks = chosen * np.uint8(_CHOSEN)
    if method in _FINAL_NEEDS:
        marks |= forward * np.uint8(_FORWARD) | backward * np.uint8(_BACKWARD)
    linked = np.zeros((2, np.max([source_lengths, target_lengths], initial=0)), np.bool_)
    return Ragged(*_choose(marks, source_lengths, target_lengths, _FINAL_NEEDS.get(method, _NEVER), linked))


def as_posteriors(forward: Ragged, backward: Ragged, source_lengths: I64, target_lengths: I64) -> F32:
    """One for each link that a direction has, and zero for all others."""
    starts = offsets_of(source_lengths * target_lengths)
    posteriors = np.zeros((2, starts[-1]), np.float32)
    for grid, (offsets, links) in zip(posteriors, (forward, backward), strict=True):
        pair = rows_of(offsets)
        grid[starts[pair] + (links >> LINK_SHIFT) * target_lengths[pair] + (links & LINK_MASK)] = 1
    return posteriors


@kernel
def _choose(marks: U8, source_lengths: I64, target_lengths: I64, final_needs: int, linked: Bools) -> tuple[I64, I32]:
    offsets, links = np.zeros(len(source_lengths) + 1, np.int64), np.empty(len(marks), np.int32)
    start, count = 0, 0
    for pair in range(len(source_lengths)):
        rows, columns = source_lengths[pair], target_lengths[pair]
        grid = marks[start : start + rows * columns]
        start += len(grid)
        _grow(grid, rows, columns, final_needs, linked)
        for i in range(rows):
            for j in range(columns):
                if grid[i * columns + j] & _CHOSEN:
                    links[count] = i << LINK_SHIFT | j
                    count += 1
        offsets[pair + 1] = count
    return offsets, links[:count]


@bare_helper
def _grow(grid: U8, rows: int, columns: int, final_needs: int, linked: Bools) -> None:
    """`linked` is room for whether each word has a link."""
    for place in range(max(rows, columns)):
        linked[_SOURCE, place] = linked[_TARGET, place] = False
    for i in range(rows):
        for j in range(columns):
            if grid[i * columns + j] & _CHOSEN:
                linked[_SOURCE, i] = linked[_TARGET, j] = True
    while _add(grid, rows, columns, _FORWARD | _BACKWARD, 1, True, linked):
        pass
    for direction in (_FORWARD, _BACKWARD):
        _add(grid, rows, columns, direction, final_needs, False, linked)


@bare_inline
def _add(grid: U8, rows: int, columns: int, proposers: int, needs: int, adjacent: bool, linked: Bools) -> bool:
    """Chooses each proposed link of which `needs` words have no link yet. Returns whether there was any."""
    added = False
    for i in range(rows):
        for j in range(columns):
            proposed = grid[i * columns + j] & proposers
            wanted = proposed and 2 - int(linked[_SOURCE, i]) - int(linked[_TARGET, j]) >= needs
            if wanted and (not adjacent or _touches_chosen(grid, rows, columns, i, j)):
                grid[i * columns + j] |= _CHOSEN
                linked[_SOURCE, i] = linked[_TARGET, j] = added = True
    return added


@bare_inline
def _touches_chosen(grid: U8, rows: int, columns: int, i: int, j: int) -> bool:
    for row in range(max(0, i - 1), min(rows, i + 2)):
        for column in range(max(0, j - 1), min(columns, j + 2)):
            if grid[row * columns + column] & _CHOSEN:
                return True
    return False
