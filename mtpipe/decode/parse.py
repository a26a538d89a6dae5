"""Which rules match which spans: bottom-up over the trie, with no binarisation (CYK+; Chappelier and Rajman 1998).

- The input is a lattice, and a sentence is a straight one. Spans are visited by end, then by growing length.
- A dotted rule is a trie node that matches a span. It grows by a word of the lattice, or by a gap over a span that has
  a rule. Gaps in the trie have no labels; the search matches those.
- Parsing is also a first pass with no language model but for each rule's own words. It leaves each span its best
  `inside` score, and `find_slack` then tells how far the best derivation through the span is from the best of all.
"""

import numpy as np

from mtpipe.core.arrays import I64, Record, Records, as_int
from mtpipe.core.jit import bare_helper, bare_inline
from mtpipe.decode.chart import IMPOSSIBLE, Chart, cell_at
from mtpipe.decode.options import Translations, copy_option, options_at
from mtpipe.decode.ranking import NONE
from mtpipe.grammar.packed import NO_NODE, ROOT, gap_child, word_child

WORD = np.dtype(
    [
        ("start", np.int32),  # the position that it leaves
        ("source", np.int32),  # its id in the source vocabulary, or negative
        ("target", np.int32),  # the id that it has in the output, if it is copied there
        ("lm_index", np.int32),
    ]
)


@bare_inline
def _add_dotted(known: Translations, chart: Chart, node: int, filler: int, previous: int) -> None:
    dotted = chart.dotted[chart.dotted.new(1)]
    dotted.node, dotted.filler, dotted.previous, dotted.options = node, filler, previous, NONE
    dotted.gaps = dotted.inside = 0
    if filler != NONE:
        dotted.gaps, dotted.inside = 1, chart.cells[filler].inside
    if previous != NONE:
        dotted.gaps += chart.dotted[previous].gaps
        dotted.inside += chart.dotted[previous].inside
    before = chart.dotted[max(0, len(chart.dotted) - 2)]
    if len(chart.dotted) > 1 and before.node == node:  # the same side with its gaps elsewhere, as is common
        dotted.after_gap, dotted.options = before.after_gap, before.options
    elif node == NO_NODE:
        dotted.after_gap = NO_NODE
    else:
        dotted.after_gap = gap_child(known.grammar, node)
        dotted.options = options_at(known, node) if known.grammar.nodes[node].rules else NONE


@bare_helper
def _open_with_word(known: Translations, chart: Chart, word: Record) -> None:
    node = word_child(known.grammar, ROOT, word.source)
    if node != NO_NODE:
        _add_dotted(known, chart, node, NONE, NONE)
    if node == NO_NODE or not known.grammar.nodes[node].rules or known.model.search[0].copy_all:
        _add_dotted(known, chart, NO_NODE, NONE, NONE)
        chart.dotted[len(chart.dotted) - 1].options = copy_option(known, as_int(word.target), as_int(word.lm_index))


@bare_helper
def _advance_by_word(known: Translations, chart: Chart, start: int, word: Record) -> None:
    before = chart.cells[cell_at(known.model.search[0], start, word.start)]
    parent = node = NO_NODE
    for index in range(before.first_dotted, before.end_dotted):
        dotted = chart.dotted[index]
        if dotted.node != parent:
            parent = dotted.node
            node = NO_NODE if parent == NO_NODE else word_child(known.grammar, parent, word.source)
        if node != NO_NODE:
            _add_dotted(known, chart, node, as_int(dotted.filler), as_int(dotted.previous))


@bare_inline
def _advance_by_gaps(known: Translations, chart: Chart, start: int, end: int) -> None:
    search = known.model.search[0]
    for middle in range(start + 1, end):
        before, filler = chart.cells[cell_at(search, start, middle)], cell_at(search, middle, end)
        for index in range(before.first_dotted, before.end_dotted if chart.cells[filler].inside > IMPOSSIBLE else 0):
            if chart.dotted[index].after_gap != NO_NODE:
                _add_dotted(known, chart, chart.dotted[index].after_gap, filler, index)


@bare_inline
def best_through(known: Translations, dotted: Record) -> np.float32:
    """The first pass's score of a dotted rule that has options."""
    return np.float32(dotted.inside + known.rankings.directories[dotted.options].best)


@bare_helper
def parse(known: Translations, chart: Chart, first_word: I64, words: Records) -> None:
    search, unary = known.model.search[0], gap_child(known.grammar, ROOT)
    chart.cells.new(len(first_word) * search.max_span)
    for end in range(1, len(first_word)):
        for start in range(end - 1, max(0, end - search.max_span) - 1, -1):
            cell = chart.cells[cell_at(search, start, end)]
            cell.first_dotted, cell.inside, cell.slack, cell.items = len(chart.dotted), IMPOSSIBLE, 0, NONE
            for at in range(first_word[end - 1], first_word[end]):
                if words[at].start == start:
                    _open_with_word(known, chart, words[at])
                elif words[at].start > start:
                    _advance_by_word(known, chart, start, words[at])
            _advance_by_gaps(known, chart, start, end)
            for index in range(cell.first_dotted, len(chart.dotted)):
                if chart.dotted[index].options != NONE:
                    cell.inside = max(cell.inside, best_through(known, chart.dotted[index]))
            cell.end_matches = len(chart.dotted)
            if cell.inside > IMPOSSIBLE and unary != NO_NODE:
                _add_dotted(known, chart, unary, cell_at(search, start, end), NONE)
            cell.end_dotted = len(chart.dotted)
    for _ in range(len(first_word)):
        chart.prefixes[chart.prefixes.new(1)].slack = 0


@bare_helper
def find_slack(known: Translations, chart: Chart) -> None:
    """Glues forwards for the prefixes' inside scores, then passes slack back from the end, longest spans first."""
    search, prefixes = known.model.search[0], chart.prefixes
    for end in range(len(prefixes)):
        prefixes[end].inside, prefixes[end].slack = IMPOSSIBLE if end else 0, np.inf
        for start in range(max(0, end - search.max_span), end):
            glued = prefixes[start].inside + chart.cells[cell_at(search, start, end)].inside + search.glue_score
            prefixes[end].inside = max(prefixes[end].inside, glued)
    prefixes[len(prefixes) - 1].slack = 0
    for index in range(len(chart.cells)):
        chart.cells[index].slack = np.inf
    for end in range(len(prefixes) - 1, 0, -1):
        for start in range(max(0, end - search.max_span), end):
            cell = chart.cells[cell_at(search, start, end)]
            glued = prefixes[start].inside + cell.inside + search.glue_score
            slack = prefixes[end].slack + (prefixes[end].inside - glued)
            prefixes[start].slack, cell.slack = min(prefixes[start].slack, slack), min(cell.slack, slack)
            for index in range(cell.first_dotted, cell.end_matches):
                if chart.dotted[index].options != NONE:
                    slack, holder = cell.slack + (cell.inside - best_through(known, chart.dotted[index])), index
                    for _ in range(chart.dotted[index].gaps):
                        filler, holder = chart.cells[chart.dotted[holder].filler], chart.dotted[holder].previous
                        filler.slack = min(filler.slack, slack)
