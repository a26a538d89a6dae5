"""Sizes a large run from a small one, and times the scheduling of the large one's tasks.

python -m benchmarks.sizing rates WORKFLOW [KEY=VALUE ...]   trains in this process, and scales each step
python -m benchmarks.sizing graph                             runs all the large run's steps, with empty tasks
"""

import logging
import math
import os
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil

import mtpipe
from mtpipe.core.files import sizes_in
from mtpipe.core.settings.loading import load_workflow
from mtpipe.core.shuffle import MAX_BUCKETS
from mtpipe.core.store import Draft, Receipt
from mtpipe.core.workdir import WorkDir
from mtpipe.stages.align_hmm import BATCHES_PER_PART
from mtpipe.stages.graph import NAMES, STAGES
from mtpipe.stages.job import Job, Summary, Task
from mtpipe.stages.relay import COMBINED_BYTES
from mtpipe.stages.rule_shuffle import RULES_PER_TASK
from mtpipe.workflow.cluster import connect, resolve_cluster
from mtpipe.workflow.plan import Plan, file_digests
from mtpipe.workflow.progress import progress_bars
from mtpipe.workflow.tasks import Tasks

WORDS, CORES = 500_000_000, 100  # ten million pairs, of 25 words a side
SHARDS = WORDS // 100_000
RULES_PER_WORD, BYTES_PER_RULE = 40, 33  # for `graph`, which has no corpus to measure them on
DEMO = Path(mtpipe.__file__).parent / "demo" / "workflow.toml"


class Step(NamedTuple):
    stage: str
    name: str
    seconds: list[float]  # of each task


class Measured(NamedTuple):
    steps: list[Step]
    stages: dict[str, dict[str, Any]]  # each one's usage and summary, and the bytes that it has `kept` and `written`


def tasks_at_scale(step: Step, rules: float) -> int:
    """A step that is not named here has as many tasks for any corpus."""
    counts = {
        SHARDS: ("prepare.tokenize_pairs", "parse.parse", "extract.label", "extract.extract"),
        SHARDS // 8: ("prepare.number_words", "pack.count_words"),
        MAX_BUCKETS: (
            *(f"align.{name}" for name in ("index", "count", "reorder", "link")),
            *(f"lm.{name}" for name in ("cut", "count", "smooth", "place_backoffs", "count_bigrams")),
        ),
        math.ceil(MAX_BUCKETS / BATCHES_PER_PART): ("align.match", "align.add_up"),
        math.ceil(rules / RULES_PER_TASK): ("aggregate.count", "estimate.estimate"),
        math.ceil(rules * BYTES_PER_RULE / COMBINED_BYTES): ("aggregate.relay", "estimate.relay"),
    }
    return next((count for count, names in counts.items() if f"{step.stage}.{step.name}" in names), len(step.seconds))


def measure(workflow: Path, overrides: Sequence[str], until: str) -> Measured:
    """Runs the workflow's first system, one task after another."""
    measured, written = Measured([], {}), Counter[str]()

    def execute(stage: str, step: str, tasks: list[Task]) -> list[Receipt]:
        receipts = [task.run() for task in tasks]
        measured.steps.append(Step(stage, step, [receipt["cpu_s"] for receipt in receipts]))
        written[stage] += sum(file["size"] for receipt in receipts for file in receipt["files"].values())
        return receipts

    with TemporaryDirectory() as folder:
        plan = Plan(next(iter(load_workflow(workflow, overrides).systems.values())), WorkDir.at(folder), file_digests())
        for stage in STAGES[: NAMES.index(until) + 1]:
            step = plan.step(stage)
            assert step
            job = Job(plan.settings_of(stage), step.inputs, Draft(step.path), partial(execute, stage.name))
            artifact = plan.artifacts[stage.name] = job.complete(stage.load())
            sizes = {"kept": sum(sizes_in(artifact.path).values()), "written": written[stage.name]}
            measured.stages[stage.name] = artifact.summary | artifact.usage | sizes
    return measured


def rates(workflow: str, *overrides: str) -> None:
    measure(DEMO, [change for change in overrides if change.startswith("grammar.")], "pack")  # loads the kernels
    steps, stages = measure(Path(workflow), overrides, "pack")
    words = stages["prepare"]["source_words"] + stages["prepare"]["target_words"]
    scale, rows, rules = WORDS / words, stages["extract"]["rows"], stages["estimate"]["rules"]
    print(f"{stages['prepare']['pairs_kept']:,} pairs, {words:,} words, {rows:,} rules shuffled, {rules:,} kept")
    print(
        "stage | tasks, CPU s, MB, bytes a word kept and written | at scale: tasks, CPU h, hours, GB kept and written"
    )
    for name, stage in stages.items():
        own = [(step, tasks_at_scale(step, rows * scale)) for step in steps if step.stage == name]
        # Where the tasks do not grow in number, they grow in length, and the longest is waited for.
        waits = [sum(s.seconds) / min(n, CORES) if n > len(s.seconds) else max(s.seconds) for s, n in own]
        cpu = sum(sum(step.seconds) for step, _ in own)
        here = sum(len(step.seconds) for step, _ in own), round(cpu, 2), stage["peak_mb"]
        hours = [round(seconds * scale / 3600, 2) for seconds in (cpu, sum(waits))]
        kept, written = (round(stage[key] / words, 1) for key in ("kept", "written"))
        sizes = [round(size * WORDS / 1e9, 1) for size in (kept, written)]
        print(name, *here, kept, written, "", sum(count for _, count in own), *hours, *sizes, sep=" | ")
        slowest = max(zip(waits, own, strict=True))
        print(f"    its longest step is {slowest[1][0].name}: {slowest[0] * scale / 3600:.2f} hours")


def _nothing(out: Path, shard: Path, output: Path) -> dict[str, int]:
    return {"rows": 0}


def _lay_out(counts: list[int], job: Job) -> Summary:
    for count in counts:
        job.map(_nothing, [job.output / f"{number:05d}.parquet" for number in range(count)], job.output)
    return {}


def graph() -> None:
    """The steps are those of the demo's run, with the relays that only a large shuffle has."""
    relays = [Step(stage, "relay", []) for stage in ("aggregate", "estimate")]
    steps, total = relays + measure(DEMO, (), NAMES[-1]).steps, 0
    started, before = time.perf_counter(), time.process_time()
    with TemporaryDirectory() as folder, ExitStack() as stack:
        tasks = Tasks(partial(connect, resolve_cluster("local", None)), stack.enter_context(progress_bars()), stack)
        for stage in NAMES:
            counts = [tasks_at_scale(step, WORDS * RULES_PER_WORD) for step in steps if step.stage == stage]
            job = Job(None, {}, Draft.start(Path(folder, stage), afresh=False), partial(tasks.run, stage))  # type: ignore[arg-type]
            job.complete(partial(_lay_out, counts))
            total += sum(counts)
        wall, driver = time.perf_counter() - started, time.process_time() - before
        workers = sum(tasks.start().run(time.process_time).values())
    print(f"{total:,} tasks in {len(steps)} steps | {wall:.1f} s on {os.cpu_count()} cores", end=" | ")
    print(f"CPU: driver and scheduler {driver:.1f} s, workers {workers:.1f} s", end=" | ")
    print(f"driver {psutil.Process().memory_info().rss / 2**20:.0f} MB")


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    module = import_module("benchmarks.sizing")  # so that workers find the task by its module's name
    match sys.argv[1:]:
        case ["rates", workflow, *overrides]:
            module.rates(workflow, *overrides)
        case ["graph"]:
            module.graph()
        case _:
            sys.exit(__doc__)
