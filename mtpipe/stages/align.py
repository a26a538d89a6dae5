"""Word alignment: the user's own links, or those of one aligner or several.

Shards are joined into batches, which are the same for all members. Each member is trained in turn. Then a task for
each batch asks them for their posteriors, and chooses links from the mean, and for pooling from each member's own.
"""

import importlib.util
import math
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow.parquet as pq

from mtpipe.align import external
from mtpipe.align.events import MARGIN, Stems
from mtpipe.align.symmetrize import as_posteriors, symmetrize
from mtpipe.core.arrays import F32, I64
from mtpipe.core.errors import InputError
from mtpipe.core.files import made, shards_in
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.align import Align, Member
from mtpipe.core.shuffle import bucket_count
from mtpipe.core.store import SCRATCH
from mtpipe.stages import align_hmm
from mtpipe.stages.batches import Numbered, read_sides
from mtpipe.stages.job import Job, Summary
from mtpipe.text.batches import batches_of, count_words
from mtpipe.text.pairs import read_links, write_links
from mtpipe.text.pipeline import SIDES
from mtpipe.text.vocabulary import read_words

CELLS_PER_BATCH = 3_000_000
MEMBERS = "members"  # has a folder for each, if their rules are to be pooled
_DIRECTIONS = ("forward", "backward")


class Proposals(NamedTuple):
    """The links of another program."""

    folder: Path  # has a folder of shards for each direction

    def posteriors(self, shards: list[Path], lengths: list[I64]) -> F32:
        forward, backward = (
            read_sides([self.folder / direction / shard.name for shard in shards], "links")[0]
            for direction in _DIRECTIONS
        )
        return as_posteriors(forward, backward, *lengths)


Trained = dict[str, align_hmm.Layout | Proposals]


def run(job: Job) -> Summary:
    settings, shards = job.settings.align, shards_in(job.inputs["prepare/pairs"])
    given = shards_in(job.inputs["prepare/links"])
    pooled = settings.members if settings.combine == "pool" and len(settings.members) > 1 else ()
    if len(given) == len(shards):
        return {"links": job.call(_pass_through, given, ()), "trained": False}
    if any(member.kind == "eflomal" for member in settings.aligners) and not importlib.util.find_spec("eflomal"):
        raise InputError("align.members has eflomal, which is not installed. Run: pip install 'mtpipe[eflomal]'")

    links = job.call(_pass_through, given, pooled) if given else 0
    cells = [_estimate_cells(shard) for shard in shards]
    batches = list(enumerate(batches_of(shards, cells, bucket_count(sum(cells), CELLS_PER_BATCH))))
    trained: Trained = {
        member.name: align_hmm.train(job, member, batches)
        if member.kind in ("hmm", "tree")
        else _ask(job, member, shards)
        for member in settings.aligners
    }
    links += sum(job.map(_link, batches, trained, settings, bool(pooled), {path.name for path in given}))
    return {"links": links, "trained": True}


def _pass_through(out: Path, given: list[Path], pooled: tuple[str, ...]) -> int:
    for folder in (out, *(out / MEMBERS / name for name in pooled)):
        for path in given:
            shutil.copyfile(path, made(folder / path.name))
    return sum(len(read_links(out / path.name).values) for path in given)


def _estimate_cells(shard: Path) -> int:
    pairs = pq.read_metadata(shard).num_rows
    source, target = (count_words(shard, side) + MARGIN * pairs for side in SIDES)
    return int(source * target // max(1, pairs))


def _ask(job: Job, member: Member, shards: list[Path]) -> Proposals:
    """Another program learns only from what one run is given, so runs are as large as the settings allow."""
    sizes, settings = [sum(count_words(shard, side) for side in SIDES) for shard in shards], job.settings.align
    runs = batches_of(shards, sizes, math.ceil(sum(sizes) / settings.external_words))
    job.map(_run_program, runs, member, job.inputs["prepare/vocab"], settings)
    return Proposals(job.output / SCRATCH / member.name)


def _run_program(out: Path, shards: list[Path], member: Member, vocabularies: Path, settings: Align) -> None:
    sides = read_sides(shards, *SIDES)
    source, target = (read_words(vocabularies / f"{side}.parquet") for side in SIDES)
    if member.kind == "eflomal":
        found = external.by_eflomal(sides, Stems.of(source, target, member.stem_length))
    else:
        links = external.by_command(sides, (source, target), member.name, settings.external[member.name])
        found = links, links
    for direction, links in zip(_DIRECTIONS, found, strict=True):
        _write_shards(out / SCRATCH / member.name / direction, links, shards, set())


def _link(out: Path, numbered: Numbered, trained: Trained, settings: Align, pooled: bool, given: set[str]) -> int:
    """Writes a batch's links, and returns how many there are."""
    row, shards = numbered
    source, target = lengths = [side.lengths() for side in read_sides(shards, *SIDES)]

    def choose(folder: Path, posteriors: F32) -> int:
        links = symmetrize(posteriors, source, target, settings.symmetrize, settings.threshold)
        return _write_shards(folder, links, shards, given)

    total = np.zeros((2, source @ target), np.float32)
    for name, member in trained.items():
        own = member.posteriors(shards, lengths) if isinstance(member, Proposals) else member.posteriors(row)
        total += own
        if pooled:
            choose(out / MEMBERS / name, own)
    total /= len(trained)
    return choose(out, total)


def _write_shards(folder: Path, links: Ragged, shards: list[Path], given: set[str]) -> int:
    """Leaves out the shards whose links the user gave. Returns the number of links written."""
    start, written = 0, 0
    for shard in shards:
        end = start + pq.read_metadata(shard).num_rows
        if shard.name not in given:
            write_links(folder / shard.name, links.take(np.arange(start, end)))
            written += int(links.offsets[end] - links.offsets[start])
        start = end
    return written
