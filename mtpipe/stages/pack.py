"""Writes the sorted rule table as flat files that decoders map, and learns what to offer for unknown words."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from mtpipe.core.files import shards_in
from mtpipe.grammar.packing import PARTS
from mtpipe.model.packing import describe, pack_part
from mtpipe.stages.job import Job, Summary
from mtpipe.stages.pack_syntax import train_syntax_model
from mtpipe.stages.pack_unknown import learners


def run(job: Job) -> Summary:
    estimated = job.inputs["estimate"]
    tables = shards_in(estimated / "rules")
    parts = [partial(pack_part, part=part, estimated=estimated, tables=tables) for part in PARTS]
    results = job.map(_pack, [*learners(job), *parts])
    if "parse" in job.inputs:
        train_syntax_model(job)
    job.call(describe, job.output, estimated)
    summary = {name: value for result in results if result for name, value in result.items()}
    return summary | {"megabytes": round(sum(path.stat().st_size for path in job.output.glob("*.bin")) / 2**20, 1)}


def _pack(out: Path, work: Callable[[Path], Summary | None]) -> Summary | None:
    """Lets unlike tasks run side by side."""
    return work(out)
