"""Runs one stage's body in this process, with no cluster."""

import uuid

from mtpipe.core.store import Draft
from mtpipe.stages.graph import STAGES
from mtpipe.stages.job import Job


def run_stage(name, settings, folder, **artifacts):
    """Returns the stage's artifact. `artifacts` gives the folder of each earlier stage that it needs."""
    stage = next(stage for stage in STAGES if stage.name == name)
    inputs = {
        need: artifacts[need.partition("/")[0]] / need.partition("/")[2]
        for need in (*stage.needs, *(need for _, more in stage.needs_if for need in more))
        if need.partition("/")[0] in artifacts
    }
    draft = Draft(folder / f"{name}-{uuid.uuid4().hex}")
    job = Job(settings, inputs, draft, lambda step, tasks: [task.run() for task in tasks])
    return job.complete(stage.load())
