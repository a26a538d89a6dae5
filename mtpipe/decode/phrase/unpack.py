"""From the stacks to a forest, in which a node stands for the ways to finish a hypothesis.

An edge is a phrase followed by such a node, so a derivation lists its phrases from left to right. Only arcs on a
derivation within `margin` of the best become edges. One pass from the goal back finds each hypothesis' slack and writes
its node. A hypothesis' best arc loses exactly nothing, because its score is added here just as the search added it.
"""

import numpy as np

from mtpipe.core.arrays import Record
from mtpipe.core.jit import bare_inline, search_kernel
from mtpipe.decode.features import Origins, add_origin
from mtpipe.decode.options import END, Options
from mtpipe.decode.phrase.spans import reordering
from mtpipe.decode.phrase.stacks import Choices, Stacks
from mtpipe.decode.ranking import NONE
from mtpipe.forest.forest import Forest
from mtpipe.grammar.packed import Packed
from mtpipe.grammar.phrase.reordering import NEXT, PREVIOUS, WIDTH


@bare_inline
def _write_phrase(grammar: Packed, kept: Choices, stacks: Stacks, arc: Record, origins: Origins) -> None:
    """The columns are the reordering features, then the distortion. They are all 0 so far."""
    rule, before = kept.choices[arc.choice].rule, stacks.hypotheses[arc.tail].choice
    row, span = len(origins.columns) - WIDTH - 1, stacks.spans[arc.span]
    origins.columns[row + PREVIOUS + arc.orientation] = reordering(grammar, rule, PREVIOUS + arc.orientation)
    if before != NONE:
        origins.columns[row + NEXT + arc.orientation] = reordering(
            grammar, kept.choices[before].rule, NEXT + arc.orientation
        )
    origins.columns[row + WIDTH] = arc.jump
    index = arc.span
    while index != NONE and stacks.spans[index].word != NONE:
        origins.words.append(stacks.spans[index].word)
        index = stacks.spans[index].shorter
    add_origin(origins, rule, span.start, span.end)


@bare_inline
def _write_edge(
    grammar: Packed, loaded: Options, kept: Choices, stacks: Stacks, arc: Record, out: Forest, origins: Origins
) -> None:
    for _ in range(WIDTH + 1):
        origins.columns.append(0)
    if arc.span == NONE:
        add_origin(origins, END, 0, len(stacks.nodes) - 1)
    else:
        _write_phrase(grammar, kept, stacks, arc, origins)
        option = loaded.options[kept.choices[arc.choice].option]
        for at in range(option.first_symbol, option.end_symbol):
            out.symbols.append(loaded.symbols[at])
        out.symbols.append(~0)
        out.tails.append(stacks.hypotheses[arc.head].node)
    out.score.append(arc.score)
    out.first_tail.append(len(out.tails))
    out.first_symbol.append(len(out.symbols))


@search_kernel
def unpack(
    grammar: Packed, loaded: Options, kept: Choices, stacks: Stacks, margin: np.float32, out: Forest, origins: Origins
) -> None:
    """`out` and `origins` are empty, and `margin` is finite."""
    for offsets in (out.first_edge, out.first_tail, out.first_symbol, origins.first_word):
        offsets.append(0)
    goal = len(stacks.hypotheses) - 1
    for index in range(goal + 1):
        stacks.hypotheses[index].slack, stacks.hypotheses[index].leaving = 0 if index == goal else np.inf, NONE
    for index in range(goal, -1, -1):
        head = stacks.hypotheses[index]
        if head.slack > margin:
            continue
        at = head.leaving
        while at != NONE:
            _write_edge(grammar, loaded, kept, stacks, stacks.arcs[at], out, origins)
            at = stacks.arcs[at].beside
        if index < goal:
            head.node = len(out.first_edge) - 1
            out.first_edge.append(len(out.score))
        at = head.arc
        while at != NONE:
            arc = stacks.arcs[at]
            tail = stacks.hypotheses[arc.tail]
            slack = head.slack + (head.score - (tail.score + arc.score))
            if slack <= margin:
                tail.slack, arc.beside, tail.leaving = min(tail.slack, slack), tail.leaving, at
            at = arc.next
