"""Another toolkit's model as its config describes it, and what the readers of configs share."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from mtpipe.core.errors import InputError
from mtpipe.grammar.formats.spelling import Toolkit
from mtpipe.syntax.spans import X
from mtpipe.text.reading import read_lines

NO_LM = Path(__file__).with_name("empty.arpa")  # stands in where a config names none
LAST_RESORT = -100.0  # the score of glue, or of a copied word, where the toolkit would give no translation
UNARY_CHAIN = 4  # cdec and Joshua have no bound, as they allow no cycles
LONGEST_SPAN, _LEAST_POP_LIMIT = 1000, 200


class Table(NamedTuple):
    """A file of rules."""

    path: Path
    prefix: str  # an unnamed feature's name is this and its position
    max_span: int = LONGEST_SPAN
    is_glue: bool = False
    scores: int | None = None  # how many each rule must have
    counted_as: tuple[str, ...] = ()  # features that are 1 for each of its rules


class Phrases(NamedTuple):
    """What only a phrase-based model has."""

    distortion_limit: int
    weights: dict[str, float]  # of distortion and reordering
    reordering: Table | None
    directions: range  # the columns of a pair's row that the table has


@dataclass
class Given:
    """Weights are in mtpipe's terms: see exported.Weights."""

    toolkit: Toolkit
    files: list[Path]  # the config, then any file of weights
    tables: list[Table] = field(default_factory=list)
    rule_weights: dict[str, float] = field(default_factory=dict)  # by the names that rules' features would have
    lm_file: Path = NO_LM
    lm: float = 0.0
    lm_unknown: float = 0.0
    word: float = 0.0
    copy: float = LAST_RESORT
    glue: float | None = None  # of the toolkit's built-in glue, which joins the default label only
    default_label: str = X  # that of a copied word
    copy_all: bool = False
    max_chain: int = UNARY_CHAIN
    pop_limit: int = _LEAST_POP_LIMIT
    phrases: Phrases | None = None
    notes: list[str] = field(default_factory=list)  # where mtpipe's search differs

    def set_lm(self, line: Line, name: str) -> None:
        if self.lm_file != NO_LM:
            raise line.error("mtpipe decodes with one language model. Keep one, or interpolate them")
        self.lm_file = line.file(name)

    def decode(self) -> dict[str, Any]:
        """The settings under which mtpipe searches what the toolkit does."""
        pop_limit = {"pop_limit": max(self.pop_limit, _LEAST_POP_LIMIT)}
        if self.phrases:
            return pop_limit | {"distortion_limit": self.phrases.distortion_limit}
        return pop_limit | {
            "matching": "strict",
            "pass_through": "all" if self.copy_all else "unknown",
            "max_span": min(LONGEST_SPAN, max(table.max_span for table in self.tables if not table.is_glue)),
            "max_chain": self.max_chain,
        }


class Line(NamedTuple):
    path: Path
    number: int
    text: str

    def error(self, message: str) -> InputError:
        return InputError(f"{self.path}, line {self.number}: {message}.")

    def unsupported(self, what: str) -> InputError:
        return self.error(f"mtpipe has nothing like {what}. Take it out, and tune again")

    def real(self, text: str) -> float:
        try:
            if math.isfinite(float(text)):
                return float(text)
        except ValueError:
            pass
        raise self.error(f"{text[:30]!r} is not a finite number. Correct it")

    def whole(self, text: str) -> int:
        if not self.real(text).is_integer():
            raise self.error(f"{text[:30]!r} is not a whole number. Correct it")
        return int(float(text))

    def file(self, name: str) -> Path:
        """Beside the config, else from the current folder, else beside a config that has been moved with its files."""
        for path in (self.path.parent / name, Path(name), self.path.parent / Path(name).name):
            with suppress(OSError):  # a name may be too long for any file
                for found in (path, Path(f"{path}.gz")):
                    if found.is_file():
                        return found.absolute()
                if path.is_dir():
                    raise self.error(f"{name!r} is a folder, and mtpipe reads rules as text. Name the text file")
        raise self.error(f"{name[:200]} does not exist. Check the path")

    def weight(self) -> tuple[str, float]:
        if not (found := re.fullmatch(r"(\S*[^\s=])[\s=]++([^\s=]++)", self.text)):
            raise self.error("this is not a weight. Write a name and a number")
        return found[1], self.real(found[2])

    def option(self) -> tuple[Line, str, str]:
        """The line, and the two sides of its `key = value`."""
        key, _, value = self.text.partition("=")
        return self, key.strip(), value.strip()


def config_lines(path: Path) -> Iterator[Line]:
    """Without blank lines and comments."""
    lines = (Line(path, number, text.strip()) for number, text in enumerate(read_lines(path), 1))
    return (line for line in lines if line.text and not line.text.startswith(("#", "//")))
