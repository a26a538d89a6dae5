"""The `status` command."""

from dataclasses import asdict
from json import dumps

import mtpipe
from mtpipe.cli.arguments import Flag, Place
lazy from mtpipe.workflow.grid.following import submitted_job, workers_of
lazy from mtpipe.workflow.status import Statuses


def print_statuses(systems: Statuses) -> None:
    for name, stages in systems.items():
        if len(systems) > 1:
            print(f"[{name}]")
        for stage, found in stages.items():
            print(f"{stage:<10} {found.state:<8} {found.detail}".rstrip())


def status(workdir: Place, /, *, json: Flag = False) -> None:
    """Say whether each stage is done, stale (and why), running or failed (and where its log is).

    It also gives the state of a submitted job, and the workers and dashboard of a run that is going on.

    Parameters
    ----------
    workdir
        The work directory of a run.
    json
        Write one JSON object: `stages` of the first system and, if there are several, all under `variants`;
        `job` and `workers`, if there are any.
    """
    systems, job, workers = mtpipe.status(workdir), submitted_job(workdir), workers_of(workdir)
    if not json:
        if job:
            hint = (
                f"see {job.log}" if job.log.exists() else "it left no log, so its node may not see the work directory"
            )
            print(f"Job {job.id}: {job.state}" + f"; {hint}" * (job.state in ("failed", "killed")))
        if workers:
            print(f"Workers: {workers.connected} of {workers.wanted}", *workers.watching, sep="\n")
        print_statuses(systems)
        return
    plain = {
        name: {"stages": {stage: asdict(found) for stage, found in stages.items()}} for name, stages in systems.items()
    }
    more = {"variants": len(plain) > 1 and plain, "job": job and asdict(job), "workers": workers and asdict(workers)}
    print(dumps(next(iter(plain.values())) | {key: part for key, part in more.items() if part}, indent=1, default=str))
