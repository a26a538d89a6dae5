"""Estimating one modified Kneser-Ney language model.

Windows of text are shuffled into buckets once (see lm/ngrams.py). Each bucket is counted, which gives the discounts.
Then it is smoothed, and sends the back-off weights of its contexts to the buckets that hold those as n-grams. ARPA text
is several times the size of all that, and writing it costs more than making it, so it is written once, by one task.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.arrays import I32
from mtpipe.core.files import made
from mtpipe.core.ragged import Ragged
from mtpipe.core.shuffle import bucket_count, read_bucket, write_buckets
from mtpipe.lm import kneser_ney, ngrams
from mtpipe.lm.arpa import Entries, Spellings, write_arpa
from mtpipe.lm.binary import write_binary
from mtpipe.lm.bridge import spell
from mtpipe.lm.kneser_ney import Discounts
from mtpipe.stages.batches import Numbered, read_sides
from mtpipe.stages.job import Job, Summary
from mtpipe.stages.scratch import Scratch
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
    def of(shards: list[Path], vocabularies: list[Path]) -> Text:
        sizes = [count_words(shard, "target") for shard in shards]
        return Text(batches_of(shards, sizes, math.ceil(sum(sizes) / WORDS_PER_BATCH)), sum(sizes), vocabularies)


class Layout(NamedTuple):
    scratch: Scratch
    order: int
    words: int  # the size of the vocabulary, with the special words
    batches: int
    buckets: int


def estimate(job: Job, text: Text, order: int, binary: str, arpa: str | None = None) -> Summary:
    """Writes the model under these names in the job's output."""
    words = ngrams.FIRST_WORD + sum(pq.read_metadata(path).num_rows for path in text.vocabularies)
    buckets = bucket_count(text.words, WORDS_PER_BUCKET)
    layout = Layout(Scratch(job.output, binary), order, words, len(text.batches), buckets)

    job.map(_cut, enumerate(text.batches), text.classes, layout)
    counts_of_counts = np.sum(job.map(_count, range(buckets), layout), axis=0).tolist()
    unigrams, found_for_unigrams = job.call(_count_unigrams, layout)
    discounts = [kneser_ney.estimate_discounts(counts) for counts in (found_for_unigrams, *counts_of_counts)]
    totals = [unigrams, *np.sum(job.map(_smooth, range(buckets), layout, discounts), axis=0).tolist()]
    job.map(_place_backoffs, range(buckets), layout)
    if arpa:
        job.call(_write_arpa, arpa, text.vocabularies, totals, layout, discounts[1])
    job.call(_write_binary, binary, text.vocabularies, totals, layout, discounts[1])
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
    _scatter(layout.scratch.new(out, f"windows-{index}.arrow"), names, windows, windows[1], layout.buckets)


def _count(out: Path, bucket: int, layout: Layout) -> list[list[int]]:
    """Returns the counts of counts for each order from 2."""
    windows = ngrams.sort_windows(_gather(layout.scratch.path, "windows", layout.batches, bucket), layout.words)
    layout.scratch.save(out, f"sorted-{bucket}", windows)
    bigrams, *_ = levels = ngrams.count_levels(windows, layout.words)
    last_words, seen_before = np.unique(bigrams.shorter, return_counts=True)
    np.savez(
        layout.scratch.new(out, f"words-{bucket}.npz"),
        last_words=last_words,
        seen_before=seen_before,
        contexts=windows[1].take(bigrams.context_windows()),
        tallies=bigrams.tally(),
    )
    return [kneser_ney.count_counts(level.counts) for level in levels]


def _count_unigrams(out: Path, layout: Layout) -> tuple[int, list[int]]:
    """Returns the number of unigrams and their counts of counts."""
    counts, tallies = np.zeros(layout.words, np.int32), np.zeros((len(ngrams.TALLY), layout.words), np.int32)
    for bucket in range(layout.buckets):
        with np.load(layout.scratch.path / f"words-{bucket}.npz") as part:
            counts[part["last_words"]] += part["seen_before"]
            tallies[:, part["contexts"]] = part["tallies"]
    found = kneser_ney.count_counts(counts)
    probabilities = kneser_ney.unigram_probabilities(counts, kneser_ney.estimate_discounts(found))
    layout.scratch.save(out, "unigrams", probabilities)
    layout.scratch.save(out, "tallies", tallies)
    return int(np.count_nonzero(counts[ngrams.EOS :])) + len((ngrams.UNK, ngrams.BOS)), found


def _smooth(out: Path, bucket: int, layout: Layout, discounts: list[Discounts]) -> list[int]:
    """Returns how many n-grams the bucket has of each order from 2."""
    probabilities, windows = layout.scratch.mapped("unigrams"), layout.scratch.mapped(f"sorted-{bucket}")
    levels = ngrams.count_levels(windows, layout.words)
    for length, level in enumerate(levels, 2):
        probabilities, backoffs = kneser_ney.interpolate(level, probabilities, discounts[length - 1])
        layout.scratch.save(out, f"window-{length}-{bucket}", level.window)
        layout.scratch.save(out, f"probabilities-{length}-{bucket}", probabilities)
        if length > 2:
            path = layout.scratch.new(out, f"contexts-{length - 1}-{bucket}.arrow")
            homes = windows[2].take(level.context_windows())
            _scatter(path, ["backoff"], backoffs.view(np.int32).reshape(1, -1), homes, layout.buckets)
    return [len(level.counts) for level in levels]


def _place_backoffs(out: Path, bucket: int, layout: Layout) -> None:
    windows = layout.scratch.mapped(f"sorted-{bucket}")
    for length in range(2, layout.order):
        last_words = windows[0].take(layout.scratch.mapped(f"window-{length}-{bucket}"))
        [arrived] = _gather(layout.scratch.path, f"contexts-{length}", layout.buckets, bucket).view(np.float32)
        backoffs = np.ones(len(last_words), np.float32)
        backoffs[ngrams.in_context_order(last_words, layout.words, layout.buckets)] = arrived
        layout.scratch.save(out, f"backoffs-{length}-{bucket}", backoffs)


def _write_arpa(
    out: Path, name: str, vocabularies: list[Path], totals: list[int], layout: Layout, bigram_discounts: Discounts
) -> None:
    write_arpa(made(out / name), _spellings(vocabularies), totals, _sections(layout, bigram_discounts))


def _write_binary(
    out: Path, name: str, vocabularies: list[Path], totals: list[int], layout: Layout, bigram_discounts: Discounts
) -> None:
    unk_seen = layout.scratch.mapped("tallies")[0, ngrams.UNK] > 0
    write_binary(made(out / name), _spellings(vocabularies), totals, _sections(layout, bigram_discounts), unk_seen)


def _spellings(vocabularies: list[Path]) -> Spellings:
    special = pa.array(ngrams.SPECIAL_WORDS, pa.large_string())
    return Spellings.of(pa.concat_arrays([special, spell(read_vocabulary(vocabularies))]))


def _sections(layout: Layout, bigram_discounts: Discounts) -> list[Iterable[Entries]]:
    return [[_unigrams(layout, bigram_discounts)], *(_entries(length, layout) for length in range(2, layout.order + 1))]


def _unigrams(layout: Layout, bigram_discounts: Discounts) -> Entries:
    probabilities, tallies = layout.scratch.mapped("unigrams"), layout.scratch.mapped("tallies")
    contexts, listed = tallies[0] > 0, np.flatnonzero(probabilities).astype(np.int32)
    backoffs = np.ones_like(probabilities)
    backoffs[contexts] = kneser_ney.backoffs(tallies[:, contexts], bigram_discounts)
    windows = np.arange(layout.words, dtype=np.int32).reshape(1, -1)
    return Entries(windows, listed, probabilities[listed], backoffs[listed])


def _entries(length: int, layout: Layout) -> Iterator[Entries]:
    mapped = layout.scratch.mapped
    for bucket in range(layout.buckets):
        window, probabilities = mapped(f"window-{length}-{bucket}"), mapped(f"probabilities-{length}-{bucket}")
        backoffs = mapped(f"backoffs-{length}-{bucket}") if length < layout.order else np.ones_like(probabilities)
        yield Entries(mapped(f"sorted-{bucket}")[:length], window, probabilities, backoffs)
