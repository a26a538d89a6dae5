"""Word alignment: IBM Model 1 and then an HMM, in both directions at once, or the user's own links.

Shards are joined into batches, and events (see align/events.py) are split into as many parts. In each pass of EM a
batch reads the totals of its events and writes its counts, and then each part adds up the batches' counts, in their
order. Keys are matched once, before the first pass; after that only arrays of float32 travel.
"""

import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.align.agreement import Expectation, expect
from mtpipe.align.events import MARGIN, Batch, Stems, index_pairs, number_keys
from mtpipe.align.symmetrize import symmetrize
from mtpipe.core.arrays import I64, offsets_of
from mtpipe.core.files import shards_in
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.align import Align
from mtpipe.core.shuffle import bucket_count
from mtpipe.core.store import SCRATCH
from mtpipe.stages.job import Job, Summary
from mtpipe.text.batches import batches_of, count_words
from mtpipe.text.pairs import read_links, write_links
from mtpipe.text.vocabulary import read_words

CELLS_PER_BATCH = 3_000_000
BATCHES_PER_PART = 3
SIDES = ("source", "target")


class Layout(NamedTuple):
    scratch: Path  # where the files of earlier steps are
    settings: Align
    stem_counts: tuple[int, int]  # of each side
    sizes: I64  # how many events each batch (row) has in each part (column)

    def mapped(self, name: str) -> np.ndarray:
        return np.asarray(np.load(self.scratch / f"{name}.npy", mmap_mode="r"))

    def slices(self, name: str, part: int) -> np.ndarray:
        """One part of an array that every batch has written, batch after batch."""
        ends = self.sizes[:, : part + 1].sum(axis=1)
        starts = ends - self.sizes[:, part]
        return np.concatenate([self.mapped(f"{name}-{row}")[starts[row] : ends[row]] for row in range(len(ends))])


def run(job: Job) -> Summary:
    settings, shards = job.settings.align, shards_in(job.inputs["prepare/pairs"])
    given = shards_in(job.inputs["prepare/links"])
    links = job.call(_pass_through, given) if given else 0
    if len(given) == len(shards):
        return {"links": links, "trained": False}

    cells = [_estimate_cells(shard) for shard in shards]
    batches = list(enumerate(batches_of(shards, cells, bucket_count(sum(cells), CELLS_PER_BATCH))))
    parts = bucket_count(len(batches), BATCHES_PER_PART)
    source_stems, target_stems = job.call(_find_stems, job.inputs["prepare/vocab"], settings.stem_length)
    sizes = np.array(job.map(_index, batches, job.output / SCRATCH, parts))
    layout = Layout(job.output / SCRATCH, settings, (source_stems, target_stems), sizes)
    job.map(_match, range(parts), layout)
    last = settings.model1_iterations + settings.hmm_iterations - 1
    for iteration in range(last):
        job.map(_count, range(len(batches)), iteration, layout)
        job.map(_add_up, range(parts), iteration, layout)
    links += sum(job.map(_link, batches, last, layout, {path.name for path in given}))
    return {"links": links, "trained": True}


def _pass_through(out: Path, given: list[Path]) -> int:
    return sum(len(read_links(Path(shutil.copyfile(path, out / path.name))).values) for path in given)


def _estimate_cells(shard: Path) -> int:
    pairs = pq.read_metadata(shard).num_rows
    source, target = (count_words(shard, side) + MARGIN * pairs for side in SIDES)
    return int(source * target // max(1, pairs))


def _find_stems(out: Path, vocabularies: Path, length: int) -> list[int]:
    stems = Stems.of(read_words(vocabularies / "source.parquet"), read_words(vocabularies / "target.parquet"), length)
    for side, ids in zip(SIDES, stems, strict=True):
        np.save(out / SCRATCH / f"stems-{side}.npy", ids)
    return [int(np.count_nonzero(np.bincount(ids))) for ids in stems]


def _index(out: Path, numbered: tuple[int, list[Path]], scratch: Path, parts: int) -> list[int]:
    """Returns how many events the batch has in each part."""
    row, shards = numbered
    pairs = pa.concat_tables(pq.ParquetFile(shard).read(list(SIDES), use_threads=False) for shard in shards)
    stems = Stems(*(np.load(scratch / f"stems-{side}.npy", mmap_mode="r") for side in SIDES))
    batch, keys = index_pairs(Ragged.from_arrow(pairs["source"]), Ragged.from_arrow(pairs["target"]), stems, parts)
    batch.save(out / SCRATCH / f"batch-{row}")
    np.save(out / SCRATCH / f"keys-{row}.npy", np.concatenate(keys))
    return [len(part) for part in keys]


def _match(out: Path, part: int, layout: Layout) -> None:
    """Gives each batch's events their places in the part's totals."""
    np.save(out / SCRATCH / f"places-{part}.npy", number_keys(layout.slices("keys", part))[0])


def _add_up(out: Path, part: int, iteration: int, layout: Layout) -> None:
    totals = np.bincount(layout.mapped(f"places-{part}"), layout.slices(f"counts-{iteration}", part))
    np.save(out / SCRATCH / f"totals-{iteration}-{part}.npy", totals.astype(np.float32))


def _expect(batch: Batch, row: int, iteration: int, layout: Layout, posteriors: bool) -> Expectation:
    totals = np.zeros(layout.sizes[row].sum(), np.float32)
    if iteration:
        starts, here = layout.sizes[:row].sum(axis=0), offsets_of(layout.sizes[row])
        for part, (start, size) in enumerate(zip(starts, layout.sizes[row], strict=True)):
            places = layout.mapped(f"places-{part}")[start : start + size]
            totals[here[part] : here[part + 1]] = layout.mapped(f"totals-{iteration - 1}-{part}").take(places)
    return expect(batch, totals, layout.stem_counts, iteration >= layout.settings.model1_iterations, posteriors)


def _count(out: Path, row: int, iteration: int, layout: Layout) -> None:
    counts, _ = _expect(Batch.open(layout.scratch / f"batch-{row}"), row, iteration, layout, posteriors=False)
    np.save(out / SCRATCH / f"counts-{iteration}-{row}.npy", counts)


def _link(out: Path, numbered: tuple[int, list[Path]], iteration: int, layout: Layout, given: set[str]) -> int:
    """Writes the links of the batch's shards, except those that the user gave, and returns how many there are."""
    row, shards = numbered
    batch, settings = Batch.open(layout.scratch / f"batch-{row}"), layout.settings
    _, posteriors = _expect(batch, row, iteration, layout, posteriors=True)
    lengths = np.diff(batch.source_offsets), np.diff(batch.target_offsets)
    links = symmetrize(posteriors, *lengths, settings.symmetrize, settings.threshold)
    start, written = 0, 0
    for shard in shards:
        end = start + pq.read_metadata(shard).num_rows
        if shard.name not in given:
            write_links(out / shard.name, links.take(np.arange(start, end)))
            written += int(links.offsets[end] - links.offsets[start])
        start = end
    return written
