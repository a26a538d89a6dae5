"""Trees in the Penn Treebank's bracketed text."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import I32, I64, U8, to_numpy
from mtpipe.core.errors import InputError
from mtpipe.core.jit import bare_helper, bare_inline, bare_kernel
from mtpipe.syntax.layout import layout
from mtpipe.syntax.trees import ROOT, Nodes, Trees
from mtpipe.text.reading import MAX_LINE

MAX_DEPTH = 1000
_LAYOUT_LINES = 1000  # enough of a file to tell whether its trees are spread over lines
_OPEN, _CLOSE, _SPACE, _TAB, _RETURN = b"() \t\r"
_BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}
_OPENS_ROOT = re.compile(r"\(\s*(\(|ROOT\b|TOP\b)")
_FUNCTION_TAGS = re.compile(r"(?<=.)[-=].*")
_INDICES = re.compile(r"(?<=.)([-=]\d+)+$")
_NONE, _ROOT, _TOP, _X, _XX = (np.frombuffer(name, np.uint8) for name in (b"-NONE-", b"ROOT", b"TOP", b"X", b"XX"))


def split_trees(lines: Iterable[str], name: str) -> Iterator[tuple[int, str]]:
    """Each tree's first line, counted from 1, and its text. An empty line is a failed parse, "", unless the file
    spreads its trees over lines: there it only separates them."""
    pieces = _pieces(lines, name)
    head = list(islice(pieces, _LAYOUT_LINES))
    spread = any(count > 1 for _, count, _ in head)
    yield from ((number, text) for number, _, text in chain(head, pieces) if text or not spread)


def _pieces(lines: Iterable[str], name: str) -> Iterator[tuple[int, int, str]]:
    """Each tree's first line, its number of lines and its text. One that never closes ends where the next begins."""
    piece: list[str] = []
    first = depth = size = indent = 0
    only_opens = False  # the first line of the piece

    def finished() -> tuple[int, int, str]:
        count, text = len(piece), " ".join(piece).strip()
        if text.count("(") > MAX_DEPTH and _depth(text) > MAX_DEPTH:
            raise _too_deep(name, first)
        piece.clear()
        return first, count, text

    for number, line in enumerate(lines, 1):
        if piece and not _continues(line, indent, only_opens):
            yield finished()
        if not piece:
            first, depth, size, indent, only_opens = number, 0, 0, len(line) - len(line.lstrip()), ")" not in line
        piece.append(line)
        depth, size = depth + line.count("(") - line.count(")"), size + len(line)
        if depth > MAX_DEPTH:
            raise _too_deep(name, first)
        if size > MAX_LINE:
            raise InputError(
                f"{name}, line {first}: this tree does not end within {MAX_LINE:,} characters. Close its brackets."
            )
        if depth <= 0:
            yield finished()
    if piece:
        yield finished()


def _continues(line: str, indent: int, only_opens: bool) -> bool:
    """A line goes on with an open tree if it is indented further, closes it, or follows a line of bare openings."""
    text = line.lstrip()
    if not text:
        return False
    return len(line) - len(text) > indent or text[0] == ")" or (only_opens and not _OPENS_ROOT.match(text))


def _depth(text: str) -> int:
    data = np.frombuffer(text.encode(), np.uint8)
    return int(np.cumsum((data == _OPEN).astype(np.int32) - (data == _CLOSE)).max())


def _too_deep(name: str, line: int) -> InputError:
    return InputError(f"{name}, line {line}: this tree is nested more than {MAX_DEPTH} deep. Replace it with (()).")


class _Found(NamedTuple):
    """What the reader has found. Labels and words are stretches of the text, each a begin and an end."""

    offsets: I64  # of each tree's nodes
    word_offsets: I64  # of each tree's words
    label: I64
    word: I64
    start: I32
    end: I32
    parent: I32
    open: I32  # the node of each bracket that is open, outermost first


def read_trees(texts: Sequence[str], *, function_tags: bool = False) -> tuple[Trees, pa.ListArray]:
    """The trees, under ROOT and without -NONE- or indices, and each tree's words, with -LRB- as `(` and so on.

    A failed or malformed parse has no nodes and no words. `function_tags` keeps NP-SBJ from becoming NP.
    """
    _, bounds, buffer = pa.array(texts, pa.large_string()).buffers()
    offsets = np.frombuffer(bounds, np.int64, len(texts) + 1).copy()
    data = np.frombuffer(buffer, np.uint8, offsets[-1]).copy()
    room = int(np.count_nonzero(data == _OPEN)) + len(texts)
    rows, stretches = np.zeros((2, len(offsets)), np.int64), np.empty((2, 2 * room), np.int64)
    start, end, parent, opened = np.empty((4, room), np.int32)
    found = _Found(rows[0], rows[1], stretches[0], stretches[1], start, end, parent, opened)
    _read(data, offsets, found)

    count = found.offsets[-1]
    written = _stretches(buffer, found.label[: 2 * count]).dictionary_encode()
    extra = _INDICES if function_tags else _FUNCTION_TAGS
    names = [name if name[:1] == "-" else extra.sub("", name) or ROOT for name in written.dictionary.to_pylist()]
    labels = pa.array(names, pa.string()).dictionary_encode()
    label = to_numpy(labels.indices.take(written.indices), np.int32)
    nodes = Nodes(found.offsets, label, start[:count], end[:count], parent[:count])
    words = unescape(_stretches(buffer, found.word[: 2 * found.word_offsets[-1]]))
    leaves = pa.ListArray.from_arrays(pa.array(found.word_offsets, pa.int32()), words)
    return Trees(nodes, labels.dictionary.to_pylist()), leaves


def _stretches(buffer: pa.Buffer, bounds: I64) -> pa.Array:
    if not len(bounds):
        return pa.array([], pa.string())
    with_gaps = pa.Array.from_buffers(pa.large_string(), len(bounds) - 1, [None, pa.py_buffer(bounds), buffer])
    return with_gaps.take(np.arange(0, len(bounds), 2)).cast(pa.string())


def escape(words: pa.Array) -> pa.Array:
    """Words as they may stand in a tree."""
    return pc.replace_substring(pc.replace_substring(words, "(", "-LRB-"), ")", "-RRB-")


def unescape(words: pa.Array) -> pa.Array:
    for name, bracket in _BRACKETS.items():
        words = pc.replace_substring(words, name, bracket)
    return words


@bare_helper
def _is(data: U8, begin: int, end: int, name: U8) -> bool:
    k = 0
    while k < len(name) and begin + k < end and data[begin + k] == name[k]:
        k += 1
    return k == len(name) == end - begin


@bare_inline
def _is_space(byte: int) -> bool:
    return byte == _SPACE or _TAB <= byte <= _RETURN


@bare_helper
def _next_symbol(data: U8, at: int, stop: int) -> tuple[int, int]:
    """The label or word that comes next. It is empty if a bracket does."""
    while at < stop and _is_space(data[at]):
        at += 1
    end = at
    while end < stop and not (data[end] == _OPEN or data[end] == _CLOSE or _is_space(data[end])):
        end += 1
    return at, end


@bare_inline
def _add_node(found: _Found, node: int, begin: int, end: int, start: int, parent: int) -> None:
    found.label[2 * node], found.label[2 * node + 1] = begin, end
    found.start[node], found.parent[node] = start, parent


@bare_helper
def _read_tree(data: U8, at: int, stop: int, found: _Found, root: int, first_word: int) -> tuple[int, int]:
    """Returns how many nodes and words the tree has: none if it is malformed."""
    _add_node(found, root, at, at, 0, -1)
    nodes, words, depth = 1, 0, 0
    while True:
        at, end = _next_symbol(data, at, stop)
        if at == stop or end > at or (data[at] == _CLOSE and depth == 0):
            return 0, 0
        if data[at] == _CLOSE:
            at, depth = at + 1, depth - 1
            node = found.open[depth]
            found.end[root + node] = words
            if node > 0 and found.start[root + node] == words:
                nodes = node
            if depth == 0:
                found.end[root] = words
                return (nodes, words) if words > 0 and _next_symbol(data, at, stop)[0] == stop else (0, 0)
            continue
        begin, end = _next_symbol(data, at + 1, stop)
        word, at = _next_symbol(data, end, stop)
        if nodes == 1 and word == at and (begin == end or _is(data, begin, end, _ROOT) or _is(data, begin, end, _TOP)):
            found.open[depth] = 0
        elif begin == end:
            return 0, 0
        else:
            _add_node(found, root + nodes, begin, end, words, found.open[depth - 1] if depth > 0 else 0)
            found.open[depth] = nodes
            nodes += 1
        depth += 1
        if at > word:
            after = _next_symbol(data, at, stop)[0]
            if after == stop or data[after] != _CLOSE:
                return 0, 0
            if not _is(data, begin, end, _NONE):
                found.word[2 * (first_word + words)], found.word[2 * (first_word + words) + 1] = word, at
                words += 1


@bare_inline
def _gave_up(data: U8, found: _Found, root: int, nodes: int, words: int) -> bool:
    """The Stanford parser's failure: one X right above all the words. Over one word, only its tag gives it away."""
    if nodes != words + 2 or found.end[root + 1] != words or found.parent[root + 2] != 1:
        return False
    top, tag = found.label[2 * root + 2 :], found.label[2 * root + 4 :]
    return _is(data, top[0], top[1], _X) and (
        words > 1 or _is(data, tag[0], tag[1], _X) or _is(data, tag[0], tag[1], _XX)
    )


@bare_kernel
def _read(data: U8, offsets: I64, found: _Found) -> None:
    for tree in range(len(offsets) - 1):
        root, first_word = found.offsets[tree], found.word_offsets[tree]
        nodes, words = _read_tree(data, offsets[tree], offsets[tree + 1], found, root, first_word)
        if _gave_up(data, found, root, nodes, words):
            nodes = words = 0
        found.offsets[tree + 1], found.word_offsets[tree + 1] = root + nodes, first_word + words


def write_trees(trees: Trees, words: pa.ListArray) -> list[str]:
    """One line for each tree, with `(` in a word as -LRB-; an empty one for a sentence without a tree."""
    nodes, where = trees.nodes, layout(trees.nodes)
    first_word = to_numpy(words.offsets, np.int64)
    first_word = (first_word - first_word[0])[where.tree]
    # In pre-order a node's text is its opening; a tag's is followed by its word and all the brackets that close there.
    leaves = escape(words.flatten())
    closing = np.bincount(first_word + nodes.end - 1, minlength=len(leaves))
    leaves = pc.binary_join_element_wise(leaves, pc.binary_repeat(")", closing), "")
    openings = pc.binary_join_element_wise("(", escape(pa.array(trees.labels, pa.string())), "").take(nodes.label)
    below = leaves.take(pa.array(first_word + nodes.start, mask=~where.is_tag))
    pieces = pc.binary_join_element_wise(openings, below, " ", null_handling="skip")
    return list(pc.binary_join(pa.ListArray.from_arrays(pa.array(nodes.offsets, pa.int32()), pieces), " ").to_pylist())
