"""Runs a workflow: each system in turn, and each of its stages as soon as what it needs is there."""

import logging
from collections.abc import Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

lazy from distributed import Client

from mtpipe.core.files import PathLike, location
from mtpipe.core.settings.loading import MAIN, Overrides, load_workflow
from mtpipe.core.store import Artifact, Draft, Receipt
from mtpipe.core.workdir import WorkDir
from mtpipe.report.summary import write_report
from mtpipe.stages.graph import NAMES, STAGES, Stage
from mtpipe.stages.job import Job, Task
from mtpipe.workflow.cluster import connect, resolve_cluster
from mtpipe.workflow.failures import explain
from mtpipe.workflow.grid.records import clear_leftovers
from mtpipe.workflow.journal import Journal, locked
from mtpipe.workflow.plan import Plan, Selection, Step, default_workdir, make_plans
from mtpipe.workflow.progress import progress_bars
from mtpipe.workflow.tasks import Stopped, Tasks
lazy from mtpipe.lm.given import check_order
lazy from mtpipe.model.weights import complete_weights

log = logging.getLogger(__name__)


def run(
    workflow: PathLike,
    workdir: PathLike | None = None,
    *,
    cluster: PathLike | Client = "local",
    workers: int | None = None,
    overrides: Overrides = (),
    until: str | None = None,
    only: str | None = None,
    force: str | Iterable[str] = (),
    performance_report: PathLike | None = None,
) -> dict[str, Any]:
    """Runs a workflow file, reusing all that is unchanged, and returns the content of report.json."""
    loaded, selection = load_workflow(location(workflow), overrides), Selection.of(until, only, force)
    directory = WorkDir.at(workdir or default_workdir(loaded.path))
    where = resolve_cluster(cluster, workers)
    for note in loaded.notes:
        log.warning(note)
    with locked(directory) as check_turn, ExitStack() as stack:
        clear_leftovers(directory.path)
        plans = make_plans(loaded, directory, selection)
        _check_given_lms(plans.values())
        journal = Journal(directory, loaded, check_turn)
        connection = partial(connect, where, workdir=directory.path, report=performance_report)
        runner = _Runner(selection, journal, Tasks(connection, stack.enter_context(progress_bars()), stack))
        for name, plan in plans.items():
            runner.note_reused(name, plan)
        try:
            for name, plan in plans.items():
                runner.run_system(name, plan)
        except BaseException:
            with suppress(OSError):  # a full disk must not hide why the run ended
                _record(journal, directory)
            raise
        return _record(journal, directory)


def _check_given_lms(plans: Iterable[Plan]) -> None:
    """Before any training, and not when the lm stage comes to them."""
    for plan in plans:
        if plan.settings.lm.file and "lm" not in plan.artifacts:
            check_order(plan.settings.lm.file)


def _record(journal: Journal, directory: WorkDir) -> dict[str, Any]:
    journal.save()
    journal.link_latest()
    return write_report(directory, NAMES)


def _check_weights(plan: Plan, stage: Stage, artifact: Artifact) -> None:
    """A tuned system becomes the work directory's model, so a misspelt decode.weights must be refused before that."""
    if stage.name == "tune" and plan.settings.decode.weights:
        complete_weights(list(artifact.summary["weights"]), {}, plan.settings.decode.weights)


class _Runner:
    def __init__(self, selection: Selection, journal: Journal, tasks: Tasks) -> None:
        self._selection, self._journal, self._tasks = selection, journal, tasks
        self._made: set[Path] = set()  # in this run, so that a stage that systems share is forced once

    def note_reused(self, system: str, plan: Plan) -> None:
        for stage in STAGES:
            noted = self._journal.systems[system]["stages"].get(stage.name, {}).get("state") in ("running", "done")
            if stage.name in plan.artifacts and not noted and (step := plan.step(stage)):
                _check_weights(plan, stage, plan.artifacts[stage.name])
                self._journal.note(system, plan, stage.name, step, state="done", reused=True)

    def run_system(self, system: str, plan: Plan) -> None:
        if system != MAIN:
            log.info("Variant %s", system)
        waiting = [stage for stage in STAGES if stage.name in self._selection.wanted(plan.settings)]
        running: set[Future[None]] = set()
        with ThreadPoolExecutor(len(STAGES)) as threads:
            try:
                while waiting or running:
                    for stage, step in self._take_ready(system, plan, waiting):
                        self._tasks.start(meanwhile=plan.own(stage).load)
                        running.add(threads.submit(self._make, system, plan, stage, step))
                    done, running = wait(running, return_when=FIRST_COMPLETED)
                    for future in done:
                        future.result()
            except BaseException:
                self._tasks.stop()
                raise
        plan.find_finished()
        self.note_reused(system, plan)

    def _take_ready(self, system: str, plan: Plan, waiting: list[Stage]) -> list[tuple[Stage, Step]]:
        """Takes out the stages whose inputs are there, and returns those that cannot be reused."""
        reused, ready = [], []
        for stage in list(waiting):
            if step := plan.step(stage):
                waiting.remove(stage)
                if self._reuse(plan, stage, step):
                    reused.append(stage.name)
                else:
                    ready.append((stage, step))
        if reused:
            log.info("%s: reused", ", ".join(reused))
            self.note_reused(system, plan)
        return ready

    def _reuse(self, plan: Plan, stage: Stage, step: Step) -> bool:
        forced = stage.name in self._selection.forced and step.path not in self._made
        artifact = None if forced else plan.artifacts.get(stage.name) or Artifact.open(step.path)
        if artifact:
            plan.artifacts[stage.name] = artifact
        return artifact is not None

    def _make(self, system: str, plan: Plan, stage: Stage, step: Step) -> None:
        def note(**entry: Any) -> None:
            self._journal.note(system, plan, stage.name, step, **entry)
            self._journal.save()

        def execute(name: str, tasks: list[Task]) -> list[Receipt]:
            receipts = self._tasks.run(stage.name, name, tasks)
            self._journal.check_turn()
            return receipts

        try:
            note(state="running")
            draft = Draft.start(step.path, afresh=stage.name in self._selection.forced)
            job = Job(plan.settings_of(stage), step.inputs, draft, execute)
            artifact = job.complete(plan.own(stage).load())
            _check_weights(plan, stage, artifact)
        except Stopped:
            note(state="interrupted")
            raise
        except Exception as error:
            path = plan.workdir.path / "logs" / f"{stage.name}.log"
            failure = explain(error, stage.name, plan, path)
            with suppress(OSError):
                note(state="failed", log=str(path), error=str(failure))
            raise failure from None
        self._made.add(step.path)
        plan.artifacts[stage.name] = artifact
        note(state="done", reused=False)
        log.info("%s: done in %.1f s", stage.name, artifact.usage["wall_s"])
