"""Reading Tiburon's text formats. Any fault is an InputError that names its line and column."""

import os
import re
import sys
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from mtpipe.automata.lexing import FAULTS, GRAMMAR, ITEMS, NO_COLON, TRANSDUCER, Lexed, lex
from mtpipe.automata.objects import ANY, Automaton, Grammar, Transducer, Tree
from mtpipe.automata.symbols import EMPTY
from mtpipe.automata.table import NONE, Table
from mtpipe.automata.terms import Terms
from mtpipe.automata.weights import Semiring, score_of
from mtpipe.core.arenas import Arenas
from mtpipe.core.arrays import F64, I32, I64, Bools, offsets_of, rows_of
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.text.reading import read_lines, stream_lines

Kind = Literal["rtg", "cfg", "xr", "xrs", "tree", "string"]
String = tuple[str, ...]
Loaded = Automaton | Tree | String
PathLike = str | os.PathLike[str]

MAX_TEXT = 1 << 29  # characters in a file
# The first lines for transducers are our own: Tiburon has none, and refuses a TYPE that it does not know.
_KINDS = {"tree-to-tree": "xr", "tree-to-string": "xrs"}
_HEADER = re.compile(r"\s*%\s*(?:TYPE\s+(RTG|CFG|TREE|STRING)|(tree-to-tree|tree-to-string)\r?$)", re.MULTILINE)
CONTENT = re.compile(r"^[\x00-\x09\x0b-\x20]*+[^%\n].*", re.MULTILINE)
_QUOTED = re.compile(r'"""|"[^"]+"|%.*')


class Text:
    """A file's nodes and lines."""

    def __init__(self, text: str, name: str, holds: int, first_line: int = 1) -> None:
        self._bytes, self._name, self._first_line = bytearray(f"{text}\n\n", "utf-8", "replace"), name, first_line
        names, lexed = Table(), Lexed()
        fault, at = Arenas.retry(lambda: lex(np.frombuffer(self._bytes, np.uint8), holds, names, lexed), names, lexed)
        if fault:
            raise self.error(at, FAULTS[fault])
        self.names = names.view("values").astype(np.uint8).tobytes().decode().split("\n")[:-1]
        self.nodes, self.lines = lexed.view("nodes"), lexed.view("lines")
        self.all = Terms(np.append(self.lines["first"], len(self.nodes)), *(self.column(n) for n in ("name", "arity")))
        self.line_of = rows_of(self.all.offsets)
        self.check(np.diff(self.all.offsets) == 0, self.lines, 'a symbol is missing. Put one with # or @ in "quotes".')

    def column(self, name: str) -> I32:
        return self.nodes[name].copy()

    def error(self, at: int, message: str) -> InputError:
        start = self._bytes.rfind(b"\n", 0, at) + 1
        line, column = self._bytes.count(b"\n", 0, at), len(self._bytes[start:at].decode(errors="replace"))
        return InputError(f"{self._name}, line {line + self._first_line}, column {column + 1}: {message}")

    def check(self, wrong: Bools, things: np.ndarray, message: str, field: str = "at") -> None:
        if wrong.any():
            raise self.error(int(things[field][wrong.argmax()]), message)

    def count(self, nodes: Bools) -> I64:
        """How many of these nodes each line has."""
        return np.bincount(self.line_of[nodes], minlength=len(self.lines))

    def is_empty_string(self) -> Bools:
        return self.all.label == (self.names.index(EMPTY) if EMPTY in self.names else NONE)

    def scores(self, semiring: Semiring) -> F64:
        used, places = np.unique(self.lines["weight"], return_inverse=True)
        scores = np.array([0.0 if at == NONE else score_of(self.names[at], semiring) for at in used.tolist()])[places]
        wanted = (
            "a cost"
            if semiring == "tropical"
            else "a number that is not negative. For costs, use the tropical semiring"
        )
        self.check(np.isnan(scores), self.lines, f"a weight must be {wanted}.", "tail_at")
        return scores

    def ties(self) -> I32:
        used, places = np.unique(self.lines["tie"], return_inverse=True)
        texts = ("0" if at == NONE else self.names[at] for at in used.tolist())
        ties = np.array([int(text) if re.fullmatch("[0-9]{1,9}", text) else -1 for text in texts], np.int32)[places]
        self.check(ties < 0, self.lines, "a tie must be a whole number of up to nine digits.", "tail_at")
        return ties

    def items(self, trees: Bools) -> Terms:
        """Each line as a tree or, where `trees` is not set, a string."""
        self.check(self.lines["tie"] != NONE, self.lines, 'only rules have ties. Put @ in "quotes".', "tail_at")
        self.check_shapes(np.ones(len(self.nodes), np.bool_), trees[self.line_of])
        return self.all.where(trees[self.line_of] | ~self.is_empty_string())

    def later_tops(self, side: Bools) -> Bools:
        """The nodes of one side that have no parent, but for the first on each line."""
        tops = np.flatnonzero(side & (self.nodes["parent"] == NONE))
        later = np.zeros(len(side), np.bool_)
        later[tops[1:]] = np.diff(self.line_of[tops]) == 0
        return later

    def check_shapes(self, side: Bools, in_tree: Bools) -> None:
        self.check(in_tree & self.later_tops(side), self.nodes, "one tree belongs here, and this follows its end.")
        self.check(side & ~in_tree & (self.all.arity > 0), self.nodes, "a string belongs here, and this is a tree.")


def _used(text: Text, *names: I32) -> tuple[list[str], I32]:
    """These names, without repeats, and where each of the text's is among them. NONE is at ANY."""
    is_used = np.bincount(np.concatenate(names), minlength=len(text.names)) > 0
    places = np.append(offsets_of(is_used)[:-1], ANY).astype(np.int32)
    return [text.names[at] for at in np.flatnonzero(is_used).tolist()], places


class _Sides(NamedTuple):
    left: Bools  # for each node
    right: Bools  # without the *e* of an empty string
    strings: bool


def _sides(text: Text, strings: bool | None) -> _Sides:
    lines, is_rule = text.lines, np.arange(len(text.lines)) > 0
    start_is_odd = (lines["arrow"] != NONE) | (np.diff(text.all.offsets) > 1)
    start_is_odd[0] |= lines["weight"][0] != NONE or tuple(text.nodes[["state", "asked"]][0]) != (NONE, NO_COLON)
    text.check(start_is_odd & ~is_rule, lines, "the first line must be the start state, alone.")
    text.check(is_rule & (lines["arrow"] == NONE), lines, "this rule has no ->.", "tail_at")
    right = (text.line_of > 0) & (np.arange(len(text.nodes)) >= lines["arrow"][text.line_of])
    left = (text.line_of > 0) & ~right
    text.check(is_rule & (text.count(left) == 0), lines, "this rule has no left side.")
    text.check(is_rule & (text.count(right) == 0), lines, "the right side is empty. Write *e* for that.", "tail_at")
    empty = right & text.is_empty_string() & (text.nodes["state"] == NONE)
    if strings is None:
        nested = right & (text.all.arity > 0)
        signs = text.later_tops(right) if nested.any() else text.later_tops(right) | empty
        strings = bool(signs.any() and (not nested.any() or text.line_of[signs][0] < text.line_of[nested][0]))
    text.check_shapes(right, np.full(len(right), not strings))
    text.check_shapes(left, left)
    return _Sides(left, right & ~empty if strings else right, strings)


def _rules(terms: Terms, nodes: Bools) -> Terms:
    """One side of each line but the first."""
    kept = terms.where(nodes)
    return kept._replace(offsets=kept.offsets[1:])


def _grammar(text: Text, strings: bool | None, semiring: Semiring) -> Grammar:
    (left, right, strings), name = _sides(text, strings), text.all.label
    text.check(left & (text.all.arity > 0), text.nodes, "a grammar's rule has only a state on the left.")
    state_names, states = _used(text, name[:1], name[left])
    is_state = (text.all.arity == 0) & np.isin(name, name[~right & (left | (text.line_of == 0))])
    symbols, places = _used(text, name[right & ~is_state])
    return Grammar(
        symbols=symbols,
        states=len(state_names),
        state_names=state_names,
        start=int(states[name[0]]),
        head=states[name[left]],
        rhs=_rules(text.all._replace(label=np.where(is_state, ~states[name], places[name])), right),
        score=text.scores(semiring)[1:],
        tie=text.ties()[1:],
        strings=strings,
        semiring=semiring,
    )


def _variables(text: Text, declared: Bools, read: Bools) -> I32:
    """Which of its rule's variables each slot on the right reads."""
    keys = text.line_of * len(text.names) + text.all.label
    order = np.argsort(keys[declared], kind="stable")
    known = np.append(keys[declared][order], np.iinfo(np.int64).max)
    text.check(np.diff(known) == 0, text.nodes[declared][order], "this variable is on the left twice.")
    found = np.searchsorted(known, keys[read])
    unknown = 'this reads a variable that is not on the left. Put a symbol with a dot in "quotes".'
    text.check(known[found] != keys[read], text.nodes[read], unknown)
    return (order[found] - offsets_of(text.count(declared))[text.line_of[read]]).astype(np.int32)


def _transducer(text: Text, strings: bool | None, semiring: Semiring) -> Transducer:
    (left, right, strings), nodes = _sides(text, strings), text.nodes
    name, state, asked = text.all.label, text.column("state"), text.column("asked")
    root, declared, read = left & (nodes["parent"] == NONE), asked != NO_COLON, right & (state != NONE)
    text.check(left & (root != (state != NONE)), nodes, "a left side has one state, at its start: q.NP(x0: x1:).")
    text.check((declared | read) & (text.all.arity > 0), nodes, "a variable cannot have children.")
    state_names, states = _used(text, name[:1], state[state != NONE])
    symbols, places = _used(text, name[(left | right) & ~declared & ~read], asked[asked >= 0])
    label = np.select([declared, read], [~(places[np.maximum(asked, NONE)] + 1), ~states[state]], places[name])
    rhs = _rules(text.all._replace(label=label), right)
    return Transducer(
        symbols=symbols,
        states=len(state_names),
        state_names=state_names,
        start=int(states[name[0]]),
        head=states[state[root]],
        lhs=_rules(text.all._replace(label=label), left),
        rhs=rhs,
        variables=Ragged(rhs.slots().offsets, _variables(text, declared, read)),
        score=text.scores(semiring)[1:],
        tie=text.ties()[1:],
        strings=strings,
        semiring=semiring,
    )


def _item(text: Text, tree: bool | None) -> Tree | String:
    text.check(np.arange(len(text.lines)) > 0, text.lines, "one tree or string was expected, or a rule with ->.")
    text.check(text.lines["weight"] != NONE, text.lines, 'this takes no weight. Put # in "quotes".', "tail_at")
    if tree is None:
        tree = bool(text.all.arity.any() or (len(text.nodes) == 1 and not text.is_empty_string()[0]))
    _, label, arity = text.items(np.array([tree]))
    labels = tuple(text.names[at] for at in label.tolist())
    return Tree(labels, tuple(arity.tolist())) if tree else labels


def parse(text: str, *, semiring: Semiring = "probability", kind: Kind | None = None, name: str = "the text") -> Loaded:
    """A grammar, a transducer, a tree or a string. Unless `kind` or a first line says which, its shape decides."""
    if semiring not in ("probability", "tropical"):
        raise InputError(f"There is no semiring {semiring!r}. Choose probability or tropical.")
    header, content = _HEADER.match(text), CONTENT.finditer(text)
    given = kind or (header and (header[1] or _KINDS[header[2]]).lower())
    first, second = (_QUOTED.sub("_", line[0]) if (line := next(content, None)) else "" for _ in range(2))
    if not first:
        raise InputError(f"{name} is empty. Write a start state and rules, or one tree or string.")
    if given in ("tree", "string") or not (given or "->" in first + second):
        return _item(Text(text, name, ITEMS), given == "tree" if given else None)
    strings = given in ("cfg", "xrs") if given else None
    if given in ("xr", "xrs") or (not given and "." in second.partition("->")[0] and "." not in first):
        return _transducer(Text(text, name, TRANSDUCER), strings, semiring)
    return _grammar(Text(text, name, GRAMMAR), strings, semiring)


def read(
    path: PathLike, *, semiring: Semiring = "probability", kind: Kind | None = None, encoding: str = "utf-8"
) -> Loaded:
    """What `parse` makes of a file, which may be compressed. `-` is standard input."""
    name = "standard input" if path == "-" else os.fspath(path)
    lines = stream_lines(sys.stdin.buffer, name, encoding) if path == "-" else read_lines(name, encoding)
    return parse(_joined(lines, name), semiring=semiring, kind=kind, name=name)


def _joined(lines: Iterable[str], name: str) -> str:
    blocks, size, lines = list[str](), 0, iter(lines)
    while block := list(islice(lines, 256)):
        blocks.append("\n".join(block))
        if (size := size + len(blocks[-1]) + 1) > MAX_TEXT:
            raise InputError(f"{name} has more than {MAX_TEXT:,} characters, which is the limit. Prune it.")
    return "\n".join(blocks)


def expected[A: Automaton](kind: type[A], found: Loaded, name: object = "the text") -> A:
    if not isinstance(found, kind):
        what = "string" if isinstance(found, tuple) else "tree" if isinstance(found, Tree) else found.kind
        needed = "grammar or a transducer" if kind is Automaton else kind.__name__.lower()
        raise InputError(f"{name} is a {what}, and a {needed} is needed here.")
    return found


def read_grammar(path: PathLike, *, semiring: Semiring = "probability", encoding: str = "utf-8") -> Grammar:
    return expected(Grammar, read(path, semiring=semiring, encoding=encoding), path)


def read_transducer(path: PathLike, *, semiring: Semiring = "probability", encoding: str = "utf-8") -> Transducer:
    return expected(Transducer, read(path, semiring=semiring, encoding=encoding), path)


def parse_grammar(text: str, *, semiring: Semiring = "probability") -> Grammar:
    return expected(Grammar, parse(text, semiring=semiring))


def parse_transducer(text: str, *, semiring: Semiring = "probability") -> Transducer:
    return expected(Transducer, parse(text, semiring=semiring))


def parse_tree(text: str) -> Tree:
    tree = parse(text, kind="tree")
    assert isinstance(tree, Tree)
    return tree


def as_string(string: str | Sequence[str]) -> String:
    """From its symbols, or from its text."""
    if not isinstance(string, str):
        return tuple(string)
    symbols = parse(string, kind="string") if string.strip() else ()
    assert isinstance(symbols, tuple)
    return symbols
