"""The search with the language model, over the rules that parsing has matched.

- Labels are matched against a gap's items when cubes are made.
- Rules whose source side is a lone gap apply in layers, each to the items of the one before, at most `max_chain` times.
- Glue runs from the left, so it always has the start of the sentence as context, and any input has a translation.
- In a multi-pass search, a span's beam and pop limit shrink with its slack in the first pass, and a rule whose slack is
  beyond the beam is not tried. With `every_word`, single words always are, so there is still a translation.
"""

import numpy as np

from mtpipe.core.arrays import Record, as_int
from mtpipe.core.jit import bare_helper, bare_inline, search_kernel
from mtpipe.decode import ranking
from mtpipe.decode.chart import MEMO_SIZE, Chart, cell_at
from mtpipe.decode.cubes import Effort, add_cube, fill, rank_items
from mtpipe.decode.labellings import Labellings, labellings_of, options_with
from mtpipe.decode.loading import options_of
from mtpipe.decode.opening import ANYWHERE, FIRST_SPAN, NEVER, WHOLE_INPUT
from mtpipe.decode.options import BEGIN, END, FIRST_GLUE, GLUE, TOP, Model, Options, Source, Translations, reset
from mtpipe.decode.parse import best_through, find_slack, parse
from mtpipe.decode.ranking import NONE, Rankings
from mtpipe.grammar.packed import Packed
from mtpipe.lm.state import Scorer

_WIDER = 3  # the pop limit's factor for glued prefixes and the whole input, which are few and matter most
_THRIFT = 4  # a slack of one beam divides the pop limit by e to this power
_STRICT_THRIFT = 2  # the first pass is blind to labels, so it is trusted less where they must match
_FEWEST = 3  # pops that even a hopeless span may have
_HOPELESS = 2  # a slack of so many beams leaves no beam


@bare_inline
def _any_list(ranked: Rankings, directory: int) -> int:
    return as_int(ranked.directories[directory].first_list) if directory != NONE else NONE


@bare_helper
def _add_cubes(known: Translations, table: Labellings, chart: Chart, ranked: Rankings, index: int) -> None:
    """Queues a dotted rule's cube or, if matching is strict, one for each labelling whose gaps can all be filled."""
    dotted = holder = chart.dotted[index]
    match, gaps = as_int(dotted.match), as_int(dotted.gaps)
    fillers = chart.sides.new(gaps)  # each gap's directory
    for k in range(gaps - 1, -1, -1):
        chart.sides[fillers + k], holder = chart.cells[holder.filler].items, chart.dotted[max(holder.previous, 0)]
        if chart.sides[fillers + k] == NONE:
            return
    if not (gaps and known.model.search[0].strict):
        for at in range(fillers, fillers + gaps):
            chart.sides[at] = _any_list(ranked, as_int(chart.sides[at]))
        add_cube(known, chart, ranked, _any_list(known.rankings, options_of(known, match)), index, gaps)
        return
    found = labellings_of(known, table, match)
    for group in range(found.first, found.end):
        first_label, possible = found.first_label + (group - found.first) * gaps, True
        for k in range(gaps):
            possible &= ranking.may_have(ranked, chart.sides[fillers + k], table.labels[first_label + k])
        for k in range(gaps if possible else 0):
            side = ranking.find(ranked, chart.sides[fillers + k], table.labels[first_label + k])
            chart.sides.append(side)
            possible &= side != NONE
        if possible:
            add_cube(known, chart, ranked, options_with(known, table, match, table.groups[group]), index, gaps)


@bare_inline
def _effort(search: Record, start: int, end: int, slack: np.float32, pops: int, opening: np.float32) -> Effort:
    share, thrift = slack / search.beam, _STRICT_THRIFT if search.strict else _THRIFT
    beam = np.float32(search.beam * max(0, 1 - share / _HOPELESS))
    return Effort(start, end, min(pops, _FEWEST + round(pops * np.exp(-thrift * share))), beam, opening, False)


@bare_helper
def _pop_items(known: Translations, chart: Chart, ranked: Rankings, effort: Effort) -> int:
    first_item = len(chart.items)
    fill(known, chart, ranked, effort)
    return rank_items(known, chart, ranked, first_item, effort.beam)


@bare_helper
def _fill_cell(known: Translations, table: Labellings, chart: Chart, ranked: Rankings, start: int, end: int) -> None:
    search, first_item = known.model.search[0], len(chart.items)
    cell = chart.cells[cell_at(search, start, end)]
    if end - start == len(chart.prefixes) - 1:
        effort = _effort(search, start, end, cell.slack, _WIDER * search.pop_limit, WHOLE_INPUT)
    else:
        effort = _effort(search, start, end, cell.slack, search.pop_limit, ANYWHERE if start else FIRST_SPAN)
    for index in range(cell.first_dotted, cell.end_matches):
        dotted = chart.dotted[index]
        if dotted.match != NONE:
            slack = cell.slack + (cell.inside - best_through(known, dotted))
            if not search.multi_pass or slack <= search.beam or (cell.words == 1 and search.every_word != 0):
                _add_cubes(known, table, chart, ranked, as_int(index))
    cell.items = _pop_items(known, chart, ranked, effort)
    if cell.end_dotted > cell.end_matches and chart.dotted[cell.end_matches].match != NONE:
        for _ in range(search.max_chain):
            _add_cubes(known, table, chart, ranked, as_int(cell.end_matches))
            cell.items = _pop_items(known, chart, ranked, effort)
        cell.items = rank_items(known, chart, ranked, first_item, effort.beam)


@bare_helper
def _add_own_cube(known: Translations, chart: Chart, ranked: Rankings, rule: int, left: int, right: int) -> None:
    first_side = len(chart.sides)
    for side in (left, right):
        if side != NONE:
            chart.sides.append(side)
    options = known.rankings.directories[known.loaded.own[rule - BEGIN]].first_list
    add_cube(known, chart, ranked, as_int(options), as_int(NONE), len(chart.sides) - first_side)


@search_kernel
def search_chart(
    grammar: Packed,
    lm: Scorer,
    model: Model,
    loaded: Options,
    rankings: Rankings,
    table: Labellings,
    chart: Chart,
    ranked: Rankings,
    source: Source,
) -> None:
    """Fills an empty chart, whose last item is then the goal."""
    known, search, none = Translations(grammar, lm, model, loaded, rankings), model.search[0], as_int(NONE)
    if not len(loaded.own):
        reset(known)
    parse(known, chart, source)
    if search.multi_pass:
        find_slack(known, chart)
    slots, last = 16, len(chart.prefixes) - 1
    while slots < 2 * _WIDER * search.pop_limit:
        slots *= 2
    chart.slots.fill(slots, NONE)
    for _ in range(MEMO_SIZE):
        chart.found[chart.found.new(1)].first = NONE
    _add_own_cube(known, chart, ranked, as_int(BEGIN), none, none)
    for end in range(last + 1):
        earliest = max(0, end - search.reach)
        for start in range(end - 1, earliest - 1, -1):
            if chart.cells[cell_at(search, start, end)].words <= search.max_span:
                _fill_cell(known, table, chart, ranked, start, end)
        for start in range(earliest, end):
            prefix = as_int(chart.prefixes[start].items)
            piece = _any_list(ranked, chart.cells[cell_at(search, start, end)].items)
            if prefix != NONE and piece != NONE:
                glue = GLUE if start else TOP if end == last else FIRST_GLUE
                _add_own_cube(known, chart, ranked, glue, prefix, piece)
        effort = _effort(search, 0, end, chart.prefixes[end].slack, _WIDER * search.pop_limit, NEVER)
        chart.prefixes[end].items = _any_list(ranked, _pop_items(known, chart, ranked, effort))
    _add_own_cube(known, chart, ranked, as_int(END), as_int(chart.prefixes[last].items), none)
    fill(known, chart, ranked, Effort(0, last, _WIDER * search.pop_limit, search.beam, NEVER, True))
