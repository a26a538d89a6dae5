"""Whether a model's files are those that were written. Kernels trust their arrays, so a wrong byte could crash one."""

from contextlib import suppress
from pathlib import Path

from mtpipe.core.files import digest_file, digest_value, read_json, write_text
from mtpipe.model.destination import MANIFEST

_LARGE = 1 << 24  # bytes


def remembered_digest(path: Path) -> str:
    """A large file is read again only when the file system says that it has changed."""
    status = path.stat()
    if status.st_size < _LARGE:
        return digest_file(path)
    from mtpipe.core.jit import cache_root  # slow to import

    stamp = [str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    known = cache_root() / "digests" / digest_value(stamp)
    with suppress(OSError):
        if digest := known.read_text():
            return digest
    digest = digest_file(path)
    with suppress(OSError):  # without a cache it is only slower
        write_text(known, digest)
    return digest


def check_export(folder: Path) -> None:
    """Raises OSError for a file that is missing, and ValueError for one that differs."""
    for name, digest in read_json(folder / MANIFEST)["files"].items():
        if remembered_digest(folder / name) != digest:
            raise ValueError(f"{name} was cut short or changed")
