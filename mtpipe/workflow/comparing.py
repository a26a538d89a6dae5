"""Comparing the systems of work directories, after tuning each with several seeds if that is asked for."""

from typing import Any

from mtpipe.core.errors import InputError
from mtpipe.core.workdir import System
from mtpipe.report.comparison import Row, compare_systems
from mtpipe.workflow.plan import PathLike
from mtpipe.workflow.runner import run


def compare(*systems: PathLike, seeds: int | None = None, lowercase: bool = False, **options: Any) -> list[Row]:
    """A row for each system of each WORKDIR or WORKDIR:VARIANT. The first is the baseline.

    With `seeds`, each work directory's workflow first runs with that many tuning seeds; `options` are those of `run`.
    """
    if seeds is not None:
        if seeds < 1:
            raise InputError(f"--seeds {seeds}: give one seed or more.")
        for workdir in dict.fromkeys(System.open(name).workdir for name in systems):
            record = workdir.record()
            run(record["workflow"], workdir.path, overrides=record["overrides"] | {"seeds": seeds}, **options)
    return compare_systems(systems, lowercase)
