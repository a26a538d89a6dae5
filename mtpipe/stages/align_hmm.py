"""The built-in aligners: IBM Model 1 and then an HMM, in both directions at once.

The pairs come in batches, and events (see align/events.py) are split into parts. In each pass of EM a
batch reads the totals of its events and writes its counts, and then each part adds up the batches' counts, in their
order. Keys are matched once, before the first pass; after that only arrays of float32 travel.

The tree aligner reorders its batches between the two models, by what Model 1's links say (see align/reordering.py).
"""

from functools import reduce
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtpipe.align.agreement import Expectation, expect
from mtpipe.align.events import Batch, Stems, index_pairs, number_keys
from mtpipe.align.reordering import Siblings, Swaps, in_text_order, reordered
from mtpipe.align.symmetrize import symmetrize
from mtpipe.core.arrays import F32, I64, offsets_of, read_arrays
from mtpipe.core.settings.align import Align, Member
from mtpipe.core.shuffle import bucket_count
from mtpipe.stages.batches import Numbered, read_columns, read_sides
from mtpipe.stages.job import Job
from mtpipe.stages.scratch import Scratch
from mtpipe.syntax.trees import Trees
from mtpipe.text.pipeline import SIDES
from mtpipe.text.vocabulary import read_words

BATCHES_PER_PART = 3
SURE = 0.35  # the posterior, in both directions, of the links that reordering is learnt from


class Layout(NamedTuple):
    """One member's files and sizes."""

    scratch: Scratch
    settings: Align
    stem_counts: tuple[int, int] = (0, 0)  # of each side
    sizes: I64 = np.zeros((0, 0), np.int64)  # how many events each batch (row) has in each part (column)
    reordered: bool = False

    @property
    def last_iteration(self) -> int:
        return self.settings.model1_iterations + self.settings.hmm_iterations - 1

    def batch(self, row: int) -> Batch:
        return Batch.open(self.scratch.path / f"{'reordered' if self.reordered else 'batch'}-{row}")

    def slices(self, name: str, part: int) -> np.ndarray:
        """One part of an array that every batch has written, batch after batch."""
        ends = self.sizes[:, : part + 1].sum(axis=1)
        starts = ends - self.sizes[:, part]
        arrays = (self.scratch.mapped(f"{name}-{row}") for row in range(len(ends)))
        return np.concatenate([array[start:end] for array, start, end in zip(arrays, starts, ends, strict=True)])

    def posteriors(self, row: int) -> F32:
        """Makes the last pass over a batch."""
        batch = self.batch(row)
        found = _expect(batch, row, self.last_iteration, self, posteriors=True).posteriors
        return in_text_order(found, batch, self.scratch.mapped(f"order-{row}")) if self.reordered else found


def train(job: Job, member: Member, batches: list[Numbered]) -> Layout:
    """Makes all passes but the last."""
    layout = Layout(Scratch(job.output, member.name), job.settings.align)
    parts = bucket_count(len(batches), BATCHES_PER_PART)
    source_stems, target_stems = job.call(_find_stems, job.inputs["prepare/vocab"], member.stem_length, layout)
    sizes = np.array(job.map(_index, batches, parts, layout))
    layout = layout._replace(stem_counts=(source_stems, target_stems), sizes=sizes)
    job.map(_match, range(parts), layout)
    for iteration in range(layout.last_iteration):
        reorders = member.kind == "tree" and iteration == layout.settings.model1_iterations - 1
        job.map(_count, batches, iteration, layout, job.inputs["parse"] if reorders else None)
        job.map(_add_up, range(parts), iteration, layout)
        if reorders:
            job.call(_add_up_swaps, layout)
            job.map(_reorder, batches, layout, job.inputs["parse"])
            layout = layout._replace(reordered=True)
    return layout


def _find_stems(out: Path, vocabularies: Path, length: int, layout: Layout) -> list[int]:
    stems = Stems.of(read_words(vocabularies / "source.parquet"), read_words(vocabularies / "target.parquet"), length)
    for side, ids in zip(SIDES, stems, strict=True):
        layout.scratch.save(out, f"stems-{side}", ids)
    return [int(np.count_nonzero(np.bincount(ids))) for ids in stems]


def _index(out: Path, numbered: Numbered, parts: int, layout: Layout) -> list[int]:
    """Returns how many events the batch has in each part."""
    row, shards = numbered
    stems = Stems(*(layout.scratch.mapped(f"stems-{side}") for side in SIDES))
    source, target = read_sides(shards, *SIDES)
    batch, keys = index_pairs(source, target, stems, parts)
    batch.save(layout.scratch.new(out, f"batch-{row}"))
    layout.scratch.save(out, f"keys-{row}", np.concatenate(keys))
    return [len(part) for part in keys]


def _match(out: Path, part: int, layout: Layout) -> None:
    """Gives each batch's events their places in the part's totals."""
    layout.scratch.save(out, f"places-{part}", number_keys(layout.slices("keys", part))[0])


def _add_up(out: Path, part: int, iteration: int, layout: Layout) -> None:
    totals = np.bincount(layout.scratch.mapped(f"places-{part}"), layout.slices(f"counts-{iteration}", part))
    layout.scratch.save(out, f"totals-{iteration}-{part}", totals.astype(np.float32))


def _expect(batch: Batch, row: int, iteration: int, layout: Layout, posteriors: bool) -> Expectation:
    totals = np.zeros(layout.sizes[row].sum(), np.float32)
    if iteration:
        starts, here = layout.sizes[:row].sum(axis=0), offsets_of(layout.sizes[row])
        for part, (start, size) in enumerate(zip(starts, layout.sizes[row], strict=True)):
            places = layout.scratch.mapped(f"places-{part}")[start : start + size]
            totals[here[part] : here[part + 1]] = layout.scratch.mapped(f"totals-{iteration - 1}-{part}").take(places)
    return expect(batch, totals, layout.stem_counts, iteration >= layout.settings.model1_iterations, posteriors)


def _count(out: Path, numbered: Numbered, iteration: int, layout: Layout, trees: Path | None) -> None:
    """With trees, it counts their swaps too."""
    row, shards = numbered
    batch = layout.batch(row)
    counts, posteriors = _expect(batch, row, iteration, layout, posteriors=trees is not None)
    layout.scratch.save(out, f"counts-{iteration}-{row}", counts)
    if trees:
        lengths = np.diff(batch.source_offsets), np.diff(batch.target_offsets)
        swaps = _siblings(batch, shards, trees).count_swaps(symmetrize(posteriors, *lengths, "intersection", SURE))
        np.savez(layout.scratch.new(out, f"swaps-{row}.npz"), *swaps)


def _siblings(batch: Batch, shards: list[Path], trees: Path) -> Siblings:
    return Siblings.of(Trees.from_arrow(read_columns([trees / shard.name for shard in shards])), batch.target_offsets)


def _read_swaps(layout: Layout, name: str) -> Swaps:
    return Swaps(*read_arrays(layout.scratch.path / f"{name}.npz"))


def _add_up_swaps(out: Path, layout: Layout) -> None:
    parts = (_read_swaps(layout, f"swaps-{row}") for row in range(len(layout.sizes)))
    np.savez(layout.scratch.new(out, "swaps.npz"), *reduce(lambda total, part: Swaps.total([total, part]), parts))


def _reorder(out: Path, numbered: Numbered, layout: Layout, trees: Path) -> None:
    row, shards = numbered
    batch = layout.batch(row)
    places = _siblings(batch, shards, trees).new_places(_read_swaps(layout, "swaps"))
    layout.scratch.save(out, f"order-{row}", places)
    reordered(batch, places).save(layout.scratch.new(out, f"reordered-{row}"))
