"""Estimating one modified Kneser-Ney language model.

Windows of text are shuffled into buckets once (see lm/ngrams.py). Each bucket is counted, and sends the tallies of its
contexts to the buckets that hold those as n-grams. When the discounts are known, each bucket writes its ARPA lines.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.arrays import I32
from mtpipe.core.files import made
from mtpipe.core.ragged import Ragged
from mtpipe.core.shuffle import bucket_count, read_bucket, write_buckets
from mtpipe.core.store import SCRATCH
from mtpipe.lm import kneser_ney, ngrams
from mtpipe.lm.arpa import Entries, Spellings, Writer, join_sections
from mtpipe.lm.bridge import build_binary, spell
from mtpipe.lm.kneser_ney import Discounts
from mtpipe.stages.batches import Numbered, read_sides
from mtpipe.stages.job import Job, Summary
from mtpipe.text.batches import batches_of, count_words
from mtpipe.text.vocabulary import read_words

WORDS_PER_BUCKET = 500_000
WORDS_PER_BATCH = 1_000_000


class Text(NamedTuple):
    batches: list[list[Path]]  # of shards
    words: int  # how many it has
    vocabularies: list[Path]  # end to end, they spell the model's words
    classes: Path | None = None  # for a model of classes, an array with the class of each word

    @staticmethod
    def of(shards: list[Path], vocabularies: list[Path]) -> "Text":
        sizes = [count_words(shard, "target") for shard in shards]
        return Text(batches_of(shards, sizes, math.ceil(sum(sizes) / WORDS_PER_BATCH)), sum(sizes), vocabularies)


class Layout(NamedTuple):
    output: Path  # where the files of earlier steps are
    folder: Path  # this model's scratch folder, inside that or inside a task's own
    order: int
    words: int  # the size of the vocabulary, with the special words
    batches: int
    buckets: int

    @property
    def scratch(self) -> Path:
        return self.output / self.folder

    def new(self, out: Path, name: str) -> Path:
        return made(out / self.folder / name)


def estimate(job: Job, text: Text, order: int, binary: str, arpa: str | None = None) -> Summary:
    """Writes the model under these names in the job's output."""
    words = ngrams.FIRST_WORD + sum(pq.read_metadata(path).num_rows for path in text.vocabularies)
    buckets = bucket_count(text.words, WORDS_PER_BUCKET)
    layout = Layout(job.output, Path(SCRATCH, binary), order, words, len(text.batches), buckets)
    arpa = arpa or str(layout.folder / "lm.arpa")

    job.map(_cut, enumerate(text.batches), text.classes, layout)
    counts_of_counts = np.sum(job.map(_count, range(buckets), layout), axis=0).tolist()
    unigrams, found_for_unigrams = job.call(_count_unigrams, text.vocabularies, layout)
    discounts = [kneser_ney.estimate_discounts(counts) for counts in (found_for_unigrams, *counts_of_counts)]
    totals = [unigrams, *np.sum(job.map(_smooth, range(buckets), layout, discounts), axis=0).tolist()]
    job.call(_join, arpa, totals, layout, discounts)
    job.call(_build_binary, job.output / arpa, binary)
    return {"order": order, "words": text.words, "ngrams": totals, "discounts": discounts}


def read_vocabulary(vocabularies: list[Path]) -> pa.Array:
    return pa.concat_arrays([read_words(path).cast(pa.large_string()) for path in vocabularies])


def _scatter(path: Path, names: Sequence[str], columns: I32, words: I32, buckets: int) -> None:
    """Sends each column to the bucket of its word."""
    schema = pa.schema([pa.field(name, pa.int32(), nullable=False) for name in names])
    write_buckets(path, (pa.table(list(part), schema=schema) for part in ngrams.split_columns(columns, words, buckets)))


def _gather(folder: Path, name: str, senders: int, bucket: int) -> I32:
    table = read_bucket([folder / f"{name}-{sender}.arrow" for sender in range(senders)], bucket)
    columns = np.empty(table.shape[::-1], np.int32)
    for row, column in zip(columns, table.columns, strict=True):
        np.concatenate([chunk.to_numpy() for chunk in column.chunks] or [row], out=row)
    return columns


def _cut(out: Path, batch: Numbered, classes: Path | None, layout: Layout) -> None:
    index, shards = batch
    [(offsets, words)] = read_sides(shards, "target")
    windows = ngrams.cut_windows(Ragged(offsets, np.load(classes)[words] if classes else words), layout.order)
    names = [f"back{back}" for back in range(layout.order)]
    _scatter(layout.new(out, f"windows-{index}.arrow"), names, windows, windows[1], layout.buckets)


def _count(out: Path, bucket: int, layout: Layout) -> list[list[int]]:
    """Returns the counts of counts for each order from 2."""
    windows = ngrams.sort_windows(_gather(layout.scratch, "windows", layout.batches, bucket), layout.words)
    np.save(layout.new(out, f"sorted-{bucket}.npy"), windows)
    bigrams, *longer = levels = ngrams.count_levels(windows, layout.words)
    last_words, seen_before = np.unique(bigrams.shorter, return_counts=True)
    np.savez(
        layout.new(out, f"words-{bucket}.npz"),
        last_words=last_words,
        seen_before=seen_before,
        contexts=windows[1].take(bigrams.context_windows()),
        tallies=bigrams.tally(),
    )
    if longer:
        tallies = [level.tally() for level in longer]
        lengths = np.repeat(np.arange(2, layout.order, dtype=np.int32), [tally.shape[1] for tally in tallies])
        homes = windows[2].take(np.concatenate([level.context_windows() for level in longer]))
        columns, names = np.vstack([lengths, np.hstack(tallies)]), ["length", *ngrams.TALLY]
        _scatter(layout.new(out, f"contexts-{bucket}.arrow"), names, columns, homes, layout.buckets)
    return [kneser_ney.count_counts(level.counts) for level in levels]


def _count_unigrams(out: Path, vocabularies: list[Path], layout: Layout) -> tuple[int, list[int]]:
    """Returns the number of unigrams and their counts of counts."""
    counts, tallies = np.zeros(layout.words, np.int32), np.zeros((len(ngrams.TALLY), layout.words), np.int32)
    for bucket in range(layout.buckets):
        with np.load(layout.scratch / f"words-{bucket}.npz") as part:
            counts[part["last_words"]] += part["seen_before"]
            tallies[:, part["contexts"]] = part["tallies"]
    special = pa.array(ngrams.SPECIAL_WORDS, pa.large_string())
    spellings = Spellings.of(pa.concat_arrays([special, spell(read_vocabulary(vocabularies))]))
    np.savez(layout.new(out, "words.npz"), counts=counts, tallies=tallies, **spellings._asdict())
    return int(np.count_nonzero(counts[ngrams.EOS :])) + len((ngrams.UNK, ngrams.BOS)), kneser_ney.count_counts(counts)


def _smooth(out: Path, bucket: int, layout: Layout, discounts: list[Discounts]) -> list[int]:
    """Writes a bucket's ARPA lines, and returns how many there are of each order from 2."""
    with np.load(layout.scratch / "words.npz") as words:
        writer = Writer(Spellings(words["offsets"], words["letters"]))
        probabilities = kneser_ney.unigram_probabilities(words["counts"], discounts[0])
    windows = np.load(layout.scratch / f"sorted-{bucket}.npy", mmap_mode="c")
    levels = ngrams.count_levels(windows, layout.words)
    if layout.order > 2:
        contexts = _gather(layout.scratch, "contexts", layout.buckets, bucket)
    for length, level in enumerate(levels, 2):
        probabilities = kneser_ney.interpolate(level, probabilities, discounts[length - 1])
        entries = Entries(windows[:length], level.window, probabilities, np.ones_like(probabilities))
        if length < layout.order:
            places = ngrams.in_context_order(windows[0].take(level.window), layout.words, layout.buckets)
            tallies = ngrams.take_columns(contexts[1:], np.flatnonzero(contexts[0] == length).astype(np.int32))
            entries.backoffs[places] = kneser_ney.backoffs(tallies, discounts[length])
        writer.write(layout.new(out, f"{length}-grams-{bucket}.txt"), entries)
    return [len(level.counts) for level in levels]


def _join(out: Path, arpa: str, totals: list[int], layout: Layout, discounts: list[Discounts]) -> None:
    with np.load(layout.scratch / "words.npz") as words:
        writer = Writer(Spellings(words["offsets"], words["letters"]))
        probabilities = kneser_ney.unigram_probabilities(words["counts"], discounts[0])
        tallies = words["tallies"]
    contexts, listed = tallies[0] > 0, np.flatnonzero(probabilities).astype(np.int32)
    backoffs = np.ones_like(probabilities)
    backoffs[contexts] = kneser_ney.backoffs(tallies[:, contexts], discounts[1])
    unigrams, windows = layout.new(out, "1-grams.txt"), np.arange(layout.words, dtype=np.int32).reshape(1, -1)
    writer.write(unigrams, Entries(windows, listed, probabilities[listed], backoffs[listed]))
    longer = [
        [layout.scratch / f"{length}-grams-{bucket}.txt" for bucket in range(layout.buckets)]
        for length in range(2, layout.order + 1)
    ]
    join_sections(out / arpa, totals, [[unigrams], *longer])


def _build_binary(out: Path, arpa: Path, binary: str) -> None:
    build_binary(arpa, made(out / binary))
