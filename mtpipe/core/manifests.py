"""Manifests: where a public corpus comes from, and which of its files make which set. Nothing here downloads.

`manifest://NAME/FILE` names one file of a corpus, as a path does. NAME is a manifest of data_manifests/, or the
absolute path of the user's own, which ends in `.toml`.
"""

import difflib
import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, model_validator

from mtpipe.core.errors import InputError
from mtpipe.core.settings.base import Section
lazy from mtpipe.core.settings.loading import read_toml, validated

SCHEME = "manifest://"
_PACKAGE = Path(__file__).parents[1]
_URL = re.compile(rf"{SCHEME}(/.*?\.toml|[^/]*)/?(.*)", re.DOTALL)


def _inside(name: str) -> str:
    """Names and URLs become paths in the cache, and must not lead out of it."""
    if "\\" in name or "\0" in name or {"", ".", ".."} & set(name.split("://")[-1].split("/")):
        raise ValueError("must not have a backslash, a slash at either end, or a part that is empty, . or ..")
    return name


_Name = Annotated[str, Field(pattern=r"^[^:]+$"), AfterValidator(_inside)]


class Recipe(Section):
    """How originals give the lines of a file."""

    join: tuple[str, ...] = Field(min_length=1)  # originals, or patterns of them, one after another
    without: tuple[str, ...] = ()  # originals that a pattern should not take
    tmx: str = ""  # they are zipped TMX, and the lines are the segments in this language
    first: int | None = Field(None, ge=1)  # only so many lines
    skip: tuple[int, ...] = ()  # lines to leave out, counted from 1


class TextSet(Section):
    name: str
    text: dict[str, str]  # each language's file, or a pattern of several references


class Manifest(Section):
    name: str
    url: str
    licence: str
    citation: str
    reading: str
    unavailable: str = ""  # why it cannot be downloaded, if so
    tokenized: bool = False
    base: Annotated[str, Field(pattern=r"^https?://[^?#]+$"), AfterValidator(_inside)] | None = None
    sha256: dict[_Name, Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]] = Field({})
    git_blob: dict[_Name, Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]] = Field({})  # for want of a SHA-256
    made: dict[_Name, Recipe] = Field({})
    sets: tuple[TextSet, ...] = ()

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if not (self.unavailable or self.base):
            raise ValueError("a manifest needs `base`, the URL that its files' names are added to")
        for pattern in (pattern for recipe in self.made.values() for pattern in recipe.join):
            if not _matching(pattern, self.originals):
                raise ValueError(f"{pattern} is not among the files in [sha256]")
        for pattern in (pattern for one in self.sets for pattern in one.text.values()):
            if not self.files(pattern):
                raise ValueError(f"{pattern} is not among the files in [sha256] or [made]")
        return self

    @property
    def originals(self) -> dict[str, str]:
        """The checksum of each."""
        return self.git_blob | self.sha256

    def files(self, pattern: str = "*") -> list[str]:
        return _matching(pattern, self.originals | self.made)

    def summary(self) -> str:
        """Its sets, and their languages."""
        names = dict.fromkeys(one.name for one in self.sets)
        spoken = ({code for one in self.sets if one.name == name for code in one.text} for name in names)
        return "; ".join(f"{name} ({' '.join(sorted(codes))})" for name, codes in zip(names, spoken, strict=True))

    def recipe(self, file: str) -> Recipe:
        """With no patterns left in it."""
        if self.unavailable:
            raise InputError(f"{self.name} cannot be downloaded. {' '.join(self.unavailable.split())}")
        if file in self.made:
            recipe = self.made[file]
            joined = [name for pattern in recipe.join for name in _matching(pattern, self.originals)]
            unwanted = {name for pattern in recipe.without for name in _matching(pattern, self.originals)}
            return recipe.model_copy(update={"join": tuple(name for name in joined if name not in unwanted)})
        if file not in self.originals:
            raise InputError(f"{self.name} has no file {file!r}. Did you mean {_nearest(file, self.files())}?")
        return Recipe(join=(file,))


def _matching(pattern: str, names: dict[str, Any]) -> list[str]:
    return [pattern] if pattern in names else sorted(name for name in names if fnmatchcase(name, pattern))


def _nearest(name: str, known: list[str]) -> str:
    return next(iter(difflib.get_close_matches(name, known, 1, 0)), "another manifest")


def shipped() -> dict[str, Path]:
    """A wheel has them inside the package, and a checkout beside it."""
    folder = _PACKAGE / "data_manifests"
    paths = (folder if folder.is_dir() else _PACKAGE.parent / folder.name).glob("*.toml")
    return {path.stem: path for path in sorted(paths)}


def load_manifest(name: str) -> Manifest:
    """By its name, or by the path of a `.toml` file."""
    if not name.endswith(".toml") and name not in shipped():
        raise InputError(
            f"There is no manifest {name!r}. Did you mean {_nearest(name, list(shipped()))}? See `mtpipe data list`."
        )
    path = Path(name) if name.endswith(".toml") else shipped()[name]
    document, text = read_toml(path)
    return validated(Manifest, document, str(path), text)


def open_url(url: str) -> tuple[Manifest, Recipe]:
    name, file = _URL.findall(url)[0]
    manifest = load_manifest(name)
    return manifest, manifest.recipe(file)


def content_of(url: str) -> list[Any]:
    """All that decides a file's lines, for an artifact's key."""
    manifest, recipe = open_url(url)
    return [[manifest.originals[name] for name in recipe.join], recipe.model_dump(exclude={"join", "without"})]
