"""Settings for the target side's trees."""

import os
import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, ValidationInfo, model_validator

from mtpipe.core.settings.base import InputFile, InputPath, Section, resolve

_ENGLISH = re.compile(r"(en|eng|english)([-_].*)?", re.IGNORECASE)


def _argument(argument: str, info: ValidationInfo) -> str:
    """An argument that names a file is a path like any other: relative to the workflow, and watched for changes."""
    if "." not in argument and "/" not in argument:
        return argument
    path = resolve(argument, (info.context or {}).get("root", "."))
    return InputPath(path) if os.path.isfile(path) else argument  # noqa: PTH113 (Path raises on overlong names)


Command = tuple[Annotated[str, AfterValidator(_argument)], ...]


def is_english(language: str) -> bool:
    return bool(_ENGLISH.fullmatch(language))


class Parse(Section):
    model: InputFile | None = Field(None, description="A model from `mtpipe train-parser`, instead of the English one.")
    command: Command = Field(
        (), description="Another parser, as a list of arguments: one tokenised sentence a line in, one tree a line out."
    )
    timeout: float = Field(120, gt=0, description="Seconds without output after which `command` counts as hung.")

    @model_validator(mode="after")
    def _one_parser(self) -> Self:
        if self.model and self.command:
            raise ValueError("parse.model and parse.command are two parsers; keep one")
        return self

    def available(self, target: str) -> bool:
        """Whether there is a parser for this language."""
        return bool(self.command or self.model or is_english(target))
