"""Where each stage stands, and what a run would do."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, location
from mtpipe.core.settings.loading import Overrides, load_workflow
from mtpipe.core.workdir import WorkDir
from mtpipe.stages.graph import STAGES, Stage
from mtpipe.workflow.disk_use import describe_disk
from mtpipe.workflow.journal import is_running
from mtpipe.workflow.plan import Plan, Selection, default_workdir, make_plans


@dataclass(frozen=True)
class StageStatus:
    state: str  # done, stale, running, failed or missing; in a dry run: reuse, run or skip
    detail: str = ""  # why it is stale, or where its log is


Statuses = dict[str, dict[str, StageStatus]]  # by system, then by stage


def status(workdir: PathLike) -> Statuses:
    """Compares the last run with its workflow file and its input files as they are now."""
    directory = WorkDir.at(workdir)
    record, running = directory.record(), is_running(directory)
    try:
        workflow = load_workflow(location(record["workflow"]), record["overrides"])
        plans = make_plans(workflow, directory, Selection.of(None, None, ()))
    except InputError as error:
        note = f"as last run; it cannot be checked: {error}"
        return {
            name: {stage.name: _as_recorded(system["stages"].get(stage.name, {}), running, note) for stage in STAGES}
            for name, system in record["systems"].items()
        }
    return {
        name: {stage.name: _checked(plan, stage, _entry(record, name, stage), running) for stage in STAGES}
        for name, plan in plans.items()
    }


def _entry(record: dict[str, Any], system: str, stage: Stage) -> dict[str, Any]:
    return dict(record.get("systems", {}).get(system, {}).get("stages", {}).get(stage.name, {}))


def _as_recorded(entry: dict[str, Any], running: bool, note: str = "") -> StageStatus:
    match entry.get("state"):
        case "running" if running:
            return StageStatus("running")
        case "running" | "interrupted":
            return StageStatus("missing", "interrupted; the next run keeps its finished shards")
        case "failed":
            return StageStatus("failed", f"see {entry['log']}")
        case "done":
            return StageStatus("done", note)
    return StageStatus("missing", "not run yet")


def _checked(plan: Plan, stage: Stage, entry: dict[str, Any], running: bool) -> StageStatus:
    if stage.name in plan.artifacts and not (running and entry.get("state") == "running"):
        return StageStatus("done")
    if entry.get("state") in ("done", "earlier"):
        return StageStatus("stale", plan.why_stale(stage, entry["recipe"]))
    return _as_recorded(entry, running)


def dry_run(
    workflow: PathLike,
    workdir: PathLike | None = None,
    *,
    overrides: Overrides = (),
    until: str | None = None,
    only: str | None = None,
    force: str | Iterable[str] = (),
) -> Statuses:
    """What `run` would do with these arguments. The disk that it needs is logged. Nothing is written."""
    loaded, selection = load_workflow(location(workflow), overrides), Selection.of(until, only, force)
    directory = WorkDir.at(workdir or default_workdir(loaded.path))
    record = directory.record() if directory.exists() else {}
    for note in loaded.notes:
        logging.getLogger(__name__).warning(note)

    def intent(system: str, plan: Plan, stage: Stage) -> StageStatus:
        if stage.name not in selection.wanted(plan.settings):
            return StageStatus("skip")
        if stage.name in plan.artifacts:
            return StageStatus("reuse")
        forced = stage.name in selection.forced
        return StageStatus(
            "run", "forced" if forced else _checked(plan, stage, _entry(record, system, stage), False).detail
        )

    plans = make_plans(loaded, directory, selection)
    logging.getLogger(__name__).info(describe_disk(plans.values(), selection, directory.path))
    return {name: {stage.name: intent(name, plan, stage) for stage in STAGES} for name, plan in plans.items()}
