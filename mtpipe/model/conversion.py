"""Another toolkit's grammar and weights, as the files that the estimate stage would have written."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.arrays import F32, rows_of
from mtpipe.core.errors import InputError
from mtpipe.core.files import made, write_json
from mtpipe.core.hashing import group
from mtpipe.decode.base import MISMATCHES
from mtpipe.decode.features import SINGLES
from mtpipe.grammar.formats.exported import BUILT_IN, WORD_COUNT, Weights
from mtpipe.grammar.formats.given import Given
from mtpipe.grammar.formats.glue import Glue, read_glue, weighted
from mtpipe.grammar.formats.parsing import BEGIN, Parsed, RuleParser
from mtpipe.grammar.formats.sorting import SCORE, sorted_buckets
from mtpipe.grammar.phrase.reordering import DISTORTION, LOG_PROBABILITIES, REORDERING, WIDTH
from mtpipe.grammar.rules import Columns, Rules, RuleTable
from mtpipe.model.lm_spelling import save_spelling
from mtpipe.model.packing import write_tables
from mtpipe.syntax.spans import X

MOST_FEATURES = 100  # each is a column, so beyond this a rule keeps only their weighted sum
_SUM = "rule_score"
_RESERVED = {*BUILT_IN, *SINGLES, *MISMATCHES, DISTORTION, *REORDERING, *Rules._fields, "label", "count"}
_EXAMPLES = 5
_NO_RULE = np.float32(-np.inf)  # the score of a line of the reordering table


class _Reader:
    """Reads the grammars, noting what they hold."""

    def __init__(self, given: Given) -> None:
        self._given, self.parser = given, RuleParser(given)
        self.weights = given.rule_weights if len(given.rule_weights) <= MOST_FEATURES else {}  # those with a column
        self.seen: dict[str, None] = {}  # names of features, in order
        self.lhs: set[int] = set()
        self.rules = 0

    def blocks(self) -> Iterator[RuleTable]:
        for table in self._given.tables:
            for parsed in () if table.is_glue else self.parser.parse(table):
                for side in parsed.rules[:2]:
                    remedy = "only glue rules may have <s> or </s>. Move the rule to the glue table, or take it out"
                    parsed.block.refuse(side.values >= BEGIN, remedy, rows_of(side.offsets))
                self.lhs.update(np.flatnonzero(np.bincount(parsed.rules.lhs())).tolist())
                self.rules += parsed.block.rows
                score = weighted(parsed, self._given.rule_weights).astype(np.float32)
                # A prefix keeps features apart from the table's own columns, whatever their names.
                columns = {f"={name}": column for name, column in zip(self.weights, self._dense(parsed), strict=True)}
                yield RuleTable(parsed.rules, {SCORE: score} | columns | self._orientations(parsed, False))
        if (phrases := self._given.phrases) and phrases.reordering:  # its lines are sorted along with the rules
            for parsed in self.parser.parse(phrases.reordering):
                zeros = np.zeros(parsed.block.rows, np.float32)
                columns = {SCORE: zeros + _NO_RULE} | {f"={name}": zeros for name in self.weights}
                yield RuleTable(parsed.rules, columns | self._orientations(parsed, True))

    def _orientations(self, parsed: Parsed, is_entry: bool) -> Columns:
        if not (phrases := self._given.phrases):
            return {}
        found = np.zeros((WIDTH, parsed.block.rows), np.float32)
        if is_entry:
            found[phrases.directions] = parsed.features.values.reshape(parsed.block.rows, -1).T
        return dict(zip(LOG_PROBABILITIES, found, strict=True))

    def _dense(self, parsed: Parsed) -> F32:
        names, name, row, values = parsed.features
        self.seen |= dict.fromkeys(names[index] for index in np.flatnonzero(np.bincount(name)))
        place = {feature: index for index, feature in enumerate(self.weights)}
        dense = np.zeros((len(place) + 1, parsed.block.rows), np.float32)  # the last row takes what has no weight
        dense[np.array([place.get(one, len(place)) for one in names], np.int64)[name], row] = values
        return dense[:-1]


def convert(given: Given, out: Path) -> dict[str, Any]:
    """Writes rules/, vocab/, labels.parquet and grammar.json, which has the weights. Returns counts and `notes`."""
    glue, reader = read_glue(given), _Reader(given)
    with tempfile.TemporaryDirectory(dir=out) as scratch:
        buckets = sorted_buckets(reader.blocks(), Path(scratch))
        if not reader.rules:
            raise InputError(f"{given.files[0]}: its grammar has no rules. Check the files that it names.")
        columns = {_own_name(name, reader): f"={name}" for name in reader.seen if name in reader.weights}
        rule_weights = {name: reader.weights[column[1:]] for name, column in columns.items()}
        if not columns:
            columns, rule_weights = {_SUM: SCORE}, {_SUM: 1.0}
        tables = map(_with_reordering, buckets) if given.phrases else buckets
        write_tables(out / "rules", (_with_columns(table, columns) for table in tables))

    parser = reader.parser
    for side, words in parser.words.items():
        _write_words(out / "vocab" / f"{side}.parquet", list(words))
    save_spelling(out / "vocab", given.toolkit, parser.irregular)
    swapped = {given.default_label: X, X: given.default_label}  # a copied word is an X here
    _write_words(out / "labels.parquet", [swapped.get(label, label) for label in parser.labels])
    copy = given.copy if glue.copy is None else glue.copy
    phrases = given.phrases.weights if given.phrases else {}
    weights = Weights(given.lm, given.lm_unknown, glue.weight, copy, given.word, rule_weights, phrases).by_name()
    description = {"features": [*columns, WORD_COUNT], "labelled": len(parser.labels) > 1, "weights": weights}
    write_json(out / "grammar.json", description | ({"kind": "phrase"} if given.phrases else {}))
    return {"rules": reader.rules, "labels": len(parser.labels), "notes": _notes(given, glue, reader)}


def _own_name(name: str, reader: _Reader) -> str:
    own = name
    while own in _RESERVED or (own != name and own in reader.seen):
        own = f"imported_{own}"
    return own


def _with_reordering(table: RuleTable) -> RuleTable:
    """The rules alone, each with the line of the reordering table that has its sides, if any."""
    pairs, is_entry = group(table.rules.target, group(table.rules.source)), table.columns[SCORE] == _NO_RULE
    entry = pairs.first.copy()
    entry[pairs.of_row[is_entry]] = np.flatnonzero(is_entry)
    table.columns.update({name: table.columns[name][entry[pairs.of_row]] for name in LOG_PROBABILITIES})
    return table.take(np.flatnonzero(~is_entry))


def _with_columns(table: RuleTable, columns: dict[str, str]) -> RuleTable:
    words = (table.rules.target.lengths() - table.rules.labels.lengths() + 1).astype(np.float32)
    features = {name: table.columns[old] for name, old in columns.items()} | {WORD_COUNT: words}
    return RuleTable(table.rules, features | {n: table.columns[n] for n in LOG_PROBABILITIES if n in table.columns})


def _write_words(path: Path, words: list[str]) -> None:
    pq.write_table(pa.table({"word": pa.array(words, pa.string())}), made(path))


def _some(names: list[str]) -> str:
    return ", ".join(names[:_EXAMPLES]) + (f" and {len(names) - _EXAMPLES:,} more" if names[_EXAMPLES:] else "")


def _notes(given: Given, glue: Glue, reader: _Reader) -> list[str]:
    notes, labels = [*given.notes, *glue.notes], list(reader.parser.labels)
    if unweighted := [name for name in reader.seen if name not in given.rule_weights]:
        notes.append(f"Features that have no weight are left out: {_some(unweighted)}.")
    if len(given.rule_weights) > MOST_FEATURES:
        notes.append(f"There are over {MOST_FEATURES} weights, so each rule keeps just its weighted sum, {_SUM}.")
    if glue.labels is None and not given.phrases:
        notes.append(
            f"The model has no glue. mtpipe accepts any label at the top, and glues at {glue.weight:g} a piece."
        )
    elif glue.labels and (
        unglued := [labels[label] for label in sorted(reader.lhs) if labels[label] not in glue.labels]
    ):
        notes.append(f"mtpipe glues every label, and the model has no glue for {_some(unglued)}.")
    return notes
