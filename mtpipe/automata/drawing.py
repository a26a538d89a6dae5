"""Trees and small forests as SVG. Every label is drawn as text, whatever it holds. Plain Python, with no recursion."""

import re
import unicodedata
from collections.abc import Sequence
from html import escape
from typing import NamedTuple

_LETTER, _PADDING, _ROW, _HEIGHT = 8.5, 14, 48, 22  # pixels
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_WORD_COLOUR = "#1a5fb4"


class Hyperedge(NamedTuple):
    head: int
    label: str
    tails: Sequence[int]


def tree_svg(labels: Sequence[str], arities: Sequence[int], classes: Sequence[str] = (), mirrored: bool = False) -> str:
    """A tree, or several side by side, from each node's label and number of children, in pre-order.

    `classes` gives each node's text a CSS class, and the background has the class `paper`. `mirrored` is right to left.
    """
    parents, waiting = list[int](), list[int]()
    for node, arity in enumerate(arities):
        parents.append(waiting.pop() if waiting else -1)
        waiting += [node] * arity
    # These lists have one more element, at -1, for the picture as a whole.
    widths, below = [*map(_width, labels), 0.0], [0.0] * (len(labels) + 1)
    for node in reversed(range(len(labels))):
        widths[node] = max(widths[node], below[node])
        below[parents[node]] += widths[node]
    free, centres, rows, shapes = [0.0] * len(widths), [0.0] * len(widths), [-1] * len(widths), []
    for node, parent in enumerate(parents):
        centres[node], rows[node] = free[parent] + widths[node] / 2, rows[parent] + 1
        free[node] = centres[node] - below[node] / 2
        free[parent] += widths[node]
        if mirrored:
            centres[node] = below[-1] - centres[node]
        if parent >= 0:
            shapes.append(_link(centres[parent], rows[parent], centres[node], rows[node]))
        shapes.append(
            _text(centres[node], rows[node], labels[node], not arities[node], classes[node] if classes else "")
        )
    return _picture(below[-1], max(rows) + 1, shapes)


def forest_svg(nodes: Sequence[str], edges: Sequence[Hyperedge]) -> str:
    """Nodes are ovals, and edges are boxes. Nodes are given top-down; a link that closes a cycle is dashed."""
    rows = [0] * len(nodes)
    for edge in sorted(edges, key=lambda edge: edge.head):
        for tail in edge.tails:
            if tail > edge.head:
                rows[tail] = max(rows[tail], rows[edge.head] + 2)
    labels = [*nodes, *(edge.label for edge in edges)]
    rows += [rows[edge.head] + 1 for edge in edges]
    filled, centres = [0.0] * (max(rows, default=0) + 1), []
    for label, row in zip(labels, rows, strict=True):
        centres.append(filled[row] + (_width(label) + _PADDING) / 2)
        filled[row] += _width(label) + _PADDING
    centres = [centre + (max(filled) - filled[row]) / 2 for centre, row in zip(centres, rows, strict=True)]
    shapes = []
    for box, edge in enumerate(edges, len(nodes)):
        for one, other in (edge.head, box), *((box, tail) for tail in edge.tails):
            shapes.append(_link(centres[one], rows[one], centres[other], rows[other]))
    for at, (label, centre, row) in enumerate(zip(labels, centres, rows, strict=True)):
        is_node, width = at < len(nodes), _width(label)
        shapes.append(
            f'<rect x="{centre - width / 2:.1f}" y="{_middle(row) - _HEIGHT // 2}" width="{width:.1f}" '
            f'height="{_HEIGHT}" rx="{_HEIGHT // 2 * is_node}" fill="white" stroke="gray"/>'
        )
        shapes.append(_text(centre, row, label, not is_node))
    return _picture(max(filled), len(filled), shapes)


def _width(label: str) -> float:
    return _PADDING + _LETTER * sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in label)


def _middle(row: int) -> int:
    return row * _ROW + _ROW // 2


def _link(x: float, row: int, other_x: float, other_row: int) -> str:
    dashes = ' stroke-dasharray="4"' * (other_row < row)
    ends = f"M{x:.1f} {_middle(row) + _HEIGHT // 2}L{other_x:.1f} {_middle(other_row) - _HEIGHT // 2}"
    return f'<path d="{ends}" stroke="gray"{dashes}/>'


def _text(x: float, row: int, label: str, is_word: bool, css_class: str = "") -> str:
    text = escape(_NOT_XML.sub("\ufffd", label))
    style = f'fill="{_WORD_COLOUR if is_word else "black"}"' + f' class="{escape(css_class)}"' * bool(css_class)
    return f'<text x="{x:.1f}" y="{_middle(row) + 5}" {style}>{text}</text>'


def _picture(width: float, rows: int, shapes: list[str]) -> str:
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{rows * _ROW}" '
        f'viewBox="0 0 {width:.0f} {rows * _ROW}" font-family="monospace" font-size="14" text-anchor="middle">'
        f'<rect class="paper" width="100%" height="100%" fill="white"/>{"".join(shapes)}</svg>'
    )
