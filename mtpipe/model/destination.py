"""Where an export goes. Nothing appears there until all is written, and nothing of the user's is removed."""

import bz2
import gzip
import lzma
import shutil
import uuid
from collections.abc import Callable, Iterable, Iterator
from compression import zstd
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from mtpipe.core.errors import InputError
from mtpipe.core.files import digest_file, made, read_json, write_json
from mtpipe.core.store import FORMAT
from mtpipe.model.checking import MANIFEST, trust_export

_DRAFT = ".mtpipe-draft-"
_OPEN_FILES = ("/dev", "/dev/fd")  # where /dev/stdout is, which may stand for a file that the shell appends to
_OPENERS: dict[str, Callable[..., Any]] = {
    ".gz": partial(gzip.open, compresslevel=3),
    ".bz2": bz2.open,
    ".zst": zstd.open,
    ".xz": partial(lzma.open, preset=1),
}


@contextmanager
def _draft(parent: Path, output: Path) -> Iterator[Path]:
    draft = parent / f"{_DRAFT}{uuid.uuid4().hex}"
    try:
        draft.mkdir(parents=True)
    except OSError as error:
        raise InputError(f"{output} cannot be written: {error.strerror}. Choose another place.") from None
    try:
        yield draft
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_file(output: Path, blocks: Iterable[bytes]) -> None:
    """Compresses by suffix."""
    if output.is_dir():
        raise InputError(f"{output} is a folder, and this export is one file. Give the file's name.")
    if output.exists() and (not output.is_file() or str(output.parent) in _OPEN_FILES):  # a pipe, a device or a stream
        with output.open("ab") as stream:
            stream.writelines(blocks)
        return
    with _draft(output.resolve().parent, output) as draft:
        with _OPENERS.get(output.suffix, open)(draft / output.name, "wb") as file:
            file.writelines(blocks)
        (draft / output.name).replace(output.resolve())


@contextmanager
def new_folder(output: Path) -> Iterator[Path]:
    """Yields an empty folder, whose files then replace those of an earlier export. Other files there stay."""
    earlier, home = _earlier_files(output), output.resolve()
    with _draft(home if home.exists() else home.parent, output) as draft:
        yield draft
        hashes = {name: digest_file(draft / name) for name in sorted(_files_in(draft))}
        write_json(draft / MANIFEST, {"format": FORMAT, "files": hashes})
        if home.exists():
            _replace(draft, output, hashes, earlier)
        else:
            draft.rename(home)
    trust_export(home)


def _replace(draft: Path, home: Path, hashes: dict[str, str], earlier: set[str]) -> None:
    for other in map(Path, sorted(_files_in(home) - earlier)):
        if any(other.is_relative_to(name) or Path(name).is_relative_to(other) for name in hashes):
            raise InputError(f"{home / other} is not from an export, and would be lost. Move it away.")
    write_json(home / MANIFEST, {"format": FORMAT, "files": dict.fromkeys(sorted(earlier)) | hashes})
    for name in earlier:  # all go first, so that a crash cannot leave a mixture of two models
        (home / name).unlink()
    for folder in sorted({(home / name).parent for name in earlier} - {home}, reverse=True):
        if not any(folder.iterdir()):
            folder.rmdir()
    for name in [*hashes, MANIFEST]:
        (draft / name).replace(made(home / name))


def _files_in(folder: Path) -> set[str]:
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


def _earlier_files(output: Path) -> set[str]:
    if output.exists() and not output.is_dir():
        raise InputError(f"{output} is a file, and a model is a folder. Give a new or empty folder.")
    if not output.exists() or all(path.name.startswith(_DRAFT) for path in output.iterdir()):
        return set()
    try:
        return set(read_json(output / MANIFEST)["files"]) & _files_in(output)
    except OSError, ValueError, KeyError, TypeError:
        raise InputError(f"{output} is not empty, and is no earlier export. Give a new or empty folder.") from None
