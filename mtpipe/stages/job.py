"""What a stage's body is given: its settings, its inputs, and a way to run tasks on the cluster.

A stage is a module with `run(job) -> Summary`. Its body runs on the driver and only lays out work: data goes from
task to task in files. A task is a module-level function `task(out, item, *args)` that writes files under `out` and
returns something small that JSON can hold. When `map` returns, those files are under `job.output`, with the same
relative names; the ones under `scratch/` are dropped when the stage ends.

If the work directory is a URL, the inputs and `job.output` are RemotePaths (see core/remote.py), while `out` is still
local. So make paths from paths, with `/`, `with_name` or `glob`, and never from their text.

A run that was interrupted calls the body again, and finished tasks give their results without running. So the body
must make the same calls in the same order, whatever the number of workers.
"""

import errno
import os
import shutil
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from mtpipe.core.errors import DiskFull
from mtpipe.core.store import Artifact, Draft, Files, Receipt
from mtpipe.stages.meter import measuring
lazy from mtpipe.core.settings.workflow import Settings

Summary = dict[str, Any]

_NO_ROOM = 1 << 16  # bytes


@dataclass(frozen=True)
class Task:
    """One call of a task function, as it travels to a worker."""

    name: str
    draft: Draft
    function: Callable[..., Any]
    arguments: tuple[Any, ...]

    def run(self) -> Receipt:
        if receipt := self.draft.receipt(self.name):  # Dask runs a finished task again if its worker dies
            return receipt
        with self.draft.task_folder() as out, measuring() as usage:
            try:
                result = self.function(out, *self.arguments)
                if _is_full(out):  # NumPy can lose the end of a file, and not say so
                    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
                return self.draft.accept(self.name, out, {"result": result} | usage())
            except Exception as error:
                if full := disk_full(error, out):  # before the task's files are gone
                    raise full from error
                raise


def _is_full(folder: Path) -> bool:
    with suppress(FileNotFoundError):
        space = shutil.disk_usage(folder)
        return space.total > 0 and space.free < _NO_ROOM  # some mounts give no sizes
    return False


def disk_full(error: Exception, folder: Path) -> DiskFull | None:
    """If that is why writing in the folder failed. Not every library gives the error's number."""
    if not (any(os.strerror(code) in str(error) for code in (errno.ENOSPC, errno.EDQUOT)) or _is_full(folder)):
        return None
    place = str(getattr(error, "filename", None) or folder).partition("/artifacts/")[0]
    return DiskFull(
        f"The disk of {place} is full. Make room, as `mtpipe clean` can, and run again: finished shards are kept."
    )


class Executor(Protocol):
    def __call__(self, step: str, tasks: list[Task], /) -> list[Receipt]:
        """Runs the tasks of one step, and returns their receipts in order."""


@dataclass
class Job:
    settings: Settings  # holds only what the stage declares in graph.py, so that its key cannot miss a setting
    inputs: Mapping[str, Path]  # the folder of each artifact, or part of one, that it declares
    draft: Draft
    executor: Executor
    _steps: Counter[str] = field(default_factory=Counter)
    _receipts: list[Receipt] = field(default_factory=list)

    @property
    def output(self) -> Path:
        return self.draft.path

    @cached_property
    def _finished(self) -> dict[str, Receipt]:
        """By an earlier run."""
        return self.draft.finished()

    def map(self, function: Callable[..., Any], items: Iterable[Any], *args: Any) -> list[Any]:
        """Runs `function(out, item, *args)` for every item, side by side, and returns the results in order."""
        step = function.__name__.strip("_")
        self._steps[step] += 1
        name = f"{step}-{self._steps[step]}"
        tasks = [Task(f"{name}-{index}", self.draft, function, (item, *args)) for index, item in enumerate(items)]
        earlier = [self._finished.get(task.name) for task in tasks]
        pending = [task for task, receipt in zip(tasks, earlier, strict=True) if receipt is None]
        fresh = iter(self.executor(step, pending) if pending else [])
        receipts = [receipt or next(fresh) for receipt in earlier]
        self._receipts += receipts
        return [receipt["result"] for receipt in receipts]

    def call(self, function: Callable[..., Any], first: Any, *args: Any) -> Any:
        """Runs `function(out, first, *args)` as one task."""
        return self.map(function, [first], *args)[0]

    def complete(self, body: Callable[[Job], Summary]) -> Artifact:
        """Runs a stage's body and publishes what its tasks wrote."""
        started, driver_started = time.perf_counter(), time.thread_time()
        summary = body(self)
        files: Files = {name: file for receipt in self._receipts for name, file in receipt["files"].items()}
        usage = {
            "wall_s": round(time.perf_counter() - started, 2),
            "cpu_s": round(time.thread_time() - driver_started + sum(r["cpu_s"] for r in self._receipts), 2),
            "peak_mb": round(max((receipt["peak_mb"] for receipt in self._receipts), default=0)),
        }
        return self.draft.publish(files, summary, usage)
