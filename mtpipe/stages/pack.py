"""Writes the sorted rule table as flat files that decoders map."""

from mtpipe.core.files import shards_in
from mtpipe.grammar.packed import PARTS
from mtpipe.model.packing import describe, pack_part
from mtpipe.stages.job import Job, Summary


def run(job: Job) -> Summary:
    estimated = job.inputs["estimate"]
    job.map(pack_part, PARTS, estimated, shards_in(estimated / "rules"))
    job.call(describe, job.output, estimated)
    return {"megabytes": round(sum(path.stat().st_size for path in job.output.glob("*.bin")) / 2**20, 1)}
