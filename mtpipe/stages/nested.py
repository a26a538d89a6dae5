"""Training a small system from start to end inside one task of a larger one."""

import logging
import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mtpipe.core.settings.workflow import Settings
from mtpipe.core.store import SCRATCH, Draft, Receipt
from mtpipe.stages.graph import NAMES, STAGES
from mtpipe.stages.job import Job, Task


def train_here(settings: Settings, folder: Path) -> None:
    """Runs the stages up to pack. Each leaves its files in the folder, under its own name."""
    with _quietly():
        for stage in STAGES[: NAMES.index("pack") + 1]:
            inputs = {need: folder / need for need in stage.needs_with(settings)}
            job = Job(settings, inputs, Draft(folder / stage.name), _run_here)
            (job.output / SCRATCH).mkdir(parents=True)
            stage.load()(job)
            shutil.rmtree(job.output / SCRATCH)
            job.output.rename(folder / stage.name)


def _run_here(step: str, tasks: list[Task]) -> list[Receipt]:
    """With no receipts on disk: the task that runs these is redone whole if it is interrupted."""
    return [{"result": task.function(task.draft.path, *task.arguments)} for task in tasks]


@contextmanager
def _quietly() -> Iterator[None]:
    """What stages have to say of a corpus that is not theirs would puzzle users. Other threads are still heard."""
    thread = threading.get_ident()
    loggers = [logging.getLogger(stage.function[0]) for stage in STAGES]

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    for logger in loggers:
        logger.addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(is_from_elsewhere)
