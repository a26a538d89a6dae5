"""Writing Tiburon's text formats."""

import codecs
import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

import numpy as np
lazy import fsspec

from mtpipe.automata.objects import Automaton, Transducer, Tree
from mtpipe.automata.terms import Terms, term_texts
from mtpipe.automata.weights import spelled
from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike

_DIGITS = 14  # the way through a logarithm spoils more
_BLOCK = 200_000  # rules


def state_names(automaton: Automaton) -> Sequence[str]:
    """Its own, or else numbered ones that no symbol can be taken for."""
    if automaton.state_names:
        return automaton.state_names
    taken = set(re.findall(r"^(q+)[0-9]+$", "\n".join(automaton.symbols), re.MULTILINE))
    prefix = next(prefix for size in range(len(taken) + 1) if (prefix := "q" * (size + 1)) not in taken)
    return [f"{prefix}{state}" for state in range(automaton.states)]


def _with_slots(terms: Terms, symbols: Sequence[str], slots: list[str]) -> list[str]:
    return term_texts(terms.filled(np.arange(len(slots))), [*symbols, *reversed(slots)])


def _sides(automaton: Automaton, states: Sequence[str]) -> tuple[list[str], list[str]]:
    heads, symbols = [states[state] for state in automaton.head.tolist()], automaton.symbols
    if not isinstance(automaton, Transducer):
        return heads, term_texts(automaton.rhs, [*symbols, *reversed(states)])
    lhs, rhs, asked = automaton.lhs, automaton.rhs, ["", *symbols]
    declared = zip(lhs.slot_numbers().tolist(), lhs.slots().values.tolist(), strict=True)
    read = zip(rhs.slots().values.tolist(), automaton.variables.values.tolist(), strict=True)
    left = _with_slots(lhs, symbols, [f"x{number}:{asked[label]}" for number, label in declared])
    right = _with_slots(rhs, symbols, [f"{states[state]}.x{number}" for state, number in read])
    return list(map("{}.{}".format, heads, left, strict=True)), right


def _rule_lines(automaton: Automaton, states: Sequence[str]) -> str:
    scores, places = np.unique(automaton.score, return_inverse=True)
    weights = np.array([spelled(score, automaton.semiring, _DIGITS) for score in scores.tolist()], object)[places]
    rules = zip(*_sides(automaton, states), weights.tolist(), automaton.tie.tolist(), strict=True)
    return "".join(f"{left} -> {right} # {weight}{f' @ {tie}' if tie else ''}\n" for left, right, weight, tie in rules)


def text_blocks(automaton: Automaton) -> Iterator[str]:
    """The text of its file, in pieces. A first line says its kind, which the rules alone might not."""
    if isinstance(automaton, Transducer):
        yield "% tree-to-string\n" if automaton.strings else "% tree-to-tree\n"
    else:
        yield "% TYPE CFG\n" if automaton.strings else "% TYPE RTG\n"
    states = state_names(automaton)
    yield f"{states[automaton.start]}\n"
    for first in range(0, automaton.rules, _BLOCK):
        yield _rule_lines(automaton.take(np.arange(first, min(first + _BLOCK, automaton.rules))), states)


def dumps(automaton: Automaton) -> str:
    return "".join(text_blocks(automaton))


def write(thing: Automaton | Tree, path: PathLike, *, encoding: str = "utf-8") -> None:
    """A name that ends in .gz, .bz2, .xz or .zst is compressed, and `-` is standard output."""
    write_blocks([f"{thing}\n"] if isinstance(thing, Tree) else text_blocks(thing), path, encoding)


def write_blocks(blocks: Iterable[str], path: PathLike, encoding: str) -> None:
    """A file is opened only once all its text is made, so a fault in that leaves an old one as it was."""
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"Python knows no encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    data = codecs.iterencode(blocks, encoding)
    try:
        if path == "-":
            sys.stdout.flush()
            sys.stdout.buffer.writelines(data)
            return
        with tempfile.TemporaryFile() as spool:
            spool.writelines(data)
            spool.seek(0)
            with _created(os.fspath(path)) as file:
                shutil.copyfileobj(spool, file)
    except UnicodeEncodeError as error:
        raise InputError(f"{encoding} cannot hold {error.object[error.start]!r}. Use utf-8.") from None


@contextmanager
def _created(path: str) -> Iterator[BinaryIO]:
    with ExitStack() as stack:
        try:
            file = stack.enter_context(fsspec.open(path, "wb", compression="infer", expand=False))
        except (OSError, ValueError, ImportError) as error:  # the last two are for a kind of URL that is not known
            reason = getattr(error, "strerror", None) or error
            raise InputError(f"{path} cannot be written: {reason}. Name another file.") from None
        yield file
