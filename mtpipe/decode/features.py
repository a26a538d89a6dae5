"""The features of whole derivations. A search keeps only weighted sums, so these are worked out afterwards."""

import numpy as np

from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import F32, I32, I64, Record
from mtpipe.core.jit import bare_helper, bare_inline, bare_kernel
from mtpipe.decode.options import COPY, FIRST_OFFER, GLUE, TOP, Model, Source
from mtpipe.grammar.packed import Packed
from mtpipe.lm.model import LN_10
from mtpipe.lm.state import UNKNOWN_WORD, Scorer, sentence_score

ABSENT = -1
SINGLES = ("lm_unknown", "is_glue_rule", "top", "pass_through", "word_count", "lattice")
GROUPS = ("lms", "searched", "offered", "words", "labels")
# The column of each single feature, or ABSENT, and the first column of each group. The grammar's come first.
COLUMNS = np.dtype([(name, np.int64) for name in (*SINGLES, *GROUPS)])


class Layout(Arenas):
    columns = Arena(COLUMNS)  # one record
    sentence = Arena(np.int32)  # room for a translation's LM indices


class Origins(Arenas):
    """Where each edge of a forest comes from."""

    rules = Arena(np.int64)
    spans = Arena(np.int32)  # its start and its end
    columns = Arena(np.float32)  # its values of the features that only the search knows
    first_word = Arena(np.int64)  # of the next edge, with a 0 in front
    words = Arena(np.int32)  # those of the lattice that it translates


@bare_inline
def add_origin(origins: Origins, rule: int, start: int, end: int) -> None:
    """Of the next edge, whose words of the lattice the caller has appended."""
    origins.rules.append(rule)
    origins.spans.append(start)
    origins.spans.append(end)
    origins.first_word.append(len(origins.words))


@bare_inline
def _count(row: F32, column: int, amount: float) -> None:
    if column != ABSENT:
        row[column] += amount


@bare_inline
def _add_stored(grammar: Packed, model: Model, columns: Record, rule: int, row: F32) -> None:
    reals, tallies = len(model.weights), len(model.tally_weights)
    for k in range(reals):
        row[k] += grammar.features[rule * reals + k]
    for k in range(tallies):
        row[reals + k] += grammar.tallies[rule * tallies + k]
    lhs = grammar.labels[grammar.label_offsets[rule]]
    if lhs < len(model.label_weights):
        row[columns.labels + lhs] += 1


@bare_inline
def _add_own(source: Source, columns: Record, rule: int, row: F32) -> None:
    if rule == GLUE:
        _count(row, columns.is_glue_rule, 1)
    elif rule == TOP:
        _count(row, columns.top, 1)
    elif rule == COPY:
        _count(row, columns.pass_through, 1)
        _count(row, columns.word_count, 1)
    elif rule <= FIRST_OFFER:
        index, width = FIRST_OFFER - rule, columns.words - columns.offered
        _count(row, columns.word_count, source.offers[index].end_word - source.offers[index].first_word)
        for k in range(width):
            row[columns.offered + k] += source.offered_features[index * width + k]


@bare_helper
def _lm_index(lm: Scorer, source: Source, word: int) -> int:
    if word < len(lm.index_of):
        return int(lm.index_of[word])
    for at in range(len(source.offered)):
        if source.offered[at] == word:
            return int(source.offered_indices[at])
    at = 0
    while source.words[at].target != word:
        at += 1
    return int(source.words[at].lm_index)


@bare_kernel
def add_word_features(
    lm: Scorer, model: Model, source: Source, layout: Layout, offsets: I64, words: I32, rows: F32
) -> None:
    columns, sentence = layout.columns[0], layout.sentence
    for index in range(len(rows)):
        sentence.fill(1, model.search[0].begin)
        for at in range(offsets[index], offsets[index + 1]):
            sentence.append(_lm_index(lm, source, words[at]))
            rows[index, columns.lm_unknown] += sentence[len(sentence) - 1] == UNKNOWN_WORD
            if words[at] < len(model.word_weights):
                rows[index, columns.words + words[at]] += 1
        sentence.append(model.search[0].end)
        for k in range(len(lm.calls)):
            rows[index, columns.lms + k] = LN_10 * sentence_score(lm, k, sentence)


@bare_kernel
def add_rule_features(
    grammar: Packed, model: Model, source: Source, layout: Layout, origins: Origins, offsets: I64, edges: I32, rows: F32
) -> None:
    columns = layout.columns[0]
    searched = columns.offered - columns.searched
    for index in range(len(rows)):
        row = rows[index]
        for edge in edges[offsets[index] : offsets[index + 1]]:
            if origins.rules[edge] >= 0:
                _add_stored(grammar, model, columns, origins.rules[edge], row)
            else:
                _add_own(source, columns, origins.rules[edge], row)
            for k in range(searched):
                row[columns.searched + k] += origins.columns[edge * searched + k]
            for at in range(origins.first_word[edge], origins.first_word[edge + 1]):
                _count(row, columns.lattice, source.words[origins.words[at]].score)
