"""Trees or tags from another program: one sentence a line in, one answer for each out, in order.

An answer is matched to its sentence by its words, not by its place, so a lost or stray line shifts nothing. When the
program stops early it is started again on what is left, in ever smaller parts, until the sentence at fault is alone.
"""

import os
import shlex
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from tempfile import TemporaryFile
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import I64, to_numpy
from mtpipe.core.errors import InputError
from mtpipe.syntax.penn import escape, read_trees, unescape
from mtpipe.syntax.trees import Trees

_HOPELESS, _FAIR_TRIAL = 0.9, 10  # a share of failures, and how many there must be for it to mean anything
_FAIR_HANGS = 6  # before any answer has come; hangs are slow to wait for
_MAX_GROWTH, _MAX_BANNER = 200, 1 << 20  # the output may be so many times the input, plus so many bytes
_QUOTED_BYTES = 300
_HUNG = "wrote nothing for longer than {}.timeout"


class Dialect(NamedTuple):
    """What one kind of program writes."""

    section: str  # of the settings, which has its `command` and `timeout`
    what: str
    form: str
    match: Callable[[list[str], pa.ListArray], I64]  # answers and sentences to each sentence's answer, or -1
    answers: Callable[[list[str]], list[str]] = list  # from its lines
    escaped: bool = False  # it reads ( as -LRB-

    @property
    def advice(self) -> str:
        return f"It must write {self.form} over the very tokens that it reads."


class Run(NamedTuple):
    lines: list[str]
    fault: str  # how it ended, if not well
    last_words: str  # on stderr


def by_words(answers: pa.ListArray, sentences: pa.ListArray) -> I64:
    """For each sentence, an answer that has its words, or -1."""
    keys, given = (unescape(pc.binary_join(words, " ")) for words in (sentences, answers))
    return to_numpy(pc.fill_null(pc.index_in(keys, value_set=given), -1), np.int64)


def _match_trees(lines: list[str], sentences: pa.ListArray) -> I64:
    return by_words(read_trees(lines)[1], sentences)


_TREES = Dialect("parse", "tree", "one bracketed tree a line,", _match_trees, escaped=True)


def parse_externally(command: Sequence[str], sentences: pa.ListArray, timeout: float) -> Trees:
    """A tree for each list of tokens, or none where the command failed."""
    return read_trees(ask(command, sentences, timeout, _TREES))[0]


def ask(command: Sequence[str], sentences: pa.ListArray, timeout: float, dialect: Dialect) -> list[str]:
    """The answer for each list of tokens, or "" where the command failed. Raises if it fails on nearly all of them."""
    lines = pc.binary_join(sentences, " ")
    inputs = (escape(lines) if dialect.escaped else lines).to_pylist()
    texts, parts = [""] * len(inputs), [range(len(inputs))]
    parsed = failed = hangs = 0
    while parts:
        if not (part := parts.pop()):
            continue
        run = run_command(command, inputs[part.start : part.stop], timeout, dialect.section)
        run = run._replace(lines=dialect.answers(run.lines))
        line = dialect.match(run.lines, sentences[part.start : part.stop])
        answered = np.flatnonzero(line >= 0)
        for place in answered:
            texts[part[place]] = run.lines[line[place]]
        settled = _settled(run, len(part), int(answered.max(initial=-1)))
        parsed, failed = parsed + len(answered), failed + settled - len(answered)
        left = part[settled:]
        middle = len(left) if settled else 1 + len(left) // 2
        parts += [left[middle:], left[1:middle], left[:1]]
        hangs += run.fault == _HUNG.format(dialect.section)
        if failed > _HOPELESS * (failed + parsed) and (failed >= _FAIR_TRIAL or hangs >= _FAIR_HANGS):
            raise InputError(_verdict(command, run, failed, parsed, dialect))
    return texts


def _settled(run: Run, sentences: int, last_answered: int) -> int:
    """How many of a run's sentences need no further try."""
    finished = not run.fault and len(run.lines) >= sentences
    return sentences if finished or sentences == 1 else last_answered + 1


def _verdict(command: Sequence[str], run: Run, failed: int, parsed: int, dialect: Dialect) -> str:
    how = run.fault or (f"wrote {run.lines[0][:_QUOTED_BYTES]!r}" if run.lines else "wrote nothing")
    said = f", and said {run.last_words!r}" if run.last_words else ""
    return (
        f"{dialect.section}.command ({shlex.join(command)}) gave no {dialect.what} for {failed:,} of "
        f"{failed + parsed:,} sentences. Last it {how}{said}. {dialect.advice}"
    )


def run_command(command: Sequence[str], lines: list[str], timeout: float, section: str) -> Run:
    """Runs the program once. `section` has its `command` and `timeout` in the settings, for messages."""
    # Files, not pipes: nothing blocks, whenever the program chooses to read or write.
    with TemporaryFile() as given, TemporaryFile() as output, TemporaryFile() as messages:
        limit = _MAX_GROWTH * given.write("".join(f"{line}\n" for line in lines).encode()) + _MAX_BANNER
        given.seek(0)
        try:
            process = subprocess.Popen(command, stdin=given, stdout=output, stderr=messages, start_new_session=True)
        except (OSError, ValueError) as error:
            raise InputError(
                f"{section}.command cannot start {command[0]!r}: {getattr(error, 'strerror', error)}. "
                'Give the program and each argument as a string of its own, such as ["java", "-jar", "parser.jar"].'
            ) from None
        try:
            fault = _watch(process, output, timeout, limit).format(section)
        finally:
            with suppress(ProcessLookupError, PermissionError):  # the group is gone, or holds only zombies
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        output.seek(0)
        messages.seek(max(_size(messages) - _QUOTED_BYTES, 0))
        written = output.read(limit).decode(errors="replace").removesuffix("\n")
        answers = written.split("\n") if written else []
        return Run(answers, fault, messages.read().decode(errors="replace").strip())


def _watch(process: subprocess.Popen[bytes], output: IO[bytes], timeout: float, limit: int) -> str:
    """Waits for as long as the output grows. Returns what went wrong, if anything."""
    size, grew = 0, time.monotonic()
    while True:
        with suppress(subprocess.TimeoutExpired):
            status = process.wait(0.1)
            return f"ended with status {status}" if status else ""
        if _size(output) > limit:
            return "wrote far more than it was asked for"
        if _size(output) > size:
            size, grew = _size(output), time.monotonic()
        elif time.monotonic() - grew > timeout:
            return _HUNG


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size
