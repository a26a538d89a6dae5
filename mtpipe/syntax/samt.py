"""SAMT labels (Zollmann and Venugopal 2006).

A span gets the first of these that fits: its constituent; `A+B`, two constituents; `A/B`, an A that lacks a B on its
right; `A\\B`, an A that lacks a B on its left; `A+B+C`; X. Among several fits, the one that splits furthest left,
or that lacks the fewest words, wins. ROOT is not a constituent.
"""

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I32, I64, to_numpy
from mtpipe.core.jit import bare_inline, kernel
from mtpipe.syntax.spans import SpanLabels, X
from mtpipe.syntax.trees import Nodes, Trees

_FORMS = (X, "{0}", "{0}+{1}", "{0}/{1}", "{0}\\{1}", "{0}+{1}+{2}")
_NO_LABEL, _CONSTITUENT, _PAIR, _LACKS_RIGHT, _LACKS_LEFT, _TRIPLE = range(len(_FORMS))
_BITS = 20  # a code holds three of the trees' labels and, above them, the form
_NONE = -1


def label_spans(trees: Trees, offsets: I64, max_span: int, top: bool, parts: list[str] | None = None) -> SpanLabels:
    """`offsets` are the sentences' token offsets. `top` takes the highest node of a unary chain, not the lowest.

    `parts` are what the trees' labels are called inside a combination, if not the same.
    """
    codes = _code_spans(trees.nodes, offsets, max_span, top)
    encoded = pa.array(np.append(_NO_LABEL, codes)).dictionary_encode()
    index: dict[str, int] = {}
    renamed = [
        index.setdefault(_name(code, trees.labels, parts or trees.labels), len(index))
        for code in encoded.dictionary.to_pylist()
    ]
    table = np.array(renamed, np.int32)[to_numpy(encoded.indices, np.int32)[1:]]
    return SpanLabels(table.reshape(codes.shape), list(index))


def _name(code: int, labels: list[str], parts: list[str]) -> str:
    form = code >> (3 * _BITS)
    names = labels if form == _CONSTITUENT else parts
    return _FORMS[form].format(*(names[code >> (_BITS * k) & ((1 << _BITS) - 1)] for k in range(3 if code else 0)))


@bare_inline
def _code(form: int, first: int, second: int, third: int) -> int:
    return ((form << _BITS | third) << _BITS | second) << _BITS | first


@bare_inline
def _code_span(node: I32, length: int, start: int, end: int) -> int:
    if node[start, end] != _NONE:
        return _code(_CONSTITUENT, node[start, end], 0, 0)
    for split in range(start + 1, end):
        if node[start, split] != _NONE and node[split, end] != _NONE:
            return _code(_PAIR, node[start, split], node[split, end], 0)
    for beyond in range(end + 1, length + 1):
        if node[start, beyond] != _NONE and node[end, beyond] != _NONE:
            return _code(_LACKS_RIGHT, node[start, beyond], node[end, beyond], 0)
    for before in range(start - 1, -1, -1):
        if node[before, end] != _NONE and node[before, start] != _NONE:
            return _code(_LACKS_LEFT, node[before, end], node[before, start], 0)
    for split in range(start + 1, end - 1):
        if node[start, split] != _NONE:
            for second in range(split + 1, end):
                if node[split, second] != _NONE and node[second, end] != _NONE:
                    return _code(_TRIPLE, node[start, split], node[split, second], node[second, end])
    return _NO_LABEL


@kernel
def _code_spans(nodes: Nodes, offsets: I64, max_span: int, top: bool) -> I64:
    codes = np.zeros((offsets[-1], max_span), np.int64)
    for sentence in range(len(offsets) - 1):
        length = offsets[sentence + 1] - offsets[sentence]
        node = np.full((length + 1, length + 1), _NONE, np.int32)  # the label of the constituent from start to end
        for at in range(nodes.offsets[sentence] + 1, nodes.offsets[sentence + 1]):
            if not top or node[nodes.start[at], nodes.end[at]] == _NONE:
                node[nodes.start[at], nodes.end[at]] = nodes.label[at]
        for start in range(length):
            for end in range(start + 1, min(length, start + max_span) + 1):
                codes[offsets[sentence] + start, end - start - 1] = _code_span(node, length, start, end)
    return codes
