"""Writes the sorted rule table as flat files that decoders map."""

import shutil
from pathlib import Path

from mtpipe.core.files import read_json, shards_in
from mtpipe.grammar.packed import PARTS, write_header
from mtpipe.stages.job import Job, Summary


def run(job: Job) -> Summary:
    job.map(_pack, PARTS, job.inputs["estimate"])
    job.call(_describe, job.output, job.inputs["estimate"])
    return {"megabytes": round(sum(path.stat().st_size for path in job.output.glob("*.bin")) / 2**20, 1)}


def _pack(out: Path, part: str, estimated: Path) -> None:
    PARTS[part](out, shards_in(estimated / "rules"), read_json(estimated / "grammar.json")["features"])


def _describe(out: Path, packed: Path, estimated: Path) -> None:
    write_header(out, packed, read_json(estimated / "grammar.json"))
    shutil.copy(estimated / "labels.parquet", out)
