"""Progress bars on a terminal, and plain lines elsewhere."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn


@cache
def console() -> Console:
    return Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """They show only where mtpipe's messages do."""
    shown = console().is_terminal and logging.getLogger("mtpipe").isEnabledFor(logging.INFO)
    columns = TextColumn("{task.description:<28}"), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    with Progress(
        *columns, console=console(), transient=True, disable=not shown, refresh_per_second=4, redirect_stdout=False
    ) as bars:
        yield bars


@contextmanager
def bar(bars: Progress, description: str, total: int) -> Iterator[Callable[[int], None]]:
    """Yields the function that advances it."""
    task = bars.add_task(description, total=total)
    try:
        yield lambda steps: bars.advance(task, steps)
    finally:
        bars.remove_task(task)
        bars.refresh()  # or the next message would draw it again
