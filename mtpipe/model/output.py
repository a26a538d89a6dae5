"""Translating a stream of lines into lines of text, JSON or trees, in one thread or many."""

import json
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from typing import Literal, TypeVar

from mtpipe.core.errors import InputError
from mtpipe.model.loaded import Line
from mtpipe.model.translator import Translation, Translator

Format = Literal["text", "json", "tree"]
Block = TypeVar("Block")
Item = TypeVar("Item")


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


def in_blocks(lines: Iterable[Item], size: int) -> Iterator[list[Item]]:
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


def in_parallel(
    work: Callable[[Block], list[str]], blocks: Iterable[Block], executor: Executor, window: int
) -> Generator[list[str], None, None]:
    """Each block's result, in order, with at most `window` blocks read ahead."""
    pending: deque[Future[list[str]]] = deque()
    try:
        for block in blocks:
            pending.append(executor.submit(work, block))
            while pending and (len(pending) >= window or pending[0].done()):
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
    except InputError:
        yield from (future.result() for future in pending)
        raise
    finally:
        for future in pending:  # after Ctrl-C or a closed pipe, nobody waits for these
            future.cancel()
