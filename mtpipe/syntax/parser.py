"""The constituency parser: brackets first, then their labels, both from the tagger's states.

It follows the two-stage CRF parser of Zhang, Zhou and Li (2020). A fence is the place before, between or after
words. A span's score is a bilinear function of its two fences, and CKY finds the best binary tree; a small
feed-forward layer then labels the spans of that tree alone.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import F32, I64, offsets_of, one_chunk, places_of, rows_of
from mtpipe.core.ragged import Ragged
from mtpipe.syntax.chart import Spans, best_spans, span_chances, unbinarised
from mtpipe.syntax.network.batches import Batch, token_offsets
from mtpipe.syntax.network.storage import load_model, save_model
from mtpipe.syntax.network.tape import Tape, Value, dense_weights
from mtpipe.syntax.penn import write_trees
from mtpipe.syntax.tagger import DROPOUT, UNITS, Tagger
from mtpipe.syntax.trees import ROOT, Trees
from mtpipe.text.tokens import split, tokenize

ENGLISH = Path(__file__).parent / "models" / "english.npz"
_SPAN_UNITS, _LABEL_UNITS = 192, 128
_BLOCK_CHARACTERS = 500_000

type Sentences = pa.ListArray | Sequence[Sequence[str]]


@dataclass(frozen=True)
class Parser:
    tagger: Tagger  # holds all the weights
    chains: list[list[str]]  # the phrases that each span label stands for

    @staticmethod
    def untrained(tagger: Tagger, chains: list[list[str]], rng: np.random.Generator) -> Parser:
        weights = tagger.weights | dense_weights("span", _SPAN_UNITS, _SPAN_UNITS, rng, gain=0.1)
        weights |= dense_weights("label", _LABEL_UNITS, len(chains), rng)
        for side in ("start", "end"):
            weights |= dense_weights(f"span.{side}", 2 * UNITS, _SPAN_UNITS, rng)
            weights |= dense_weights(f"label.{side}", 2 * UNITS, _LABEL_UNITS, rng)
        return Parser(Tagger(tagger.spelling, tagger.tags, weights), chains)

    @staticmethod
    def load(path: Path | str | None = None) -> Parser:
        """A model that `mtpipe train-parser` wrote, or else the English one in the package."""
        header, weights = load_model(path or ENGLISH, "parser")
        return Parser(Tagger.restore(header, weights), header["chains"])

    def save(self, path: Path) -> None:
        save_model(path, "parser", self.tagger.header() | {"chains": self.chains}, self.tagger.weights)

    def parse(self, sentences: Sentences) -> Trees:
        """A tree for each list of tokens. An empty list has a tree of no nodes."""
        sentences = _as_arrow(sentences)
        offsets = token_offsets(sentences)
        tags, spans = np.empty(offsets[-1], np.int32), Spans.blank(2 * offsets[-1])
        for batch, tape, states in self.tagger.run(sentences, tags):
            fences = _fences(tape, batch, states)
            best = best_spans(_span_scores(tape, batch, fences).data, batch.lengths)
            sentence, place = span_places(batch)
            first = batch.first[sentence]
            slots = 2 * first + place
            spans.start[slots], spans.end[slots] = first + best.start, first + best.end
            spans.label[slots] = _label_scores(tape, batch, fences, best).data.argmax(axis=1)
        labels = list(dict.fromkeys([*self.tagger.tags, ROOT, *(name for chain in self.chains for name in chain)]))
        chains = Ragged.from_lists([labels.index(name) for name in chain] for chain in self.chains)
        return Trees(unbinarised(offsets, spans, chains, tags, labels.index(ROOT)), labels)

    def bracket(self, sentences: Sentences) -> list[str]:
        """The same trees as text, one line each."""
        sentences = _as_arrow(sentences)
        return write_trees(self.parse(sentences), sentences)

    def parse_lines(
        self, lines: Iterable[str], language: str = "en", *, tokenized: bool = False, line_by_line: bool = False
    ) -> Iterator[list[str]]:
        """Tokenises and parses any amount of text, and yields its bracketed trees a block at a time."""
        for block in _blocks(lines, 0 if line_by_line else _BLOCK_CHARACTERS):
            yield self.bracket(split(block) if tokenized else tokenize(block, language))


def _blocks(lines: Iterable[str], characters: int) -> Iterator[list[str]]:
    block, size = [], 0
    for line in lines:
        block.append(line)
        size += len(line) + 1
        if size > characters:
            yield block
            block, size = [], 0
    if block:
        yield block


def teach_spans(tape: Tape, batch: Batch, states: Value, gold: Spans) -> None:
    """Notes the loss of a batch's binary trees, given one after another, and of their labels."""
    fences = _fences(tape, batch, states)
    scores = _span_scores(tape, batch, fences)
    gradient, log_partition = span_chances(scores.data, batch.lengths)
    cells = span_places(batch)[0], gold.start, gold.end
    gradient[cells] -= 1
    scores.receive(gradient)
    tape.loss += log_partition - float(scores.data[cells].sum())
    tape.expect(_label_scores(tape, batch, fences, gold), gold.label)


def span_places(batch: Batch) -> tuple[I64, I64]:
    """For each span of a batch's binary trees: its sentence, and its place in that sentence's tree."""
    offsets = offsets_of(2 * batch.lengths - 1)
    return rows_of(offsets), places_of(offsets)


def _as_arrow(sentences: Sentences) -> pa.ListArray:
    if isinstance(sentences, pa.Array | pa.ChunkedArray):
        return one_chunk(sentences).cast(pa.list_(pa.string()))
    if any(isinstance(sentence, str) for sentence in sentences):
        raise TypeError("Each sentence must be a list of tokens, not a string.")
    return pa.array(sentences, pa.list_(pa.string()))


def _fences(tape: Tape, batch: Batch, states: Value) -> Value:
    """[fence and sentence, unit]: the forward state of the word before, and the backward state of the word after."""
    width, units = batch.width, states.data.shape[1] // 2
    fences = np.zeros((len(states.data) + width, 2 * units), np.float32)
    fences[width:, :units], fences[:-width, units:] = states.data[:, :units], states.data[:, units:]
    return tape.record(fences, lambda d: states.receive(np.hstack([d[width:, :units], d[:-width, units:]])))


def _span_scores(tape: Tape, batch: Batch, fences: Value) -> Value:
    """[sentence, start, end]"""
    starts, ends = (
        tape.dropout(tape.relu(tape.dense(f"span.{side}", fences)), DROPOUT, batch.width) for side in ("start", "end")
    )
    starts = tape.dense("span", starts)
    left, right = (
        tape.rounded(x.data).reshape(-1, batch.width, x.data.shape[1]).swapaxes(0, 1) for x in (starts, ends)
    )

    def backward(gradient: F32) -> None:
        starts.receive((gradient @ right).swapaxes(0, 1).reshape(starts.data.shape))
        ends.receive((gradient.swapaxes(1, 2) @ left).swapaxes(0, 1).reshape(ends.data.shape))

    return tape.record(np.ascontiguousarray(tape.product(left, right.swapaxes(1, 2))), backward)


def _label_scores(tape: Tape, batch: Batch, fences: Value, spans: Spans) -> Value:
    sentence = span_places(batch)[0]
    starts = tape.take(tape.dense("label.start", fences), spans.start * batch.width + sentence)
    ends = tape.take(tape.dense("label.end", fences), spans.end * batch.width + sentence)
    return tape.dense("label", tape.relu(tape.add(starts, ends)))
