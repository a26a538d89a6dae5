"""Which rules match which spans: bottom-up over the trie, with no binarisation (CYK+; Chappelier and Rajman 1998).

- The input is a lattice, and a sentence is a straight one. Spans are visited by end, then by growing length.
  As in cdec, a span's length in words is that of its shortest path.
- A dotted rule is a trie node that matches a span. It grows by a word of the lattice, or by a gap over a span that has
  a rule. Gaps in the trie have no labels; the search matches those.
- Parsing is also a first pass with no language model but for each rule's own words. It leaves each span its best
  `inside` score, and `find_slack` then tells how far the best derivation through the span is from the best of all.
"""

import numpy as np

from mtpipe.core.arrays import Record, as_int
from mtpipe.core.jit import bare_helper, bare_inline
from mtpipe.decode.chart import IMPOSSIBLE, Chart, cell_at
from mtpipe.decode.loading import match_at
from mtpipe.decode.options import Source, Translations, copy_match, offered_match
from mtpipe.decode.ranking import NONE
from mtpipe.grammar.packed import NO_NODE, ROOT, gap_child, word_child


@bare_inline
def _add_dotted(known: Translations, chart: Chart, node: int, shorter: int) -> Record:
    """A dotted rule with the words and gaps of a shorter one, if any, to which the caller adds the last."""
    index = chart.dotted.new(1)
    dotted, before = chart.dotted[index], chart.dotted[max(0, index - 1)]
    if shorter == NONE:
        dotted.gaps = dotted.inside = dotted.path = 0
        dotted.filler = dotted.previous = dotted.word = dotted.before_word = NONE
    else:
        chart.dotted[index] = chart.dotted[shorter]
    if node == NO_NODE:
        dotted.after_gap, dotted.match = NO_NODE, NONE
    elif index and before.node == node:  # the same side with its gaps elsewhere, as is common
        dotted.after_gap, dotted.match = before.after_gap, before.match
    else:
        dotted.after_gap = gap_child(known.grammar, node)
        dotted.match = match_at(known, node) if known.grammar.nodes[node].rules else NONE
    dotted.node = node
    return dotted


@bare_helper
def _add_word(known: Translations, chart: Chart, node: int, shorter: int, source: Source, word: int) -> Record:
    dotted, score = _add_dotted(known, chart, node, shorter), source.words[word].score
    score *= known.model.search[0].path_weight
    dotted.word, dotted.before_word = word, shorter
    dotted.path, dotted.inside = dotted.path + score, dotted.inside + score
    return dotted


@bare_helper
def _add_gap(known: Translations, chart: Chart, node: int, shorter: int, filler: int) -> None:
    dotted = _add_dotted(known, chart, node, shorter)
    dotted.filler, dotted.previous = filler, shorter
    dotted.gaps, dotted.inside = dotted.gaps + 1, dotted.inside + chart.cells[filler].inside


@bare_inline
def _open_with_word(known: Translations, chart: Chart, source: Source, word: int) -> None:
    node, may_copy = word_child(known.grammar, ROOT, source.words[word].source), source.words[word].is_offered == 0
    if node != NO_NODE:
        _add_word(known, chart, node, as_int(NONE), source, word)
    if may_copy and (node == NO_NODE or not known.grammar.nodes[node].rules or known.model.search[0].copy_all):
        copied = _add_word(known, chart, as_int(NO_NODE), as_int(NONE), source, word)
        copied.match = copy_match(known, source.words[word])


@bare_inline
def _advance_by_word(known: Translations, chart: Chart, start: int, source: Source, word: int) -> None:
    before = chart.cells[cell_at(known.model.search[0], start, source.words[word].start)]
    parent = node = NO_NODE
    for index in range(before.first_dotted, before.end_dotted):
        if chart.dotted[index].node != parent:
            parent = chart.dotted[index].node
            node = NO_NODE if parent == NO_NODE else word_child(known.grammar, parent, source.words[word].source)
        if node != NO_NODE:
            _add_word(known, chart, node, as_int(index), source, word)


@bare_inline
def _advance_by_gaps(known: Translations, chart: Chart, start: int, end: int) -> None:
    search = known.model.search[0]
    for middle in range(start + 1, end):
        before, filler = chart.cells[cell_at(search, start, middle)], cell_at(search, middle, end)
        for index in range(before.first_dotted, before.end_dotted if chart.cells[filler].inside > IMPOSSIBLE else 0):
            if chart.dotted[index].after_gap != NO_NODE:
                _add_gap(known, chart, chart.dotted[index].after_gap, index, filler)


@bare_inline
def _fewest_words(search: Record, chart: Chart, source: Source, start: int, end: int) -> int:
    fewest = as_int(search.max_span) + 1
    for word in range(source.first_word[end - 1], source.first_word[end]):
        middle = as_int(source.words[word].start)
        if middle >= start:
            before = as_int(chart.cells[cell_at(search, start, middle)].words) if middle > start else 0
            fewest = min(fewest, before + 1)
    return fewest


@bare_inline
def best_through(known: Translations, dotted: Record) -> np.float32:
    """The first pass's score of a dotted rule that has a match."""
    return np.float32(dotted.inside + known.loaded.matches[dotted.match].best)


@bare_helper
def parse(known: Translations, chart: Chart, source: Source) -> None:
    search, unary, positions = known.model.search[0], gap_child(known.grammar, ROOT), len(source.first_word)
    chart.cells.new(positions * search.reach)
    for end in range(1, positions):
        for start in range(end - 1, max(0, end - search.reach) - 1, -1):
            cell = chart.cells[cell_at(search, start, end)]
            cell.first_dotted, cell.inside, cell.slack, cell.items = len(chart.dotted), IMPOSSIBLE, 0, NONE
            cell.end_matches = cell.end_dotted = len(chart.dotted)
            cell.words = _fewest_words(search, chart, source, start, end)
            if cell.words > search.max_span:
                continue
            offered = offered_match(known, source, start, end)
            if offered != NONE:
                _add_dotted(known, chart, as_int(NO_NODE), as_int(NONE)).match = offered
            for word in range(source.first_word[end - 1], source.first_word[end]):
                if source.words[word].start == start:
                    _open_with_word(known, chart, source, word)
                elif source.words[word].start > start:
                    _advance_by_word(known, chart, start, source, word)
            _advance_by_gaps(known, chart, start, end)
            for index in range(cell.first_dotted, len(chart.dotted)):
                if chart.dotted[index].match != NONE:
                    cell.inside = max(cell.inside, best_through(known, chart.dotted[index]))
            cell.end_matches = len(chart.dotted)
            if cell.inside > IMPOSSIBLE and unary != NO_NODE:
                _add_gap(known, chart, unary, as_int(NONE), cell_at(search, start, end))
            cell.end_dotted = len(chart.dotted)
    for _ in range(positions):
        chart.prefixes[chart.prefixes.new(1)].slack = 0


@bare_helper
def find_slack(known: Translations, chart: Chart) -> None:
    """Glues forwards for the prefixes' inside scores, then passes slack back from the end, longest spans first."""
    search, prefixes = known.model.search[0], chart.prefixes
    for end in range(len(prefixes)):
        prefixes[end].inside, prefixes[end].slack = IMPOSSIBLE if end else 0, np.inf
        for start in range(max(0, end - search.reach), end):
            glued = prefixes[start].inside + chart.cells[cell_at(search, start, end)].inside + search.glue_score
            prefixes[end].inside = max(prefixes[end].inside, glued)
    prefixes[len(prefixes) - 1].slack = 0
    for index in range(len(chart.cells)):
        chart.cells[index].slack = np.inf
    for end in range(len(prefixes) - 1, 0, -1):
        for start in range(max(0, end - search.reach), end):
            cell = chart.cells[cell_at(search, start, end)]
            glued = prefixes[start].inside + cell.inside + search.glue_score
            slack = prefixes[end].slack + (prefixes[end].inside - glued)
            prefixes[start].slack, cell.slack = min(prefixes[start].slack, slack), min(cell.slack, slack)
            for index in range(cell.first_dotted, cell.end_matches):
                if chart.dotted[index].match != NONE:
                    slack, holder = cell.slack + (cell.inside - best_through(known, chart.dotted[index])), index
                    for _ in range(chart.dotted[index].gaps):
                        filler, holder = chart.cells[chart.dotted[holder].filler], chart.dotted[holder].previous
                        filler.slack = min(filler.slack, slack)
