"""From the bytes of one of Tiburon's files to its nodes and lines, checking all that a line's shape decides."""

import numpy as np

from mtpipe.automata.limits import ROOM
from mtpipe.automata.table import NONE, Table, intern, reset
from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import U8, Record, as_int
from mtpipe.core.jit import bare_helper, bare_inline, search_kernel

ITEMS, GRAMMAR, TRANSDUCER = range(3)  # what a file holds
NO_COLON = -2
FAULTS = (
    "",
    'a symbol is missing here, or its quote is not closed. Put a symbol with ( ) . : # @ or % in "quotes".',
    "this bracket does not follow a label. Write a tree as NP(the cat).",
    "this bracket closes nothing, or nothing is inside it.",
    "a bracket is still open here.",
    'only `# weight` and then `@ tie` can end a line. Put a symbol with # or @ in "quotes".',
)
_NO_SYMBOL, _NO_LABEL, _STRAY, _UNCLOSED, _BAD_END = range(1, 6)
_NEWLINE, _SPACE, _QUOTE, _OPEN, _CLOSE, _WEIGHT, _TIE, _COMMENT, _DOT, _COLON, _DASH, _POINT = b'\n "()#@%.:->'
_DELIMITERS = sum(1 << byte for byte in b'"()#%') | (2 << _SPACE) - 1  # those below 64, as a set of bits

NODE = np.dtype(
    [
        ("at", np.int64),  # in the text
        ("name", np.int32),
        ("state", np.int32),  # the name before a dot, or NONE
        ("asked", np.int32),  # the name after a colon; NONE if there is only the colon, or NO_COLON
        ("arity", np.int32),
        ("parent", np.int32),
    ],
    align=True,
)
# `arrow` is the first node after one. The weight and the tie are names. Each is NONE if the line has none.
LINE = np.dtype([(name, np.int64) for name in ("first", "arrow", "weight", "tie", "at", "tail_at")])


class Lexed(Arenas):
    nodes = Arena(NODE, ROOM)
    lines = Arena(LINE, ROOM)


@bare_inline
def _is_arrow(text: U8, at: int) -> bool:
    return bool(text[at] == _DASH and text[at + 1] == _POINT)


@bare_helper
def _name(text: U8, start: int, delimiters: int, arrow_ends: bool | np.bool_, names: Table) -> tuple[int, int]:
    """The name that starts here, or NONE, and where it ends. The table keeps it with a line end."""
    at = start
    if text[at] == _QUOTE:
        at += 1 + (text[at + 1] == _QUOTE)
        while text[at] != _QUOTE and text[at] != _NEWLINE:
            at += 1
        at = at + 1 if text[at] == _QUOTE and (text[start + 1] != _QUOTE or at == start + 2) else start
    else:
        while not (delimiters >> text[at] & 1 if text[at] < _TIE else text[at] == _TIE):
            if arrow_ends and _is_arrow(text, at):
                break
            at += 1
    if at == start:
        return NONE, at
    for place in range(start, at):
        names.values.append(as_int(text[place]))
    names.values.append(as_int(_NEWLINE))
    return intern(names), at


@bare_inline
def _node(text: U8, at: int, holds: int, on_left: bool, names: Table, node: Record) -> int:
    """Reads [state.]name[:[label]], and returns where it ends."""
    delimiters = _DELIMITERS | (1 << _DOT | on_left << _COLON if holds == TRANSDUCER else 0)
    node.at, node.state, node.asked, node.arity = at, NONE, NO_COLON, 0
    node.name, at = _name(text, at, delimiters, on_left, names)
    if holds == TRANSDUCER and node.name != NONE and text[at] == _DOT:
        node.state = node.name
        node.name, at = _name(text, at + 1, delimiters, on_left, names)
    if holds == TRANSDUCER and on_left and node.name != NONE and text[at] == _COLON:
        node.asked, at = _name(text, at + 1, delimiters, on_left, names)
    return at


@bare_inline
def _skip_spaces(text: U8, at: int) -> int:
    while text[at] <= _SPACE and text[at] != _NEWLINE:
        at += 1
    return at


@bare_inline
def _line(text: U8, at: int, holds: int, names: Table, lexed: Lexed, line: Record) -> tuple[int, int]:
    """Returns the fault, if any, and where it stopped."""
    parent = last = as_int(NONE)  # `last` is the node that was just read
    while text[at] != _NEWLINE and text[at] != _COMMENT and text[at] != _WEIGHT and text[at] != _TIE:
        on_left = holds != ITEMS and line.arrow == NONE
        if text[at] == _OPEN:
            if last == NONE:
                return _NO_LABEL, at
            parent, last, at = last, NONE, at + 1
        elif text[at] == _CLOSE:
            if parent == NONE or lexed.nodes[parent].arity == 0:
                return _STRAY, at
            parent, last, at = as_int(lexed.nodes[parent].parent), NONE, at + 1
        elif on_left and _is_arrow(text, at):
            if parent != NONE:
                return _UNCLOSED, at
            line.arrow, last, at = len(lexed.nodes), NONE, at + 2
        else:
            last = lexed.nodes.new(as_int(1))
            at = _node(text, at, holds, on_left, names, lexed.nodes[last])
            if lexed.nodes[last].name == NONE:
                return _NO_SYMBOL, at
            lexed.nodes[last].parent = parent
            if parent != NONE:
                lexed.nodes[parent].arity += 1
        at = _skip_spaces(text, at)
    line.tail_at = at
    if parent != NONE:
        return _UNCLOSED, at
    while ((text[at] == _WEIGHT and line.weight == NONE) or text[at] == _TIE) and line.tie == NONE:
        name, end = _name(text, _skip_spaces(text, at + 1), as_int(_DELIMITERS), np.bool_(False), names)
        if name == NONE:
            return _BAD_END, at
        line.weight, line.tie = (name, NONE) if text[at] == _WEIGHT else (line.weight, name)
        at = _skip_spaces(text, end)
    return _BAD_END * (text[at] != _NEWLINE and text[at] != _COMMENT), at


@search_kernel
def lex(text: U8, holds: int, names: Table, lexed: Lexed) -> tuple[int, int]:
    """The text ends with two line ends. Returns the first fault, or 0, and where it is."""
    reset(names)
    at = as_int(0)
    while at < len(text) - 1:
        at = _skip_spaces(text, at)
        if text[at] != _NEWLINE and text[at] != _COMMENT:
            line = lexed.lines[lexed.lines.new(as_int(1))]
            line.first, line.at, line.arrow, line.weight, line.tie = len(lexed.nodes), at, NONE, NONE, NONE
            fault, at = _line(text, at, holds, names, lexed, line)
            if fault:
                return fault, at
        while text[at] != _NEWLINE:
            at += 1
        at += 1
    return 0, at
