"""Comparing the systems of work directories, after tuning each with several seeds if that is asked for."""

import logging
from typing import Any

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, location, write_text
from mtpipe.core.workdir import System
from mtpipe.model.files import is_combination
from mtpipe.report.comparison import Row, compare_systems, systems_named
from mtpipe.report.comparison_page import comparison_page
from mtpipe.workflow.runner import run

PAGE = "compare.html"

log = logging.getLogger(__name__)


def compare(
    *systems: PathLike, seeds: int | None = None, lowercase: bool = False, html: PathLike | None = None, **options: Any
) -> list[Row]:
    """A row for each system of each WORKDIR or WORKDIR:VARIANT. The first is the baseline.

    With `seeds`, each work directory's workflow first runs with that many tuning seeds; `options` are those of `run`.
    The page goes to `html`, or else to compare.html in the first work directory.
    """
    if seeds is not None:
        if seeds < 1:
            raise InputError(f"--seeds {seeds}: give one seed or more.")
        for workdir in dict.fromkeys(System.open(name).workdir for name in systems if not is_combination(name)):
            record = workdir.record()
            run(record["workflow"], workdir.path, overrides=record["overrides"] | {"seeds": seeds}, **options)
    rows = compare_systems(systems, lowercase)
    path = location(html).absolute() if html else location(System.split(systems[0])[0]) / PAGE
    page = comparison_page([runs[0] for runs in systems_named(systems).values()], rows)
    try:
        write_text(path, page)
        log.info(f"The page is {path}")
    except OSError as error:
        message = f"{path} cannot be written: {error.strerror}. Name another file with --html."
        if html:
            raise InputError(message) from None
        log.warning(message)  # a work directory may be another's, and the table is still good
    return rows
