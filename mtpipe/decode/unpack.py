"""From a chart to a forest, whose nodes are entries and whose edges are single rules.

Only edges on a derivation within `margin` of the best are made. A first pass, top-down, finds each entry's slack: how
far below the best the best derivation through it is. A second, bottom-up, writes the edges. An entry's best edge loses
exactly nothing, because its score is computed here just as the search computed it.
"""

import numpy as np

from mtpipe.core.arrays import Record
from mtpipe.core.jit import bare_helper, bare_inline, search_kernel
from mtpipe.decode.chart import IMPOSSIBLE, Chart, entry_of, gap_scores, inside
from mtpipe.decode.features import Origins, add_origin
from mtpipe.decode.options import ANY, Model, Options
from mtpipe.decode.ranking import NONE
from mtpipe.forest.forest import Forest

_FEW_GAPS = 4  # with more, an edge departs from the best choice of matches and mismatches in one gap at most


@bare_inline
def _best_mismatches(chart: Chart, loaded: Options, rule: Record, arc: Record) -> int:
    mismatched = 0
    for k in range(arc.gaps):
        item, label = chart.items[chart.tails[arc.first_tail + k]], loaded.labels[rule.first_label + 1 + k]
        as_match, as_mismatch = gap_scores(chart, loaded.options[arc.option], item, label)
        mismatched |= int(as_mismatch > as_match) << k
    return mismatched


@bare_inline
def _loss(chart: Chart, loaded: Options, rule: Record, arc: Record, mismatched: int) -> np.float32:
    """What is lost by taking the gaps in the bit set `mismatched` as mismatches, and the others as matches."""
    loss = np.float32(0)
    for k in range(arc.gaps):
        item, label = chart.items[chart.tails[arc.first_tail + k]], loaded.labels[rule.first_label + 1 + k]
        as_match, as_mismatch = gap_scores(chart, loaded.options[arc.option], item, label)
        if not mismatched >> k & 1:
            loss += max(as_match, as_mismatch) - as_match
        elif as_match > as_mismatch and chart.entries[chart.entries[item.entry].next].next == NONE:
            return -IMPOSSIBLE  # the item has no other label, so a mismatch would add no translation
        else:
            loss += max(as_match, as_mismatch) - as_mismatch
    return loss


@bare_inline
def _tail(chart: Chart, loaded: Options, rule: Record, arc: Record, mismatched: int, k: int) -> Record:
    label = ANY if mismatched >> k & 1 else loaded.labels[rule.first_label + 1 + k]
    return chart.entries[entry_of(chart, chart.items[chart.tails[arc.first_tail + k]], label)]


@bare_inline
def _write_edge(chart: Chart, loaded: Options, rule: Record, arc: Record, mismatched: int, out: Forest) -> int:
    """Returns the number of its mismatches."""
    option, mismatches = loaded.options[arc.option], 0
    for k in range(arc.gaps):
        out.tails.append(_tail(chart, loaded, rule, arc, mismatched, k).node)
        mismatches += mismatched >> k & 1
    for at in range(option.first_symbol, option.end_symbol):
        out.symbols.append(loaded.symbols[at])
    out.score.append(rule.score + arc.score + (mismatches * option.mismatch if mismatches else 0))
    out.first_tail.append(len(out.tails))
    out.first_symbol.append(len(out.symbols))
    return mismatches


@bare_inline
def _write_origin(chart: Chart, item: Record, rule: Record, arc: Record, origins: Origins) -> None:
    holder = arc.dotted
    while holder != NONE and chart.dotted[holder].word != NONE:
        origins.words.append(chart.dotted[holder].word)
        holder = chart.dotted[holder].before_word
    add_origin(origins, rule.id, item.start, item.end)


@bare_helper
def _visit(
    chart: Chart,
    search: Record,
    loaded: Options,
    item: Record,
    head: Record,
    margin: np.float32,
    write: bool,
    out: Forest,
    origins: Origins,
) -> None:
    """Goes through the edges into an entry that are within the margin: to write them, or to pass its slack down."""
    at = item.arc
    while at != NONE:
        arc = chart.arcs[at]
        option = loaded.options[arc.option]
        for index in range(option.first_rule, option.end_rule):
            rule = loaded.rules[index]
            if head.label != ANY and head.label != loaded.labels[rule.first_label]:
                continue
            least = head.slack + (head.score - inside(chart, loaded, rule, arc))
            soft, many = search.labelled and not search.strict, arc.gaps > _FEW_GAPS
            choices = 1 if not soft else 1 + arc.gaps if many else 1 << arc.gaps
            for choice in range(choices if least <= margin else 0):
                mismatched = _best_mismatches(chart, loaded, rule, arc) ^ (1 << choice >> 1) if many else choice
                slack = least + _loss(chart, loaded, rule, arc, mismatched)
                if slack <= margin and write:
                    mismatches = _write_edge(chart, loaded, rule, arc, mismatched, out)
                    _write_origin(chart, item, rule, arc, origins)
                    if soft:
                        origins.columns.append(mismatches)
                        origins.columns.append(mismatches * option.reorders)
                elif slack <= margin:
                    for k in range(arc.gaps):
                        tail = _tail(chart, loaded, rule, arc, mismatched, k)
                        tail.slack = min(tail.slack, slack)
        at = arc.next


@search_kernel
def unpack(chart: Chart, model: Model, loaded: Options, margin: np.float32, out: Forest, origins: Origins) -> None:
    """`out` and `origins` are empty, and `margin` is finite and no smaller than in earlier calls on this chart."""
    for offsets in (out.first_edge, out.first_tail, out.first_symbol, origins.first_word):
        offsets.append(0)
    items = len(chart.items)
    chart.entries[chart.items[items - 1].entry].slack = 0
    for step in range(2 * items):
        write = step >= items
        item = chart.items[step - items if write else items - 1 - step]
        at = item.entry
        while at != NONE:
            head = chart.entries[at]
            if head.slack <= margin:
                _visit(chart, model.search[0], loaded, item, head, margin, write, out, origins)
                if write:
                    head.node = len(out.first_edge) - 1
                    out.first_edge.append(len(out.score))
            at = head.next
