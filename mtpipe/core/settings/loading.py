"""From a workflow file and `--set` overrides to the settings of each system that it names."""

import copy
import difflib
import re
import tomllib
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, Field, ValidationError

from mtpipe.core.errors import InputError
from mtpipe.core.remote import RemotePath
from mtpipe.core.settings.base import Section, resolve
from mtpipe.core.settings.fitting import fitted_defaults
from mtpipe.core.settings.named import with_manifests
from mtpipe.core.settings.workflow import Settings

Overrides = Mapping[str, Any] | Iterable[str]  # {"grammar.kind": "hiero"}, or ["grammar.kind=hiero"]
MAIN = "main"  # the system of a workflow that names no variants
SEED_MARK = "@"  # `samt@2` is the variant `samt`, tuned again with a seed that is 2 higher
MAX_TOML, MAX_KEY_PARTS = 1 << 22, 30  # bytes in a file; tomllib takes memory for the square of a key's parts
_DOTTED = re.compile(rf"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){{{MAX_KEY_PARTS}}}""")


class Experiment(Section):
    """The keys of a workflow file that say which systems it holds."""

    variants: dict[str, dict[str, Any]] = Field(
        {}, description="Systems by name, each with the keys that it changes. The first is the baseline."
    )
    seeds: int = Field(1, ge=1, description="Tune each system this many times, with successive seeds.")


@dataclass(frozen=True)
class Workflow:
    path: Path
    overrides: dict[str, Any]
    systems: dict[str, Settings]
    notes: list[str]  # defaults that the user should hear of


def parse_overrides(overrides: Overrides) -> dict[str, Any]:
    if isinstance(overrides, Mapping):
        return dict(overrides)
    parsed = {}
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals:
            raise InputError(f"--set {override}: write it as KEY=VALUE, such as grammar.kind=hiero.")
        try:
            # A plain value stays a string, which each setting converts to its own type. An empty one unsets the key.
            parsed[key.strip()] = _toml(f"v={value}")["v"] if value[:1] in list("[{\"'") else value or None
        except ValueError:
            raise InputError(f'--set {override}: the value is not TOML. Write a list as ["a", "b"].') from None
    return parsed


def overridden(document: dict[str, Any], overrides: Mapping[str, Any]) -> dict[str, Any]:
    document = copy.deepcopy(document)
    for key, value in overrides.items():
        *outer, last = (int(part) if part.isdecimal() else part for part in key.split("."))
        table: Any = document
        try:
            for part in outer:
                table = table[int(part)] if isinstance(table, list) else table.setdefault(str(part), {})
            table[last] = value
            if value is None:
                del table[last]
        except AttributeError, IndexError, TypeError, ValueError:
            raise InputError(f"--set {key}: the workflow has no such place. See docs/settings.md.") from None
    return document


def _flattened(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        yield from _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)]


def declared_keys(model: type[BaseModel], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each dotted key under a section, and its declaration."""
    for name, field in model.model_fields.items():
        yield prefix + name, field
        for kind in (field.annotation, *get_args(field.annotation)):
            if isinstance(kind, type) and issubclass(kind, Section):
                yield from declared_keys(kind, f"{prefix}{name}.")


def validated[S: Section](model: type[S], document: dict[str, Any], origin: str, text: str = "", root: str = ".") -> S:
    """`origin` and `text` are the name and content of what the user wrote, for the message."""
    try:
        return model.model_validate(document, context={"root": root})
    except ValidationError as failure:
        error = min(failure.errors(), key=lambda error: error["type"] != "extra_forbidden")  # a typo explains the rest
    key = ".".join(part for part in error["loc"] if isinstance(part, str))
    last = key.rpartition(".")[2]
    written = [m for m in re.finditer(rf"(?m)^[^#\n]*?(?<![\w-]){re.escape(last)}\s*[=\].]", text) if last]
    where = f"{origin}, line {text.count(chr(10), 0, written[0].start()) + 1}" if len(written) == 1 else origin
    if error["type"] == "extra_forbidden":
        known = [name for section in (model, Experiment) for name, _ in declared_keys(section)]
        nearest = [name for name in known if name.endswith(f".{last}")] + difflib.get_close_matches(key, known, 1, 0)
        raise InputError(f"{where}: unknown key {key}. Did you mean {nearest[0]}?")
    if error["type"] == "missing":
        raise InputError(f"{origin}: the key {key} is missing. Add it.")
    message = re.sub(r"a valid tuple", "a list", error["msg"].removeprefix("Value error, "))
    given = "" if isinstance(error["input"], dict) else f" = {error['input']!r}"
    raise InputError(f"{where}: {key}{given}: {message}.")


def read_toml(path: Path) -> tuple[dict[str, Any], str]:
    try:
        with path.ranges() if isinstance(path, RemotePath) else path.open("rb") as file:
            data = file.read(MAX_TOML + 1)
        if len(data) > MAX_TOML:
            raise InputError(f"{path} has over {MAX_TOML >> 20} MB, too much for settings. Name a TOML file.")
        text = re.sub("\r\n?", "\n", data.decode("utf-8-sig"))
        return _toml(text), text
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_toml_remedy(text, str(error))}.") from None


def _toml(text: str) -> dict[str, Any]:
    """Raises ValueError, also for nesting so deep that what follows would fail."""
    with suppress(RecursionError):
        if not _DOTTED.search(text):
            return copy.deepcopy(tomllib.loads(text))
    raise ValueError("it is nested too deep")


def _toml_remedy(text: str, error: str) -> str:
    place = re.search(r"\(at line (\d+), column (\d+)\)$", error)
    line, column = (text.split("\n")[int(place[1]) - 1], int(place[2]) - 1) if place else ("", 0)
    if not (sign := line[column : column + 1]).isascii():  # from a word processor or a web page, and hard to see
        return f"Retype the {unicodedata.name(sign, 'sign').lower()} there as a plain one"
    return "Write a path with /, or in 'single quotes'" if "\\" in line else "Correct it"


def load_workflow(path: Path, overrides: Overrides = ()) -> Workflow:
    changes, notes = parse_overrides(overrides), list[str]()
    written, text = read_toml(path)
    document, origin = overridden(written, changes), f"{path} (with --set)" if changes else str(path)
    experiment = validated(Experiment, {k: document.pop(k) for k in Experiment.model_fields if k in document}, origin)
    systems = {}
    for name, variant in (experiment.variants or {MAIN: {}}).items():
        if not re.fullmatch(r"\w[\w.+-]*", name):
            raise InputError(f"{path}: name the variant {name!r} with letters, digits, dots, plus signs and dashes.")
        own = with_manifests(overridden(document, dict(_flattened(variant))), str(path.absolute().parent))
        root = resolve(validated(Settings, own, origin, text).data.root, str(path.absolute().parent))
        settings = validated(Settings, own, origin, text, root)
        if not (settings.data.train or settings.model.config):
            raise InputError(f"{origin}: the key data.train is missing or empty. Add it, or model.config.")
        own = overridden(own, fitted_defaults(settings, str(path), notes))
        for extra in range(experiment.seeds):
            seeded = overridden(own, {"tune.seed": settings.tune.seed + extra})
            systems[f"{name}{SEED_MARK}{extra}" if extra else name] = validated(Settings, seeded, origin, text, root)
    return Workflow(path.absolute(), changes, systems, list(dict.fromkeys(notes)))
