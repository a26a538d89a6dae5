"""Writes docs/settings.md from the declarations of the settings: python docs/make_settings.py"""

import json
from collections.abc import Iterator
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

from pydantic.fields import FieldInfo

from mtpipe.core.settings.base import InputFile, Section
from mtpipe.core.settings.loading import Experiment
from mtpipe.core.settings.workflow import Settings
from mtpipe.stages.graph import STAGES
from mtpipe.workflow.profiles import Profile

PAGE = Path(__file__).with_name("settings.md")
INTRODUCTION = """\
# Settings

Every key of a [workflow file](workflows.md). `--set section.key=VALUE` overrides one, and `--set section.key=` restores
its default. A change reruns the stages under "Read by", and what follows them if their results differ.

`python docs/make_settings.py` writes this page from the declarations in `mtpipe/core/settings/`.
"""
_FILE = get_args(InputFile)[1]  # the validator that marks a path
_NAMES = {str: "string", int: "integer", float: "number", bool: "boolean"}
_BOUNDS = {"ge": "≥", "gt": ">", "le": "≤", "lt": "<"}


def is_section(kind: Any) -> bool:
    return get_origin(kind) is None and isinstance(kind, type) and issubclass(kind, Section)


def type_name(kind: Any) -> str:
    origin, inner = get_origin(kind), [one for one in get_args(kind) if one not in (NoneType, ...)]
    if origin is Annotated and _FILE in inner:
        return "file"
    if origin is Literal:
        return ", ".join(f"`{choice}`" for choice in inner)
    if origin in (Union, UnionType):
        return " or ".join(map(type_name, inner))
    if origin is Annotated:
        return type_name(inner[0])
    if origin is tuple:
        return f"list of {type_name(inner[0])}" + ("" if get_origin(inner[0]) is Literal else "s")
    return "table" if origin is dict or is_section(kind) else _NAMES[kind]


def row(key: str, field: FieldInfo) -> list[str]:
    bounds = [
        f"{sign} {getattr(one, name):,}"
        for one in field.metadata
        for name, sign in _BOUNDS.items()
        if hasattr(one, name)
    ]
    default = (
        "required"
        if field.is_required()
        else ""
        if field.default in (None, (), {})
        else f"`{json.dumps(field.default)}`"
    )
    kind = ", ".join(["file" if _FILE in field.metadata else type_name(field.annotation), *bounds])
    return [f"`{key}`", kind, default, (field.description or "").replace("|", r"\|")]


def fields(model: type[Section], prefix: str = "") -> Iterator[tuple[str, FieldInfo]]:
    for name, field in model.model_fields.items():
        if is_section(field.annotation):
            yield from fields(field.annotation, f"{prefix}{name}.")
            continue
        yield prefix + name, field
        for inner in filter(is_section, get_args(field.annotation)):
            yield from fields(
                inner, f"{prefix}{name}.N." if get_origin(field.annotation) is tuple else f"{prefix}{name}."
            )


def readers(key: str) -> str:
    if key == "data.root":  # only the paths that it leads to count
        return ""
    return ", ".join(stage.name for stage in STAGES if any(f"{key}.".startswith(f"{read}.") for read in stage.reads))


def table(title: str, rows: list[list[str]]) -> str:
    header = ["Key", "Type", "Default", "Meaning", "Read by"][: len(rows[0])]
    return f"\n## {title}\n\n" + "".join(
        f"| {' | '.join(cells)} |\n" for cells in [header, ["---"] * len(header), *rows]
    )


def page() -> str:
    declared = Settings.model_fields | Experiment.model_fields
    sections = {name: field.annotation for name, field in declared.items() if is_section(field.annotation)}
    top = [[*row(key, field), readers(key)] for key, field in declared.items() if key not in sections]
    tables = [table("Top level", top)]
    for name, model in sections.items():
        tables.append(
            table(f"[{name}]", [[*row(key, field), readers(f"{name}.{key}")] for key, field in fields(model)])
        )
    return "".join([INTRODUCTION, *tables, table("Cluster profiles", [row(*one) for one in fields(Profile)])])


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
