"""Cube pruning (Chiang 2007), which fills one cell.

- A cube is a list of options and a list of items for each gap, all sorted. A corner takes one from each list.
- A corner's successors move along its last moved side or a later one, so each is made once and none is remembered.
- The language model scores a corner only when it is popped, and every popped corner is kept. Until then a corner is
  ranked by its parts' scores plus a share of what joining them gave its predecessor, with which it shares all but one.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.core import heap
from mtpipe.core.arrays import Record, as_int
from mtpipe.core.jit import bare_helper, bare_inline
from mtpipe.decode import ranking
from mtpipe.decode.chart import IMPOSSIBLE, Chart, entry_of, inside
from mtpipe.decode.options import ANY, Translations, promise
from mtpipe.decode.ranking import NONE, Rankings
from mtpipe.lm.state import copy_state, join, new_state, signature

_CUBE, _MOVED, _OPTION, _FIRST_GAP = range(4)  # the layout of a corner
_INHERITED = np.float32(0.5)


class Effort(NamedTuple):
    """How one cell is searched."""

    start: int
    end: int
    pops: int
    beam: np.float32
    opening: np.float32  # the chance that its items open the translation
    merge_all: bool  # make one item, whatever the states


@bare_helper
def add_cube(known: Translations, chart: Chart, ranked: Rankings, options: int, dotted: int, gaps: int) -> None:
    """Queues the best corner of a list of options and the last `gaps` lists in `chart.sides`."""
    index, corner = chart.cubes.new(1), chart.corners.new(_FIRST_GAP + gaps)
    cube = chart.cubes[index]
    cube.options, cube.first_side, cube.gaps = options, len(chart.sides) - gaps, gaps
    cube.dotted, cube.path = dotted, 0 if dotted == NONE else chart.dotted[dotted].path
    place = known.rankings.lists[options].first
    chart.corners[corner + _CUBE], chart.corners[corner + _MOVED], chart.corners[corner + _OPTION] = index, 0, place
    score = known.rankings.ranked[place].score + cube.path
    for k in range(gaps):
        place = chart.corners[corner + _FIRST_GAP + k] = ranked.lists[chart.sides[cube.first_side + k]].first
        score += ranked.ranked[place].score
    heap.push(chart.queue, chart.queue.new(1), score, corner)


@bare_inline
def _join_pieces(known: Translations, chart: Chart, arc: Record) -> int:
    """Adds what joining its pieces gains to an arc's score, and returns the state that it gives."""
    loaded, option, index = known.loaded, known.loaded.options[arc.option], new_state(known.lm, chart.states)
    for at in range(option.first_piece, option.end_piece):
        piece = loaded.pieces[at]
        if piece >= 0:
            part = loaded.states[piece]
        else:
            part = chart.states[chart.items[chart.tails[arc.first_tail + ~piece]].state]
        if at == option.first_piece:
            copy_state(known.lm, chart.states, index, part)
        else:
            arc.score += join(known.lm, chart.states[index], part)
    return index


@bare_inline
def _new_entry(chart: Chart, label: int, following: int) -> int:
    index = chart.entries.new(1)
    entry = chart.entries[index]
    entry.label, entry.score, entry.next, entry.slack = label, IMPOSSIBLE, following, np.inf
    return index


@bare_inline
def _item_for(chart: Chart, state: int, key: int, first_item: int) -> Record:
    """The cell's item with the newest state, which is dropped if there is one already."""
    slot = key & (len(chart.slots) - 1)
    while chart.slots[slot] >= first_item:
        if chart.items[chart.slots[slot]].signature == key:
            chart.states.truncate(state)
            return chart.items[chart.slots[slot]]
        slot = (slot + 1) & (len(chart.slots) - 1)
    chart.slots[slot] = chart.items.new(1)
    item = chart.items[chart.slots[slot]]
    item.signature, item.labels, item.arc, item.entry = key, 0, NONE, _new_entry(chart, ANY, NONE)
    item.state = state
    return item


@bare_inline
def _add_arc(known: Translations, chart: Chart, item: Record, arc: Record) -> np.float32:
    """Lets every rule of the arc's option raise the item's entries, and returns the best one's score."""
    loaded, option = known.loaded, known.loaded.options[arc.option]
    arc.next, item.arc = item.arc, len(chart.arcs) - 1
    overall, best = chart.entries[item.entry], IMPOSSIBLE
    for at in range(option.first_rule, option.end_rule):
        score = inside(chart, loaded, loaded.rules[at], arc)
        best, lhs = max(best, score), loaded.labels[loaded.rules[at].first_label]
        if lhs != ANY:
            entry = entry_of(chart, item, lhs)
            if entry == NONE:
                entry = overall.next = _new_entry(chart, lhs, overall.next)
                item.labels |= 1 << (lhs & 63)
            chart.entries[entry].score = max(chart.entries[entry].score, score)
    overall.score = max(overall.score, best)
    return best


@bare_inline
def _add_successors(known: Translations, chart: Chart, ranked: Rankings, corner: int, score: np.float32) -> None:
    cube = chart.cubes[chart.corners[corner + _CUBE]]
    for side in range(chart.corners[corner + _MOVED], 1 + cube.gaps):
        lists = ranked if side else known.rankings
        place = chart.corners[corner + _OPTION + side]
        if place + 1 < lists.lists[chart.sides[cube.first_side + side - 1] if side else cube.options].end:
            successor = chart.corners.new(_FIRST_GAP + cube.gaps)
            for k in range(_FIRST_GAP + cube.gaps):
                chart.corners[successor + k] = chart.corners[corner + k]
            chart.corners[successor + _MOVED], chart.corners[successor + _OPTION + side] = side, place + 1
            step = lists.ranked[place + 1].score - lists.ranked[place].score
            heap.push(chart.queue, chart.queue.new(1), score + step, successor)


@bare_helper
def fill(known: Translations, chart: Chart, ranked: Rankings, effort: Effort) -> None:
    """Pops the queued cubes' corners into new items."""
    first_item, best = len(chart.items), IMPOSSIBLE
    for _ in range(effort.pops):
        if not len(chart.queue) or chart.queue[0].score < best - effort.beam:
            break
        corner = chart.queue[0].payload
        chart.queue.truncate(heap.pop(chart.queue, len(chart.queue)))
        arc, chosen = chart.arcs[chart.arcs.new(1)], known.rankings.ranked[chart.corners[corner + _OPTION]]
        arc.option, arc.first_tail = chosen.payload, len(chart.tails)
        cube = chart.cubes[chart.corners[corner + _CUBE]]
        arc.gaps, arc.dotted, arc.score = cube.gaps, cube.dotted, known.loaded.options[arc.option].score + cube.path
        expected = chosen.score + cube.path
        for k in range(arc.gaps):
            filler = ranked.ranked[chart.corners[corner + _FIRST_GAP + k]]
            chart.tails.append(filler.payload)
            expected += filler.score
        state = _join_pieces(known, chart, arc)
        item = _item_for(chart, state, 0 if effort.merge_all else signature(known.lm, chart.states[state]), first_item)
        if item.arc == NONE:
            item.start, item.end = effort.start, effort.end
            item.promise = promise(known, chart.states[state], effort.opening)
        score = _add_arc(known, chart, item, arc) + item.promise
        best = max(best, score)
        _add_successors(known, chart, ranked, corner, expected + _INHERITED * (score - expected))
    for arena in (chart.sides, chart.corners):
        arena.truncate(0)
    chart.cubes.truncate(0)
    chart.queue.truncate(0)


@bare_helper
def rank_items(known: Translations, chart: Chart, ranked: Rankings, first_item: int, beam: np.float32) -> int:
    """Files the items from `first_item` on in a directory, under ANY and, if matching is strict, under their labels."""
    if first_item == len(chart.items):
        return NONE
    search, best = known.model.search[0], IMPOSSIBLE
    for index in range(first_item, len(chart.items)):
        best = max(best, chart.entries[chart.items[index].entry].score + chart.items[index].promise)
    directory = ranking.begin(ranked, len(chart.entries) - chart.items[first_item].entry if search.strict else 1)
    for index in range(first_item, len(chart.items)):
        at = chart.items[index].entry
        while at != NONE:
            entry = chart.entries[at]
            score = entry.score + chart.items[index].promise
            if score >= best - beam:
                ranking.add(ranked, as_int(entry.label), score, index)
            at = entry.next if search.strict else NONE
    ranking.finish(ranked)
    return directory
