"""Lattices in PLF, one a line: a tuple of nodes, each a tuple of arcs (word, scores, distance to the arc's end).

One pattern takes the arcs out of a line and another checks the brackets that are left, so time and memory grow only
with the length of the line, and nothing recurses.
"""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from mtpipe.core.columns import MAYBE_PACKED
from mtpipe.core.errors import InputError
from mtpipe.text.graphs import WordGraph
from mtpipe.text.reading import MAX_LINE

MOST_ARCS = 50_000
MOST_SCORE = 1e6  # either way; the search adds scores in single precision
EMPTY = "*EPS*"
_EXAMPLE = "((('el',-0.1,1),('la',-2.4,1),),(('casa',0,1),),)"
_NUMBER = r"[-+]?+(?:[0-9]++\.?+[0-9]*+|\.[0-9]++)(?:[eE][-+]?+[0-9]++)?+"
_WORD = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ARC = re.compile(
    rf"\(\s*+({_WORD})\s*+,((?:\s*+{_NUMBER}\s*+,(?!\s*+\)))++)\s*+([-+]?[0-9]{{1,15}})\s*+(?:,\s*+)?\)", re.ASCII
)
_DEAD_END = "leads to a node that no arc leaves. List no final node, and no dead ends"
_MARK = "\0"  # stands for an arc
_NODE = rf"\((?:{_MARK}(?:,{_MARK})*+,?)?\)"
_SKELETON = re.compile(rf"\((?:{_NODE}(?:,{_NODE})*+,?)?\)")
_STRAY = re.compile(r"[^(),\s]")
_ESCAPE = re.compile(r"\\(.)")


def is_plf(path: object) -> bool:
    """By its name."""
    return bool(re.search(rf"\.plf{MAYBE_PACKED}$", str(path), re.IGNORECASE))


def read_plf(lines: Iterable[str], name: object, first_line: int = 1) -> Iterator[WordGraph]:
    """`name` is what errors call the file."""
    for number, line in enumerate(lines, first_line):
        try:
            yield _parse(line)
        except _Fault as fault:
            raise InputError(f"{name}, line {number}: {fault}") from None


def write_plf(graph: WordGraph) -> str:
    """With single quotes and no spaces, as other toolkits need. An empty sentence is an empty line."""
    nodes = [""] * graph.last
    for word, start, end, score in zip(*graph, strict=True):
        quoted = (word or EMPTY).replace("\\", "\\\\").replace("'", "\\'")
        nodes[start] += f"('{quoted}',{score:.9f},{end - start}),"
    return f"({''.join(f'({arcs}),' for arcs in nodes)})" if nodes else ""


class _Fault(Exception):
    pass


def _parse(line: str) -> WordGraph:
    if len(line) > MAX_LINE:
        raise _Fault(f"longer than {MAX_LINE:,} characters. Put one lattice on each line.")
    parts = _ARC.split(line.strip() or "()")
    between, quoted, scores, distances = (parts[at::4] for at in range(4))
    if len(quoted) > MOST_ARCS:
        raise _Fault(f"the lattice has over {MOST_ARCS:,} arcs. Prune it, or cut it into sentences.")
    if stray := _STRAY.search(rest := "".join(between)):
        raise _Fault(
            f"cannot read {rest[stray.start() :][:30]!r} as an arc. Give a word in quotes, a score and a whole "
            f"distance, as in {_EXAMPLE}."
        )
    skeleton = "".join(_MARK.join(between).split())
    if not _SKELETON.fullmatch(skeleton):
        raise _Fault(f"the lattice's brackets or commas are wrong. Give a tuple of tuples of arcs, as in {_EXAMPLE}.")
    signs = np.frombuffer(skeleton.encode(), np.uint8)
    start = np.cumsum(signs == ord(")"))[signs == ord(_MARK)]
    end, last = start + np.array(list(map(int, distances)), np.int64), skeleton.count(")") - 1
    values = np.array(list(map(float, "".join(scores).split(",")[:-1])))
    if (np.abs(values) > MOST_SCORE).any():
        raise _Fault(f"a score is beyond ±{MOST_SCORE:,.0f}. Give natural logarithms, and leave out impossible arcs.")
    score = np.bincount(np.arange(len(scores)).repeat([some.count(",") for some in scores] or 0), values)
    words = [_ESCAPE.sub(r"\1", word[1:-1]) if "\\" in word else word[1:-1] for word in quoted]
    if words:
        _check(words, start, end, last)
    return WordGraph.of(["" if word == EMPTY else word for word in words], start, end, score.astype(float), 0, last)


def _check(words: list[str], start: np.ndarray, end: np.ndarray, last: int) -> None:
    if start[0]:
        raise _Fault("no arc leaves the first node. Give it one, or take it out.")
    for is_wrong, fault in (
        (end <= start, "does not go forwards. Give it a distance of 1 or more"),
        (end > last, f"goes past the last node, {last}. Give the distance to its end, not that node's number"),
        ((end < last) & (np.bincount(start, minlength=last + 1)[end.clip(0, last)] == 0), _DEAD_END),
    ):
        if is_wrong.any():
            arc = is_wrong.argmax()
            raise _Fault(f"the arc {words[arc][:30]!r} from node {start[arc]} {fault}.")
