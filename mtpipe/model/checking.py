"""Whether a model's files are those that were written. Kernels trust their arrays, so a wrong byte could crash one."""

import logging
from contextlib import suppress
from pathlib import Path

from mtpipe.core.files import digest_file, digest_value, read_json, write_text
lazy from mtpipe.core.jit import cache_root

MANIFEST = "mtpipe-export.json"  # has the hash of each file of an exported folder
_LARGE = 1 << 24  # bytes, from which a file's hash is kept
_SLOW = 1 << 29  # and from which the user hears why they wait


def _note_on(path: Path) -> Path | None:
    """Where a large file's hash is kept, until the file system says that the file has changed."""
    status = path.stat()
    if status.st_size < _LARGE:
        return None
    stamp = [str(path.resolve()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return cache_root() / "digests" / digest_value(stamp)


def _keep(note: Path | None, digest: str) -> str:
    if note:
        with suppress(OSError):  # without a cache it is only slower
            write_text(note, digest)
    return digest


def remembered_digest(path: Path) -> str:
    note = _note_on(path)
    with suppress(OSError):
        if note and (digest := note.read_text()):
            return digest
    if path.stat().st_size > _SLOW:
        logging.getLogger(__name__).info("Reading all of %s, for its hash. This happens once.", path)
    return _keep(note, digest_file(path))


def trust_export(folder: Path) -> None:
    """For one that has just been written, so that its first use need not read it all."""
    for name, digest in read_json(folder / MANIFEST)["files"].items():
        _keep(_note_on(folder / name), digest)


def check_export(folder: Path) -> None:
    """Raises OSError for a file that is missing, and ValueError for one that differs."""
    for name, digest in read_json(folder / MANIFEST)["files"].items():
        if remembered_digest(folder / name) != digest:
            raise ValueError(f"{name} was cut short or changed")
