"""Downloads the files that manifests describe, checks them, keeps them, and reads them.

The cache and a mirror have one layout: an original's URL without its scheme. So one user's cache is another's mirror.
A file enters the cache by a rename, once it has been checked, and is checked again at each use.
"""

import filecmp
import hashlib
import logging
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

lazy import fsspec
lazy import pooch

from mtpipe.core.errors import InputError, MtpipeError
from mtpipe.core.files import made
from mtpipe.core.jit import cache_root
from mtpipe.core.manifests import SCHEME, Manifest, Recipe, load_manifest, open_url, shipped
from mtpipe.text.reading import read_lines

log = logging.getLogger(__name__)

MIRROR = "MTPIPE_MIRROR"
_RETRIES = 1


def list_corpora() -> dict[str, Manifest]:
    """The manifests that come with mtpipe, by name."""
    return {name: load_manifest(name) for name in shipped()}


def get_corpus(
    name: str, files: Sequence[str] = (), *, output: str | os.PathLike[str] | None = None, mirror: str | None = None
) -> list[Path]:
    """Brings a corpus into the cache, and returns the paths of its originals. `files` are names or patterns.

    With `output`, writes its files under that folder as plain text, and returns those paths. An original that
    only goes into other files is not written.
    """
    manifest = load_manifest(name)
    wanted = [file for pattern in files or ["*"] for file in manifest.files(pattern) or [pattern]]
    recipes = {file: manifest.recipe(file) for file in wanted}
    originals = dict.fromkeys(original for recipe in recipes.values() for original in recipe.join)
    paths = [_fetch(manifest, original, mirror) for original in originals]
    if output is None:
        return paths
    parts = {original for file in recipes.keys() & manifest.made.keys() for original in recipes[file].join}
    parts -= {*files, *(file for one in manifest.sets for text in one.text.values() for file in manifest.files(text))}
    written = [file for file in recipes if file not in parts]
    return [_write(Path(output, file), _lines(manifest, recipes[file], mirror)) for file in written]


def fetch_named(paths: Sequence[str]) -> None:
    """Brings into the cache whatever the `manifest://` paths among these need."""
    for manifest, recipe in (open_url(path) for path in paths if path.startswith(SCHEME)):
        for original in recipe.join:
            _fetch(manifest, original)


def named_lines(url: str) -> Iterator[str]:
    return _lines(*open_url(url))


def cached_path(manifest: Manifest, original: str) -> Path:
    return cache_root() / "corpora" / _place(manifest, original)


def _place(manifest: Manifest, original: str) -> str:
    return f"{str(manifest.base).partition('://')[2]}/{original}"


def _fetch(manifest: Manifest, original: str, mirror: str | None = None) -> Path:
    path, mirror = cached_path(manifest, original), mirror or os.environ.get(MIRROR)
    url = f"{manifest.base}/{quote(original)}"
    if mirror:
        place = _place(manifest, original)
        url = f"{mirror.rstrip('/')}/{quote(place) if _is_http(mirror) else place}"
    shown = re.sub(r"(?<=://)[^/]*@", "", url)  # without a password
    blob = None if original in manifest.sha256 else manifest.git_blob[original]

    def download(url: str, temporary: str, owner: Any) -> None:
        log.info(f"Downloading {shown}")
        if _is_http(url):
            pooch.HTTPDownloader()(url, temporary, owner)
        else:
            _copy(url, temporary)
        if blob and _git_blob(Path(temporary)) != blob:
            raise ValueError  # as pooch does for a wrong SHA-256

    if blob and path.exists() and _git_blob(path) != blob:
        path.unlink(missing_ok=True)
    pooch.get_logger().setLevel(logging.WARNING)
    registry, urls = {path.name: manifest.sha256.get(original)}, {path.name: url}
    store = pooch.Pooch(made(path).parent, "", registry, urls, retry_if_failed=_RETRIES)
    try:
        return Path(store.fetch(path.name, downloader=download))
    except OSError as error:  # as all of the requests package's errors are
        status = getattr(getattr(error, "response", None), "status_code", None)
        reason = f"HTTP status {status}" if status else error.strerror or type(error).__name__
        remedy = "Check the mirror, and try again" if mirror else f"Try again, or name a mirror in {MIRROR}"
        raise MtpipeError(f"{shown} could not be downloaded ({reason}). {remedy}.") from None
    except ValueError:
        raise InputError(
            f"{shown} does not have the checksum that its manifest gives, so it was not kept. "
            f"{'Repair the mirror' if mirror else 'Try again, or correct the manifest'}."
        ) from None


def _is_http(url: str) -> bool:
    return urlsplit(url).scheme in ("http", "https")


def _copy(url: str, path: str) -> None:
    try:
        filesystem, name = fsspec.url_to_fs(url)
    except (ImportError, ValueError) as error:
        raise InputError(f"The mirror cannot be opened: {error}. Give a folder, or an HTTP or fsspec URL.") from None
    with filesystem.open(name, "rb") as source, Path(path).open("wb") as copy:
        shutil.copyfileobj(source, copy)


def _git_blob(path: Path) -> str:
    """The name that Git gives to a file's content."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.sha1(b"blob %d\0" % path.stat().st_size)).hexdigest()


def _lines(manifest: Manifest, recipe: Recipe, mirror: str | None = None) -> Iterator[str]:
    paths = (_fetch(manifest, original, mirror) for original in recipe.join)
    lines = chain.from_iterable(read_lines(f"{path}#tmx:{recipe.tmx}" if recipe.tmx else path) for path in paths)
    skipped = set(recipe.skip)
    return (line for number, line in enumerate(islice(lines, recipe.first), 1) if number not in skipped)


def _write(path: Path, lines: Iterator[str]) -> Path:
    """Never over a file that differs, which may be the user's own."""
    temporary = made(path).with_name(f".{path.name}.{os.getpid()}")
    try:
        with temporary.open("w", encoding="utf-8", newline="") as file:
            file.writelines(f"{line}\n" for line in lines)
        if path.exists() and not filecmp.cmp(path, temporary, shallow=False):
            raise InputError(f"{path} exists, and has other text. Move it, or write to another folder.")
        return temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
