"""Training data in Tiburon's format, cut into shards. An example is an input tree and an output, or just an output.

Each is on a line of its own, and either every example has a count on the line before it or none has.
"""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from mtpipe.automata.lexing import ITEMS
from mtpipe.automata.objects import Automaton, Transducer, Tree
from mtpipe.automata.reading import CONTENT, Text
from mtpipe.automata.symbols import EMPTY
from mtpipe.automata.terms import Terms, united
from mtpipe.core.arrays import F64
from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike
from mtpipe.text.reading import read_lines

Item = Tree | str | Sequence[str]  # a str is the text of a tree or of a string
Examples = PathLike | Iterable[Item] | Iterable[tuple[Item, Item]]
SHARD = 1000  # examples
_COUNT = re.compile(r"\s*(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?\s*(?:%.*)?")


class Shard(NamedTuple):
    name: str
    start: int  # in lines
    stop: int | None
    counted: bool
    encoding: str = "utf-8"
    text: str = ""  # unless it is to be read from the file


class Batch(NamedTuple):
    inputs: Terms | None
    outputs: Terms
    counts: F64


def _lines_each(automaton: Automaton) -> int:
    return 2 if isinstance(automaton, Transducer) else 1


def _line(item: Item) -> str:
    line = (str(item) if isinstance(item, Tree | str) else " ".join(item)).strip() or EMPTY
    if "\n" in line or line.startswith("%"):
        raise InputError(f"The example {line[:60]!r} is not a tree or a string on one line.")
    return line


def _given_shards(examples: Iterator[Any], each: int) -> Iterator[Shard]:
    start = 0
    while block := list(islice(examples, SHARD)):
        if each == 2 and any(isinstance(pair, Tree | str) or len(pair) != 2 for pair in block):
            raise InputError("A transducer is trained on pairs of an input tree and an output.")
        items = [item for example in block for item in (example if each == 2 else [example])]
        yield Shard("the examples", start, None, False, text="\n".join(map(_line, items)))
        start += len(items)


def shards_of(examples: Examples, automaton: Automaton, encoding: str, hold: bool = False) -> list[Shard]:
    """A file is read through once. With `hold` its shards have their text, and else `with_text` gives it."""
    each = _lines_each(automaton)
    if not isinstance(examples, str | os.PathLike):
        return list(_given_shards(iter(examples), each))
    name = os.fspath(examples)
    name = name if "://" in name else os.path.abspath(name)  # noqa: PTH100 (workers may be in another folder)
    starts, counted, seen, last = {each: list[int](), each + 1: list[int]()}, True, 0, 0
    held = list(read_lines(name, encoding)) if hold else []
    for number, line in enumerate(held if hold else read_lines(name, encoding)):
        if CONTENT.match(line):
            counted = counted and (seen % (each + 1) > 0 or bool(_COUNT.fullmatch(line)))
            for period, found in starts.items():
                found += [number] * (seen % (period * SHARD) == 0)
            seen, last = seen + 1, number
    counted = counted and seen % (each + 1) == 0
    if not counted and seen % each:
        raise InputError(
            f"{name}, line {last + 1}: an example is cut short. Each is an input line and an output line, "
            "and either all have a count line first or none has."
        )
    firsts = starts[each + counted]
    bounds = zip(firsts, [*firsts[1:], None], strict=False)
    return [Shard(name, start, stop, counted, encoding, "\n".join(held[start:stop])) for start, stop in bounds]


def with_text(shards: Sequence[Shard]) -> Iterator[Shard]:
    """Shards that follow one another, from one pass over their file."""
    if shards[0].text:
        yield from shards
        return
    lines = islice(read_lines(shards[0].name, shards[0].encoding), shards[0].start, None)
    for shard in shards:
        yield shard._replace(text="\n".join(islice(lines, shard.stop and shard.stop - shard.start)))


def read_shard(shard: Shard, automaton: Automaton) -> Batch:
    """Over the automaton's symbols and further ones. A `# weight` after a line multiplies its example's count."""
    text, period = Text(shard.text, shard.name, ITEMS, shard.start + 1), _lines_each(automaton) + shard.counted
    is_output = np.arange(len(text.lines)) % period == period - 1
    if len(text.lines) % period:
        raise InputError(f"{shard.name} has changed while it was being read.")
    items = text.items(~(is_output & automaton.strings))
    with np.errstate(over="ignore"):
        counts = np.exp(text.scores("probability").reshape(-1, period).sum(1))
    if shard.counted:
        counts *= [float(text.names[name]) for name in text.all.roots()[::period].tolist()]
    text.check(~(counts < 1e100), text.lines[::period], "this example's count is too large.")
    items, outputs = items.renamed(united(automaton.symbols, text.names)[1]), np.flatnonzero(is_output)
    return Batch(items.take(outputs - 1) if isinstance(automaton, Transducer) else None, items.take(outputs), counts)
