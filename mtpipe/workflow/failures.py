"""What the user is told of a stage that failed: why, on which of their lines, and where the log is."""

import re
import traceback
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

lazy from distributed import KilledWorker

from mtpipe.core.errors import DiskFull, MtpipeError
from mtpipe.core.files import read_json, write_text
from mtpipe.core.remote import RemotePath
from mtpipe.stages.job import Task, disk_full
from mtpipe.workflow.plan import Plan
from mtpipe.workflow.tasks import TaskFailed
lazy from mtpipe.stages.decoding import Shard
lazy from mtpipe.stages.prepare_read import Piece, read_scratch
lazy from mtpipe.text.pairs import Pairs

Lines = tuple[tuple[str, ...], int, int]  # some of the user's files, and the first and last line in them, from 1


def explain(error: Exception, stage: str, plan: Plan, log: Path) -> MtpipeError:
    """Writes the log, and returns the error to stop the run with."""
    cause, where = error, ""
    if isinstance(error, TaskFailed) and isinstance(error.__cause__, Exception):
        cause, where = error.__cause__, f" in its task {error.task.name}"
        with suppress(Exception):  # what cannot be read may be why it failed
            where = _spoken(list(_lines(error.task.arguments[0], error.task, plan))) or where
    with suppress(OSError):  # the disk may be full
        write_text(log, f"The stage {stage} failed{where}.\n\n{''.join(traceback.format_exception(cause))}")
    if full := cause if isinstance(cause, DiskFull) else disk_full(cause, plan.workdir.path):
        return DiskFull(f"The stage {stage} stopped. {full}")
    if isinstance(cause, MtpipeError):  # those of prepare name the very line
        traced = stage != "prepare" and where.startswith(" on ")
        return type(cause)(f"{cause} The stage {stage} failed{where}. Its log is {log}.") if traced else cause
    return MtpipeError(f"The stage {stage} failed{where} ({_reason(cause)}). Its log is {log}.")


def _reason(error: Exception) -> str:
    if isinstance(error, KilledWorker):
        return "it killed every worker that tried it; if memory ran out, give each worker more, or use fewer --workers"
    if isinstance(error, CancelledError):
        return "the cluster dropped its tasks"
    return traceback.format_exception_only(error)[0].splitlines()[0][:200]


def _spoken(found: list[Lines]) -> str:
    spans: dict[tuple[str, ...], list[int]] = {}
    for files, *ends in found:
        spans.setdefault(files, []).extend(ends)
    parts = [f"lines {min(ends)}-{max(ends)} of {' and '.join(files)}" for files, ends in spans.items()]
    return f" on {', '.join(parts)}" if parts else ""


def _lines(item: Any, task: Task, plan: Plan) -> Iterator[Lines]:
    """The lines behind the shards in a task's item. A bucket draws on the whole corpus, and has none."""
    if isinstance(item, Piece):
        size = len(read_scratch(item.path(task.draft.path, "raw")))
        yield tuple(item.source.files.values()), item.first + 1, item.first + size
    elif isinstance(item, Shard):
        size = len(item.read("source"))
        yield (getattr(plan.settings.data, item.path.parent.name).source,), item.start + 1, item.start + size
    elif isinstance(item, tuple | list):
        for part in item:
            yield from _lines(part, task, plan)
    elif name := _shard_of_pairs(item):
        prepared = plan.artifacts["prepare"].path
        pairs = Pairs.read(prepared / "pairs" / name)
        corpus = read_json(prepared / "corpora" / "corpora.json")[pairs.corpus[0]]
        first, last = (int(line) - corpus["first_line"] + 1 for line in pairs.line[[0, -1]])
        files = plan.settings.data.train[pairs.corpus[0]]
        yield (files.source, files.target), first, last


def _shard_of_pairs(item: Any) -> str | None:
    if isinstance(item, Path | RemotePath):
        return item.name if item.parent.name in ("pairs", "links", "trees") else None
    return item if isinstance(item, str) and re.fullmatch(r"\d+\.parquet", item) else None
