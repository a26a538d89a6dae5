"""Trains a parser on treebanks.

Text to be parsed is rarely as tidy as a treebank, so each epoch varies it: sentences lose their case or their last
punctuation mark, and words and short phrases stand alone, as in titles and dictionaries. Extra treebanks may follow
other conventions: each has an embedding of its own that marks its words in training, and never in parsing.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import F64, I32, I64, Bools, to_numpy
from mtpipe.core.errors import InputError
from mtpipe.syntax.brackets import score_brackets
from mtpipe.syntax.chart import NO_PHRASE, Spans
from mtpipe.syntax.network.batches import MAX_WORDS, Batch
from mtpipe.syntax.network.learning import Lesson, fit, shuffled_batches
from mtpipe.syntax.network.spelling import ABSENT, Spelling
from mtpipe.syntax.network.storage import check_writable
from mtpipe.syntax.network.tape import IGNORED, Tape
from mtpipe.syntax.parser import Parser, span_places, teach_spans
from mtpipe.syntax.tagger import Tagger
from mtpipe.syntax.treebank import Answers, Treebank, answers
from mtpipe.text.tokens import as_lists

log = logging.getLogger(__name__)

EPOCHS = 50
_LOWER_CASE, _LOWER_FIRST, _UNPUNCTUATED = 0.5, 0.3, 0.15  # shares of the sentences
_PHRASES, _PHRASE_WORDS = 0.2, 5  # phrases for each sentence, and their greatest length
_ENTRIES = 0.4  # single words for each sentence
_EXTRA_WORDS = 0.75  # the most that an extra treebank gives to an epoch, for each word of the main ones


def train_parser(
    treebanks: Sequence[Path | str],
    output: Path,
    extra: Sequence[Path | str] = (),
    dev: Path | str | None = None,
    epochs: int = EPOCHS,
    seed: int = 0,
) -> Parser:
    """Writes a parser with the labels and conventions of `treebanks`. Its score on `dev` is logged every epoch."""
    if not treebanks or epochs < 1:
        raise InputError("Training a parser needs at least one treebank and one epoch.")
    check_writable(output)
    held_out = Treebank.read([dev]) if dev else None
    rng = np.random.default_rng(seed)
    course = _Course.plan(Treebank.read([*treebanks, *extra]), len(treebanks), rng)
    for epoch, loss in enumerate(fit(course.parser.tagger.weights, course.lessons, epochs, rng), 1):
        message = f"Epoch {epoch} of {epochs}: loss {loss:,.0f}"
        if held_out:
            score = score_brackets(held_out.trees, course.parser.parse(held_out.words))
            message += f"; on dev, bracket F1 {score.f1:.2f} and tags {score.tagging:.2f}"
        log.info(message)
    course.parser.save(output)
    return course.parser


class _Entries(NamedTuple):
    """Each token as a dictionary would list it."""

    slot: I64
    label: I32  # the commonest phrase that a word with its tag makes alone
    chance: F64  # of being drawn, which favours rare words

    @staticmethod
    def of(gold: Answers, tokens: pa.Array, weights: F64) -> _Entries:
        slot = np.flatnonzero(gold.spans.end - gold.spans.start == 1)
        label, counts = gold.spans.label[slot], np.zeros((len(gold.tags), len(gold.chains)))
        alone = (label > NO_PHRASE) & (gold.tag != IGNORED)
        np.add.at(counts, (gold.tag[alone], label[alone]), weights[alone])
        usual = np.where(gold.tag == IGNORED, IGNORED, counts.argmax(axis=1)[gold.tag]).astype(np.int32)
        word = to_numpy(pc.utf8_lower(tokens).dictionary_encode().indices, np.int64)
        chance = weights / (1 + np.bincount(word, weights)[word])
        return _Entries(slot, usual, chance / chance.sum())


@dataclass(frozen=True)
class _Course:
    """An example is a subtree, named by the slot of its top span in `gold.spans`."""

    parser: Parser
    gold: Answers
    features: I32  # [as written or in lower case, token, kind]
    mark: I32  # each token's treebank, as a row of the embedding; ABSENT for the main ones
    is_punctuation: Bools  # of each token
    chance: F64  # that a sentence is in an epoch
    phrases: I64  # the slots of the main treebanks' short phrases
    entries: _Entries
    rng: np.random.Generator

    @staticmethod
    def plan(bank: Treebank, main_files: int, rng: np.random.Generator) -> _Course:
        source = np.maximum(bank.file + 1 - main_files, 0)
        main_trees = int(np.count_nonzero(source == 0))
        gold = answers(bank.trees, main_trees)
        lengths = np.diff(gold.offsets)
        if lengths[:main_trees].min() > MAX_WORDS:
            raise InputError(f"Every tree has more than {MAX_WORDS} words. Give one tree for each sentence.")
        words = np.bincount(source, lengths)
        chance = np.where(source > 0, np.minimum(_EXTRA_WORDS * words[0] / words[source], 1), 1) * (
            lengths <= MAX_WORDS
        )

        known = Spelling.learn(bank.words, chance).names
        spelling = Spelling(pa.concat_arrays([known, pa.array([f"extra {n}" for n in range(len(words))])]))
        tokens = bank.words.flatten()
        lower = as_lists(gold.offsets, pc.utf8_lower(tokens))
        start, end, label = (column[: 2 * gold.offsets[main_trees]] for column in gold.spans)
        return _Course(
            Parser.untrained(Tagger.untrained(spelling, gold.tags, rng), gold.chains, rng),
            gold,
            np.stack([spelling.features(bank.words), spelling.features(lower)]),
            np.repeat(np.where(source > 0, len(known) + source, ABSENT), lengths).astype(np.int32),
            to_numpy(pc.match_substring_regex(tokens, r"^\p{P}+$"), np.bool_),
            chance,
            np.flatnonzero((label != NO_PHRASE) & (end - start <= _PHRASE_WORDS)),
            _Entries.of(gold, tokens, np.repeat(chance, lengths)),
            rng,
        )

    def lessons(self) -> list[Lesson]:
        rng, (start, end, label) = self.rng, self.gold.spans
        roots = 2 * self.gold.offsets[:-1][rng.random(len(self.chance)) < self.chance]
        # Children group from the left, so a sentence without its last word is its root's first child.
        ends_in_mark = self.is_punctuation[end[roots] - 1] & (end[roots + 1] == end[roots] - 1) & (end[roots + 1] > 0)
        tops = roots + (ends_in_mark & (rng.random(len(roots)) < _UNPUNCTUATED))
        top_labels = np.where(label[tops] == NO_PHRASE, label[roots], label[tops])
        phrases = rng.permutation(self.phrases)[: int(_PHRASES * len(roots))]
        words = rng.choice(len(self.entries.slot), int(_ENTRIES * len(roots)), p=self.entries.chance)
        tops = np.concatenate([tops, phrases, self.entries.slot[words]])
        top_labels = np.concatenate([top_labels, label[phrases], self.entries.label[words]])
        batches = shuffled_batches((end[tops] - start[tops]).astype(np.int64), rng)
        return [partial(self._teach, tops[some], top_labels[some]) for some in batches]

    def _teach(self, tops: I64, top_labels: I32, tape: Tape) -> None:
        start, end, label = self.gold.spans
        batch = Batch(start[tops].astype(np.int64), (end[tops] - start[tops]).astype(np.int64))
        tokens = batch.tokens()
        lower = np.resize(self.rng.random(batch.width) < _LOWER_CASE, len(tokens))
        lower[: batch.width] |= self.rng.random(batch.width) < _LOWER_FIRST
        features = self.features[lower.astype(np.int64), tokens]
        states = self.parser.tagger.teach(tape, batch, features, self.gold.tag[tokens], self.mark[tokens])
        sentence, place = span_places(batch)
        slots, first = tops[sentence] + place, start[tops][sentence]
        labels = np.where(place == 0, top_labels[sentence], label[slots])
        teach_spans(tape, batch, states, Spans(start[slots] - first, end[slots] - first, labels))
