"""Trains an entity tagger on a little tagged text, a gazetteer and plain text, by self-training.

A teacher learns from the tagged text as it is written, and tags the plain text, where capitals show it the names. The
student learns from both texts as written, in smart case and in lower case, and from words that stand alone.
"""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import F64, I64, offsets_of, places_of, rows_of
from mtpipe.core.errors import InputError
from mtpipe.syntax.network.batches import token_offsets
from mtpipe.syntax.network.storage import check_writable
from mtpipe.syntax.semantics.bio import DOCUMENT, read_tags, split_tags
from mtpipe.syntax.semantics.entities import EntityTagger, Knowledge, read_names
from mtpipe.syntax.semantics.marks import UNMARKED, Marks
from mtpipe.syntax.tagger import Size, Tagger
from mtpipe.text.case import first_words, recase, usual_forms
from mtpipe.text.reading import read_lines
from mtpipe.text.tokens import as_lists, tokenize

log = logging.getLogger(__name__)

GAZETTEER = Path(__file__).parent / "gazetteer.tsv"
EPOCHS = 24  # passes over the tagged text
_CASES = ("as written", "smart", "lower")
_SIZE = Size(embedding=48, units=64)
_COPIES = 2  # of the tagged text in each case, for one pass over the plain text
_PLAIN_WEIGHT = 0.4  # of a word in plain text, when the features are chosen
_ALONE = 0.04  # words and names that stand alone, for each token


class _Text(NamedTuple):
    words: pa.ListArray
    tags: pa.ListArray

    def take(self, rows: I64) -> _Text:
        return _Text(self.words.take(rows), self.tags.take(rows))

    def cased(self, case: str, forms: pa.Table) -> _Text:
        words = self.words.flatten()
        if case != "as written":
            words = pc.utf8_lower(words) if case == "lower" else recase(words, first_words(self.words), forms)
        return _Text(as_lists(token_offsets(self.words), words), self.tags)


def train_tagger(
    tagged: str | Path,
    output: Path,
    plain: Sequence[str | Path] = (),
    names: Sequence[str | Path] = (),
    hold_out: int = 0,
    language: str = "en",
    epochs: int = EPOCHS,
    seed: int = 0,
) -> dict[str, dict[str, float]]:
    """Writes a tagger. With `hold_out` = n, every n-th document is left out, and their scores are returned by case."""
    if epochs < 1 or hold_out == 1 or hold_out < 0:
        raise InputError("Training a tagger needs one epoch or more, and can hold out at most every second document.")
    check_writable(output)
    text, document = _read(tagged)
    held = (document + 1) % hold_out == 0 if hold_out else np.zeros(len(document), np.bool_)
    if hold_out and not held.any():
        raise InputError(f"{tagged} has fewer than {hold_out} documents. Start each with a line {DOCUMENT}.")
    gold, rng = text.take(np.flatnonzero(~held)), np.random.default_rng(seed)
    lines = list(dict.fromkeys(line for path in plain for line in read_lines(path)))
    untagged = tokenize(lines, language)
    knowledge = Knowledge(read_names([GAZETTEER, *names], language), _forms(untagged))

    copies = min(_COPIES, -(-epochs // len(_CASES)))
    parts = [(gold.cased(case, knowledge.forms), 1 / (copies * len(_CASES))) for case in _CASES] * copies
    passes = max(epochs // len(parts), 1)
    if lines:
        log.info("Training the teacher.")
        teacher = _fit([(gold, 1)], knowledge, epochs, seed)
        silver = _Text(untagged, teacher.find(untagged).to_tags(token_offsets(untagged)))
        shares = np.array_split(rng.permutation(len(untagged)), len(_CASES))
        for case, rows in zip(_CASES, shares, strict=True):
            parts.append((silver.take(rows).cased(case, knowledge.forms), _PLAIN_WEIGHT))
    log.info("Training the tagger.")
    tagger = _fit(parts + [(_alone(part, rng), 0) for part, _ in parts], knowledge, passes, seed)
    tagger.save(output)
    tests = {case: text.take(np.flatnonzero(held)).cased(case, knowledge.forms) for case in _CASES if hold_out}
    return {case: score_marks(Marks.from_tags(test.tags), tagger.find(test.words)) for case, test in tests.items()}


def score_marks(gold: Marks, found: Marks) -> dict[str, float]:
    """Precision, recall and F1 in percent. A mark is right if its tokens and its kind are."""
    wanted, given = (set(zip(m.start, m.end, m.kind.to_pylist(), strict=True)) for m in (gold, found))
    sizes = {"precision": len(given), "recall": len(wanted), "f1": (len(given) + len(wanted)) / 2}
    return {name: 100 * len(wanted & given) / max(size, 1) for name, size in sizes.items()}


def _read(path: str | Path) -> tuple[_Text, I64]:
    """The sentences with BIO tags, and the document of each."""
    lines = list(read_lines(path))
    entries = [entry for entry in split_tags(lines, str(path)) if entry[1].strip()]
    tags, words = read_tags([text for _, text in entries])
    if not entries or pc.any(pc.equal(words.flatten(), "")).as_py():
        raise InputError(f"{path} has no words with tags. Give a word and its tag on each line.")
    starts = [number for number, line in enumerate(lines, 1) if line.startswith(DOCUMENT)]
    document = np.unique(np.searchsorted(starts, [number for number, _ in entries]), return_inverse=True)[1]
    return _Text(words, Marks.from_tags(tags).to_tags(token_offsets(tags))), document


def _forms(sentences: pa.ListArray) -> pa.Table:
    """The usual forms of the words that recur, so that training also meets words without one."""
    tokens = pa.table({"word": sentences.flatten(), "first": first_words(sentences)})
    counts = tokens.group_by(["word", "first"], use_threads=False).aggregate([([], "count_all")])
    counts = counts.select(["word", "first", "count_all"]).rename_columns(["word", "first", "count"])
    return usual_forms(counts.filter(pc.greater(counts["count"], 1)))


def _alone(text: _Text, rng: np.random.Generator) -> _Text:
    """Some words, or the names that they are in, as the entries of a dictionary. Rare words are likelier."""
    marks, words = Marks.from_tags(text.tags), text.words.flatten()
    if not len(words):
        return text
    word = np.asarray(words.dictionary_encode().indices)
    chance: F64 = 1 / np.bincount(word)[word]
    token = rng.choice(len(word), int(_ALONE * len(word)), p=chance / chance.sum())
    mark = marks.at_tokens(len(word))[token]
    start = np.where(mark == UNMARKED, token, np.append(marks.start, 0)[mark])
    offsets = offsets_of(np.where(mark == UNMARKED, 1, np.append(marks.end - marks.start, 0)[mark]))
    tokens = start[rows_of(offsets)] + places_of(offsets)
    return _Text(*(as_lists(offsets, column.flatten().take(tokens)) for column in text))


def _fit(parts: list[tuple[_Text, float]], knowledge: Knowledge, epochs: int, seed: int) -> EntityTagger:
    words, tags = (pa.concat_arrays(column) for column in zip(*(text for text, _ in parts), strict=True))
    weights = np.concatenate([np.full(len(text.words), weight) for text, weight in parts])
    hints = knowledge.hints(words)
    return EntityTagger(Tagger.train(words, tags, epochs, seed, hints=hints, weights=weights, size=_SIZE), knowledge)
