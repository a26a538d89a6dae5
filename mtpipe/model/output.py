"""Translating a stream of lines into lines of text, JSON or trees, in one thread or many."""

import json
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from typing import Literal

from mtpipe.core.errors import InputError
from mtpipe.model.loaded import Line
from mtpipe.model.translator import Translation, Translator

Format = Literal["text", "json", "tree"]


def render(translator: Translator, format: Format, n: int, lines: Sequence[Line]) -> list[str]:
    """One line for each line. In text and tree format, tabs part the n best."""
    if format == "text" and n == 1:
        return translator.translate(lines)
    lists = translator.nbest(lines, n)
    if format == "json":
        return [json.dumps({"translations": list(map(_fields, found))}, ensure_ascii=False) for found in lists]
    return ["\t".join(getattr(one, format) for one in found if one.text) for found in lists]


def _fields(translation: Translation) -> dict[str, object]:
    return {name: value for name, value in vars(translation).items() if value is not None}


def in_blocks[Item](lines: Iterable[Item], size: int) -> Iterator[list[Item]]:
    """A bad line ends the input, but the lines before it are still given."""
    block: list[Item] = []
    try:
        for line in lines:
            block.append(line)
            if len(block) == size:
                yield block
                block = []
    except InputError:
        yield block
        raise
    yield block


def in_parallel[Block](
    work: Callable[[Block], list[str]], blocks: Iterable[Block], executor: Executor, window: int
) -> Generator[list[str]]:
    """Each block's result, in order, with at most `window` blocks read ahead, and nothing past the first error.

    An empty block says that the input has paused, and so waits for all results.
    """
    pending: deque[Future[list[str]]] = deque()
    try:
        for future in _submitted(work, blocks, executor):
            pending += [future] if future else []
            while pending and (not future or len(pending) >= window or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:  # after an error, Ctrl-C or a closed pipe, nobody waits for these
            future.cancel()


def _submitted[Block](
    work: Callable[[Block], list[str]], blocks: Iterable[Block], executor: Executor
) -> Iterator[Future[list[str]] | None]:
    """An error in the input takes its turn, after the results before it."""
    try:
        for block in blocks:
            yield executor.submit(work, block) if block else None
    except InputError as error:
        failed = Future[list[str]]()
        failed.set_exception(error)
        yield failed
