"""Bottom-up parsing over the grammar's trie, with no binarisation (CYK+; Chappelier and Rajman 1998).

- The input is a lattice, and a sentence is a straight one. Spans are visited by end, then by growing length.
- A dotted rule is a trie node that matches a span. It grows by a word of the lattice, or by a gap over a filled cell.
  Gaps in the trie have no labels; labels are matched against the cell when cubes are made.
- Rules whose source side is a lone gap apply in layers, each to the items of the one before, at most `max_chain` times.
- Glue runs from the left, so it always has the start of the sentence as context, and any input has a translation.
"""

import numpy as np

from mtpipe.core.arrays import I64, Record, Records
from mtpipe.core.jit import bare_helper, bare_inline, bare_kernel
from mtpipe.decode import ranking
from mtpipe.decode.chart import Chart
from mtpipe.decode.cubes import add_cube, fill, rank_items
from mtpipe.decode.options import (
    ANY,
    BEGIN,
    END,
    FIRST_GLUE,
    GLUE,
    Model,
    Options,
    Translations,
    copy_option,
    options_at,
    reset,
)
from mtpipe.decode.ranking import NONE, Rankings
from mtpipe.grammar.packed import NO_NODE, ROOT, Packed, gap_child, word_child
from mtpipe.lm.state import Scorer

WORD = np.dtype(
    [
        ("start", np.int32),  # the position that it leaves
        ("source", np.int32),  # its id in the source vocabulary, or negative
        ("target", np.int32),  # the id that it has in the output, if it is copied there
        ("lm_index", np.int32),
    ]
)


@bare_inline
def _cell(chart: Chart, search: Record, start: int, end: int) -> Record:
    return chart.cells[end * search.max_span + end - start - 1]


@bare_inline
def _any_list(ranked: Rankings, directory: int) -> int:
    return np.int64(ranked.directories[directory].first_list) if directory != NONE else NONE  # type: ignore[return-value]


@bare_helper
def _add_cubes(known: Translations, chart: Chart, ranked: Rankings, dotted: Record) -> None:
    """Queues a cube for each list of the dotted rule's options whose gaps can all be filled."""
    loaded, gaps = known.loaded, np.int64(known.grammar.nodes[dotted.node].gaps)
    directory, strict = known.rankings.directories[options_at(known, dotted.node)], known.model.search[0].strict
    for options in range(directory.first_list, directory.end_list):
        first_side, holder, k = chart.sides.new(gaps), dotted, gaps - 1
        while k >= 0:
            label = ANY
            if strict:
                option = loaded.options[known.rankings.ranked[known.rankings.lists[options].first].payload]
                label = loaded.labels[loaded.rules[option.first_rule].first_label + 1 + k]
            side = chart.sides[first_side + k] = ranking.find(ranked, holder.filler, label)
            if side == NONE:
                break
            holder, k = chart.dotted[max(holder.previous, 0)], k - 1
        if k < 0:
            add_cube(known, chart, ranked, options, gaps)
        else:
            chart.sides.truncate(first_side)


@bare_helper
def _advance(
    known: Translations, chart: Chart, ranked: Rankings, node: int, filler: int, previous: int, apply: bool
) -> None:
    """Adds a dotted rule and, if told to, the cubes of its rules."""
    dotted = chart.dotted[chart.dotted.new(1)]
    dotted.node, dotted.after_gap, dotted.filler, dotted.previous = (
        node,
        gap_child(known.grammar, node),
        filler,
        previous,
    )
    if apply and known.grammar.nodes[node].rules:
        _add_cubes(known, chart, ranked, dotted)


@bare_inline
def _advance_by_word(known: Translations, chart: Chart, ranked: Rankings, start: int, word: Record) -> None:
    grammar, none = known.grammar, np.int64(NONE)
    if word.start == start:
        node = word_child(grammar, ROOT, word.source)
        if node != NO_NODE:
            _advance(known, chart, ranked, node, none, none, np.bool_(True))
        if node == NO_NODE or not grammar.nodes[node].rules or known.model.search[0].copy_all:
            options = copy_option(known, np.int64(word.target), np.int64(word.lm_index))
            add_cube(known, chart, ranked, options, np.int64(0))
    elif word.start > start:
        before = _cell(chart, known.model.search[0], start, word.start)
        for index in range(before.first_dotted, before.end_dotted):
            dotted = chart.dotted[index]
            node = word_child(grammar, dotted.node, word.source)
            if node != NO_NODE:
                _advance(known, chart, ranked, node, np.int64(dotted.filler), np.int64(dotted.previous), np.bool_(True))


@bare_inline
def _advance_by_gaps(known: Translations, chart: Chart, ranked: Rankings, start: int, end: int) -> None:
    search = known.model.search[0]
    for middle in range(start + 1, end):
        before, filler = _cell(chart, search, start, middle), np.int64(_cell(chart, search, middle, end).items)
        for index in range(before.first_dotted, before.end_dotted if filler != NONE else 0):
            if chart.dotted[index].after_gap != NO_NODE:
                _advance(known, chart, ranked, chart.dotted[index].after_gap, filler, index, np.bool_(True))


@bare_helper
def _pop_items(known: Translations, chart: Chart, ranked: Rankings) -> int:
    first_item = len(chart.items)
    fill(known, chart, ranked, np.bool_(False))
    return rank_items(known, chart, ranked, first_item)


@bare_inline
def _fill_cell(known: Translations, chart: Chart, ranked: Rankings, cell: Record) -> None:
    """Pops the queued cubes, applies chains of unary rules, and starts the rules that open with a gap."""
    first_item, unary = len(chart.items), gap_child(known.grammar, ROOT)
    layer = cell.items = _pop_items(known, chart, ranked)
    if layer != NONE and unary != NO_NODE:
        if known.grammar.nodes[unary].rules:
            for _ in range(known.model.search[0].max_chain):
                if layer != NONE:
                    _advance(known, chart, ranked, unary, layer, np.int64(NONE), np.bool_(True))
                    chart.dotted.truncate(len(chart.dotted) - 1)
                    layer = _pop_items(known, chart, ranked)
            cell.items = rank_items(known, chart, ranked, first_item)
        _advance(known, chart, ranked, unary, np.int64(cell.items), np.int64(NONE), np.bool_(False))


@bare_helper
def _add_own_cube(known: Translations, chart: Chart, ranked: Rankings, rule: int, left: int, right: int) -> None:
    first_side = len(chart.sides)
    for side in (left, right):
        if side != NONE:
            chart.sides.append(side)
    add_cube(known, chart, ranked, np.int64(known.loaded.own[rule - BEGIN]), len(chart.sides) - first_side)


@bare_kernel
def search_chart(
    grammar: Packed,
    lm: Scorer,
    model: Model,
    loaded: Options,
    rankings: Rankings,
    chart: Chart,
    ranked: Rankings,
    first_word: I64,
    words: Records,
) -> None:
    """Fills an empty chart, whose last item is then the goal. Words first_word[n] to first_word[n + 1] end at n + 1."""
    known, search, none = Translations(grammar, lm, model, loaded, rankings), model.search[0], np.int64(NONE)
    if not len(loaded.own):
        reset(known)
    slots = 16
    while slots < 2 * search.pop_limit:
        slots *= 2
    chart.slots.fill(slots, NONE)
    chart.cells.new(len(first_word) * search.max_span)
    _add_own_cube(known, chart, ranked, np.int64(BEGIN), none, none)
    chart.prefixes.append(_any_list(ranked, _pop_items(known, chart, ranked)))
    for end in range(1, len(first_word)):
        earliest = max(0, end - search.max_span)
        for start in range(end - 1, earliest - 1, -1):
            cell = _cell(chart, search, start, end)
            cell.first_dotted = len(chart.dotted)
            for at in range(first_word[end - 1], first_word[end]):
                _advance_by_word(known, chart, ranked, start, words[at])
            _advance_by_gaps(known, chart, ranked, start, end)
            _fill_cell(known, chart, ranked, cell)
            cell.end_dotted = len(chart.dotted)
        for start in range(earliest, end):
            prefix, piece = np.int64(chart.prefixes[start]), _any_list(ranked, _cell(chart, search, start, end).items)
            if prefix != NONE and piece != NONE:
                _add_own_cube(known, chart, ranked, GLUE if start else FIRST_GLUE, prefix, piece)
        chart.prefixes.append(_any_list(ranked, _pop_items(known, chart, ranked)))
    _add_own_cube(known, chart, ranked, np.int64(END), np.int64(chart.prefixes[len(first_word) - 1]), none)
    fill(known, chart, ranked, np.bool_(True))
