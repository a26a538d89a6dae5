"""The modality lexicon: trigger words, and the patterns that lead from a trigger to its target."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from pydantic import Field

from mtpipe.core.errors import InputError
from mtpipe.core.files import location
from mtpipe.core.settings.base import Section
from mtpipe.core.settings.loading import read_toml, validated

ENGLISH = Path(__file__).parent / "modality.toml"
MOVES = ("up", "down", "last", "next", "previous")
_STEP = re.compile(rf"({'|'.join(MOVES)})(\*?):(.+)")


class _Entry(Section):
    modality: str = Field(pattern=r"^\w+$")
    words: tuple[str, ...]
    tags: str = ".*"
    targets: tuple[str, ...] = ()
    negated: bool = False
    alone: bool = False


class _File(Section):
    patterns: dict[str, str] = Field({})
    triggers: tuple[_Entry, ...] = ()


class Step(NamedTuple):
    move: int  # an index into MOVES
    repeats: bool  # as often as it can, which may be never
    labels: re.Pattern[str]  # of the nodes that it may go to


class Trigger(NamedTuple):
    modality: str
    words: list[str]  # in lower case; the trigger is a phrase's first word
    tags: re.Pattern[str]  # of that word
    targets: list[list[Step]]  # the first of these patterns that leads to a word gives the target
    negated: bool  # as `fail` is for Succeed
    alone: bool  # it counts even without a target


def read_lexicon(paths: Iterable[str] = ()) -> list[Trigger]:
    """The English triggers, after those of the user's files. A file can use the patterns of those before it."""
    patterns: dict[str, list[Step]] = {}
    triggers: list[Trigger] = []
    for path in (str(ENGLISH), *paths):
        document, text = read_toml(location(path))
        file = validated(_File, document, path, text)
        patterns |= {name: _steps(pattern, path) for name, pattern in file.patterns.items()}
        triggers = [_trigger(entry, patterns, path) for entry in file.triggers] + triggers
    return triggers


def _compiled(expression: str, path: str) -> re.Pattern[str]:
    try:
        return re.compile(expression)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(f"{path}: {expression[:60]!r} is not a regular expression: {error}.") from None


def _steps(pattern: str, path: str) -> list[Step]:
    steps = []
    for step in pattern.split():
        if not (match := _STEP.fullmatch(step)):
            raise InputError(f"{path}: {step!r} is not a step. Write one of {', '.join(MOVES)}, a colon and a label.")
        steps.append(Step(MOVES.index(match[1]), bool(match[2]), _compiled(match[3], path)))
    return steps


def _trigger(entry: _Entry, patterns: dict[str, list[Step]], path: str) -> Trigger:
    if unknown := [name for name in entry.targets if name not in patterns]:
        raise InputError(f"{path}: there is no pattern {unknown[0]!r}. Add it, or use one of {', '.join(patterns)}.")
    words = [" ".join(phrase.lower().split()) for phrase in entry.words]
    targets = [patterns[name] for name in entry.targets]
    tags = _compiled(entry.tags, path)
    return Trigger(entry.modality, words, tags, targets, entry.negated, entry.alone or not targets)
