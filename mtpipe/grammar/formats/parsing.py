"""Lines of rules into tables, a block at a time. Python sees only each block's distinct tokens."""

import re
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import F64, I32, I64, Bools, offsets_of, places_of, rows_of, to_numpy
from mtpipe.core.ragged import Ragged
from mtpipe.grammar.formats.columns import line_blocks
from mtpipe.grammar.formats.fields import Block, Tokens
from mtpipe.grammar.formats.given import Given, Table
from mtpipe.grammar.formats.spelling import read_label, read_word, write_word
from mtpipe.grammar.rules import Rules
from mtpipe.text.pairs import LINK_SHIFT
from mtpipe.text.tokens import Tokenizer

BEGIN, END = 2**31 - 2, 2**31 - 1  # what stands for <s> and </s> in a side
_WORD, _GAP, _LHS, _BAD = range(4)  # kinds of token
_NONE = -1
_MOSES_FLOOR = -100
_NUMBERED = r"(?:,(?P<number>[1-9]\d?))?"
_GAPS = {
    "cdec": re.compile(rf"\[(?P<label>[^\[\],]+){_NUMBERED}\]"),
    "joshua": re.compile(rf"\[(?P<label>[^,]+){_NUMBERED}\]"),
}
_CDEC_TARGET_GAP = re.compile(r"\[(?:(?P<label>[^\[\],]+),)?(?P<number>[1-9]\d?)\]")
_MOSES_LABELS = re.compile(r"(?:\[(?P<source>.+?)\])?\[(?P<label>[^\[]+)\]")
_LINK = re.compile(r"(\d{1,4})-(\d{1,4})")
_MOSES_LAYOUT, _PHRASE_LAYOUT = "source [X] ||| target [X] ||| scores ||| links", "source ||| target ||| scores"
_NUMBERED_LAYOUT = "[X] ||| source ||| target ||| features"


class Features(NamedTuple):
    """All the values that a block's rules have."""

    names: list[str]
    name: I64  # of each value
    row: I64
    values: F64


class Parsed(NamedTuple):
    block: Block
    rules: Rules
    features: Features


class _Side(NamedTuple):
    tokens: Tokens
    kind: I32
    value: I32  # a word's id, or a gap's label, if it shows one
    number: I32  # that a gap shows, from 0

    @property
    def is_gap(self) -> Bools:
        return np.equal(self.kind, _GAP)


class RuleParser:
    """Numbers words and labels as they first appear. Label 0 is that of a copied word."""

    def __init__(self, given: Given) -> None:
        self._toolkit, self._phrases = given.toolkit, bool(given.phrases)
        self.labels = {given.default_label: 0}
        self.words: dict[str, dict[str, int]] = {"source": {}, "target": {}}
        self.irregular: dict[str, str] = {}  # target words that are not written as mtpipe would write them
        self._known: dict[str, dict[str, tuple[int, int, int]]] = {"source": {}, "target": {}}

    def parse(self, table: Table) -> Iterator[Parsed]:
        number, moses = 1, self._toolkit == "moses"
        layout = _PHRASE_LAYOUT if self._phrases else _MOSES_LAYOUT if moses else _NUMBERED_LAYOUT
        read = self._phrase_pairs if self._phrases else self._moses_rules if moses else self._numbered_rules
        for lines in line_blocks(table.path):
            block = Block(table.path, number, lines, spaced=not moses)
            number += len(lines)
            block.refuse(block.field_counts < 3, f"this is not a rule. Write {layout}")
            if block.rows:
                yield Parsed(block, read(block), self._features(block, block.field(2 if moses else 3), table))

    def _label(self, written: str) -> int:
        return self.labels.setdefault(read_label(written), len(self.labels))

    def _side(self, block: Block, field: int, name: str) -> _Side:
        tokens = Tokens.of(block.field(field))
        side = _Side(tokens, *tokens.mapped(partial(self._read_tokens, name)).T)
        remedy = "is not a gap or a label that mtpipe can read. Escape it, if it is a word"
        if self._phrases:
            remedy = "is a label, and a phrase-based model has none. Escape it, or set [search-algorithm] to 3"
        elif self._toolkit == "moses":
            remedy = "has a source label other than X. mtpipe takes string-to-tree and Hiero rules"
        block.refuse(side.kind == _BAD, remedy, tokens.row, tokens.text)
        return side

    def _read_tokens(self, side: str, distinct: list[str]) -> I32:
        known = self._known[side]
        new = [token for token in distinct if token not in known]
        words = [read_word(token, self._toolkit) for token in new]
        if side == "source" and new:  # as the input will be normalised
            cleaned = Tokenizer(tokenized=True).given_tokens(words).to_pylist()
            words = [parts[0] if len(parts) == 1 else word for word, parts in zip(words, cleaned, strict=True)]
        for token, word in zip(new, words, strict=True):
            known[token] = self._read_syntax(token, side) or (_WORD, self._word(token, word, side), _NONE)
        return np.array([known[token] for token in distinct], np.int32).reshape(-1, 3)

    def _word(self, token: str, word: str, side: str) -> int:
        if side == "target" and word not in self.words[side] and write_word(word, self._toolkit) != token:
            self.irregular[word] = token
        return self.words[side].setdefault(word, len(self.words[side]))

    def _read_syntax(self, token: str, side: str) -> tuple[int, int, int] | None:
        if token in ("<s>", "</s>") and self._toolkit != "cdec":
            return _WORD, BEGIN if token == "<s>" else END, _NONE
        if len(token) < 3 or token[0] != "[" or token[-1] != "]":
            return None
        if self._toolkit == "moses":
            found = _MOSES_LABELS.fullmatch(token)
            if self._phrases or not found or (found["source"] or (found["label"] if side == "source" else "X")) != "X":
                return _BAD, _NONE, _NONE
            return _GAP if found["source"] else _LHS, self._label(found["label"]), _NONE
        gap = _CDEC_TARGET_GAP if (self._toolkit, side) == ("cdec", "target") else _GAPS[self._toolkit]
        found = gap.fullmatch(token)
        if not found:  # cdec reads it as a word
            return None if self._toolkit == "cdec" else (_BAD, _NONE, _NONE)
        return _GAP, self._label(found["label"]) if found["label"] else _NONE, int(found["number"] or 0) - 1

    def _numbered_rules(self, block: Block) -> Rules:
        heads = Tokens.of(block.field(0))
        block.refuse(np.diff(heads.offsets) != 1, f"a rule starts with one label. Write {_NUMBERED_LAYOUT}")
        lhs = heads.mapped(lambda distinct: np.array([self._read_lhs(token) for token in distinct], np.int32))
        block.refuse(lhs == _NONE, "is not a label. Write it as [NP], with no comma", heads.row, heads.text)
        source, target = self._side(block, 1, "source"), self._side(block, 2, "target")
        gaps = _Gaps.of(source)
        if self._toolkit == "cdec":  # Joshua takes no notice of these numbers
            shown = source.number[source.is_gap]
            block.refuse((shown != _NONE) & (shown != gaps.number), "number the source gaps in order", gaps.row)
        links = _links(block, 4, source, target, checked=False)
        return _rules(block, lhs, source, target, gaps, target.number[target.is_gap], links)

    def _read_lhs(self, token: str) -> int:
        found = _GAPS[self._toolkit].fullmatch(token)
        return self._label(found["label"]) if found and not found["number"] else _NONE

    def _moses_rules(self, block: Block) -> Rules:
        (source, _), (target, lhs) = (_cut_lhs(block, self._side(block, *f)) for f in enumerate(("source", "target")))
        gaps, links = _Gaps.of(source), _links(block, 3, source, target, checked=True)
        number_at, paired = np.full(len(source.kind), _NONE), np.full(len(target.kind), _NONE)
        number_at[source.is_gap] = gaps.number
        paired[links.target] = number_at[links.source]
        return _rules(block, lhs, source, target, gaps, paired[target.is_gap], links)

    def _phrase_pairs(self, block: Block) -> Rules:
        source, target = self._side(block, 0, "source"), self._side(block, 1, "target")
        links, lhs = _links(block, 3, source, target, checked=False), np.zeros(block.rows, np.int32)
        return _rules(block, lhs, source, target, _Gaps.of(source), np.zeros(0, np.int64), links)

    def _features(self, block: Block, field: pa.Array, table: Table) -> Features:
        tokens = Tokens.of(pc.replace_substring(field, ";", " ") if self._toolkit == "cdec" else field)
        if self._toolkit == "moses":
            wrong = np.diff(tokens.offsets) != table.scores
            block.refuse(wrong, f"the config says that each rule has {table.scores} scores. Correct one or the other")
            values = block.numbers_in(tokens.text, tokens.row)
            block.refuse(values < 0, "is negative, and Moses' scores are probabilities", tokens.row, tokens.text)
            values = np.log(np.maximum(values, np.exp(_MOSES_FLOOR)))
            names, name = [f"{table.prefix}{k}" for k in range(table.scores or 0)], tokens.positions()
        else:
            parts = pc.split_pattern(tokens.text, "=", max_splits=1)
            bounds = to_numpy(parts.offsets, np.int64)
            values, unnamed = block.numbers_in(parts.values.take(bounds[1:] - 1), tokens.row), np.diff(bounds) == 1
            named, name = parts.values.take(bounds[:-1][~unnamed]).dictionary_encode(), tokens.positions()
            if self._toolkit == "joshua":  # which negates unnamed values, and counts only those
                before = offsets_of(unnamed)
                values, name = np.where(unnamed, -values, values), before[:-1] - before[tokens.offsets[tokens.row]]
            names = [f"{table.prefix}{k}" for k in range(name[unnamed].max(initial=-1) + 1)]
            name[~unnamed] = len(names) + to_numpy(named.indices, np.int64)
            names += named.dictionary.to_pylist()
        ones = len(table.counted_as) * block.rows
        return Features(
            [*names, *table.counted_as],
            np.concatenate([name, len(names) + np.arange(ones) // block.rows]),
            np.concatenate([tokens.row, np.arange(ones) % block.rows]),
            np.concatenate([values, np.ones(ones)]),
        )


class _Gaps(NamedTuple):
    """Those of the source sides."""

    offsets: I64  # of each rule's
    row: I64
    number: I64  # in its rule
    label: I32

    @staticmethod
    def of(source: _Side) -> _Gaps:
        offsets = offsets_of(source.is_gap)[source.tokens.offsets]
        return _Gaps(offsets, rows_of(offsets), places_of(offsets), source.value[source.is_gap])


class _Links(NamedTuple):
    row: I64
    packed: I64
    source: I64  # places among all the tokens of the block's sides
    target: I64


def _links(block: Block, field: int, source: _Side, target: _Side, checked: bool) -> _Links:
    """Unless `checked`, whatever is not a link within its rule is passed over: Thrax may put a count here."""

    def read(distinct: list[str]) -> I64:
        found = map(_LINK.fullmatch, distinct)
        return np.array([link.groups() if link else (_NONE, _NONE) for link in found], np.int64).reshape(-1, 2)

    tokens, sources, targets = Tokens.of(block.field(field)), source.tokens.offsets, target.tokens.offsets
    row, (left, right) = tokens.row, tokens.mapped(read).T
    good = (left != _NONE) & (left < np.diff(sources)[row]) & (right < np.diff(targets)[row])
    block.refuse(~good & checked, "is not a link within the rule. Write links as 0-1, from 0", row, tokens.text)
    row, left, right = row[good], left[good], right[good]
    return _Links(row, left << LINK_SHIFT | right, sources[row] + left, targets[row] + right)


def _cut_lhs(block: Block, side: _Side) -> tuple[_Side, I32]:
    """Each of Moses' sides ends with its label."""
    offsets, row, text = side.tokens
    is_lhs = side.kind == _LHS
    wrong = np.bincount(row[is_lhs], minlength=block.rows) != 1
    wrong[row[is_lhs]] |= np.flatnonzero(is_lhs) != offsets[row[is_lhs] + 1] - 1
    block.refuse(wrong, f"each side of a chart rule ends with its one label. Write {_MOSES_LAYOUT}")
    tokens = Tokens(offsets - np.arange(len(offsets)), row[~is_lhs], text.filter(~is_lhs))
    return _Side(tokens, *(column[~is_lhs] for column in side[1:])), side.value[is_lhs]


def _rules(
    block: Block, lhs: I32, source: _Side, target: _Side, gaps: _Gaps, order: np.ndarray, links: _Links
) -> Rules:
    """`order` has, for each target gap, the number of its source gap."""
    block.refuse(np.diff(source.tokens.offsets) == 0, "the source side is empty. Take the rule out")
    unpaired, row = "each source gap needs one target gap, with its label. Correct the gaps", target.tokens.row
    row = row[target.is_gap]
    block.refuse((order < 0) | (order >= np.diff(gaps.offsets)[row]), f"{unpaired} or their links", row)
    partner, shown = gaps.offsets[row] + order, target.value[target.is_gap]
    block.refuse(np.bincount(partner, minlength=len(gaps.row)) != 1, unpaired, gaps.row)
    block.refuse((shown != _NONE) & (shown != gaps.label[partner]), unpaired, row)

    symbols = source.value.copy(), target.value.copy()
    symbols[0][source.is_gap], symbols[1][target.is_gap] = ~gaps.number, ~order
    labels = Ragged(gaps.offsets + np.arange(block.rows + 1), np.insert(gaps.label, gaps.offsets[:-1], lhs))
    of_words = ~source.is_gap[links.source] & ~target.is_gap[links.target]
    kept = np.sort((links.row << 32 | links.packed)[of_words])
    word_links = Ragged(offsets_of(np.bincount(kept >> 32, minlength=block.rows)), kept.astype(np.int32))
    return Rules(
        Ragged(source.tokens.offsets, symbols[0]), Ragged(target.tokens.offsets, symbols[1]), labels, word_links
    )
