"""A path on an object store, which stage code can treat as it does a local one.

- The files of an artifact lie under a folder with a random name, and never change. So a copy of one is never stale.
- Such a file is copied to this node's scratch when its name is first handed to something, by one process for all.
- All else, such as listings and the record of a run, is asked of the store each time.
"""

import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath
from typing import IO, Any

import xxhash
lazy import fsspec
lazy from filelock import FileLock

from mtpipe.core.errors import MtpipeError

_UNCHANGING = re.compile(r".*/artifacts/\w+/\w+/([0-9a-f]{32}(?:/.*)?)")
_REQUESTS = 16  # on their way at once
_SPARE_BYTES = 2 << 30  # of scratch, for what tasks write
_IN_USE_S = 600  # a copy that was asked for so recently may be about to be opened


def side_by_side[T, R](request: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(_REQUESTS) as threads:
        return list(threads.map(request, items))


def node_scratch(part: str) -> Path:
    """A folder on this node that is the user's alone."""
    root = Path(os.environ.get("MTPIPE_SCRATCH") or tempfile.gettempdir()).absolute() / f"mtpipe-node-{os.getuid()}"
    root.mkdir(0o700, parents=True, exist_ok=True)
    if root.lstat().st_uid != os.getuid():
        raise MtpipeError(f"{root} belongs to another user. Set MTPIPE_SCRATCH to a local folder of your own.")
    (root / part).mkdir(exist_ok=True)
    return root / part


def _make_room(size: int) -> None:
    """Drops the copies that have been unused for longest. One that is mapped stays valid for those who map it."""
    copies = node_scratch("copies")
    wanted = size + _SPARE_BYTES - shutil.disk_usage(copies).free
    with suppress(FileNotFoundError):  # another process is doing the same
        files = [(path.stat(), path) for path in copies.rglob("*") if path.is_file()] if wanted > 0 else []
        for found, path in sorted(files, key=lambda file: file[0].st_mtime):
            if wanted > 0 and found.st_mtime < time.time() - _IN_USE_S:
                path.unlink()
                wanted -= found.st_size


@dataclass(frozen=True, order=True)
class RemotePath:
    url: str

    def __truediv__(self, name: str | os.PathLike[str]) -> RemotePath:
        return replace(self, url=f"{self.url}/{os.fspath(name)}".rstrip("/"))

    @property
    def parent(self) -> RemotePath:
        return replace(self, url=self.url.rpartition("/")[0])

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    def with_name(self, name: str) -> RemotePath:
        return self.parent / name

    def with_suffix(self, suffix: str) -> RemotePath:
        return self.with_name(self.stem + suffix)

    def absolute(self) -> RemotePath:
        return self

    resolve = absolute

    @contextmanager
    def _store(self) -> Iterator[tuple[Any, str]]:
        """The file system and this path's name in it. Whatever its library raises becomes an OSError."""
        try:
            filesystem, name = fsspec.url_to_fs(self.url)
            filesystem.dircache.use_listings_cache = False  # other machines write too
            yield filesystem, name
        except (FileNotFoundError, FileExistsError) as error:
            raise type(error)(error.errno, error.strerror or str(error), self.url) from None
        except Exception as error:
            raise OSError(getattr(error, "errno", None), str(error).rstrip("."), self.url) from error

    def _info(self) -> dict[str, Any]:
        """Empty if nothing is there."""
        if (copy := self._copy()) and copy.is_file():
            return {"type": "file", "size": copy.stat().st_size}
        with suppress(FileNotFoundError), self._store() as (filesystem, name):
            return dict(filesystem.info(name))
        return {}

    def exists(self) -> bool:
        return bool(self._info())

    def is_file(self) -> bool:
        return self._info().get("type") == "file"

    def is_dir(self) -> bool:
        return self._info().get("type") == "directory"

    def stat(self) -> os.stat_result:
        """Just the size."""
        with self._store() as (filesystem, name):
            return os.stat_result((0,) * 6 + (filesystem.size(name),) + (0,) * 3)

    def iterdir(self) -> Iterator[RemotePath]:
        with self._store() as (filesystem, name):
            found = [entry.rstrip("/") for entry in filesystem.ls(name, detail=False)]
        return (self / entry.rpartition("/")[2] for entry in found if entry != name)

    def glob(self, pattern: str) -> Iterator[RemotePath]:
        first, _, rest = pattern.partition("/")
        with suppress(FileNotFoundError):
            for path in (path for path in self.iterdir() if fnmatchcase(path.name, first)):
                yield from path.glob(rest) if rest else [path]

    def sizes(self) -> dict[str, int]:
        """Of all the files under this folder, by their relative names."""
        with suppress(FileNotFoundError), self._store() as (filesystem, name):
            found = filesystem.find(name, detail=True)
            return {file[len(name) + 1 :]: info["size"] for file, info in found.items() if not file.endswith("/")}
        return {}

    def read_bytes(self) -> bytes:
        with self._store() as (filesystem, name):
            return bytes(filesystem.cat_file(name))

    def read_text(self, encoding: str = "utf-8") -> str:
        return self.read_bytes().decode(encoding)

    def open(self, mode: str = "r", **options: Any) -> IO[Any]:
        return Path(self).open(mode, **options)

    @contextmanager
    def ranges(self) -> Iterator[IO[bytes]]:
        """A file that fetches just the bytes that are read."""
        with self._store() as (filesystem, name), filesystem.open(name, "rb", cache_type="none") as file:
            yield file

    def write_bytes(self, data: bytes, mode: str = "overwrite") -> None:
        """In the mode `create`, one writer succeeds and any other gets an OSError."""
        with self._store() as (filesystem, name):
            filesystem.pipe_file(name, data, mode=mode)

    def upload(self, file: Path) -> None:
        with self._store() as (filesystem, name):
            filesystem.put_file(str(file), name)

    def remove(self) -> None:
        """A file or a folder, if it is there, and this node's copy."""
        with suppress(FileNotFoundError), self._store() as (filesystem, name):
            filesystem.rm(name, recursive=True)
        self.drop_copy()

    def drop_copy(self) -> None:
        if copy := self._copy():
            shutil.rmtree(copy, ignore_errors=True)

    def _copy(self) -> Path | None:
        """Where this node keeps it, if it is part of an artifact."""
        unchanging = _UNCHANGING.fullmatch(self.url)
        return node_scratch("copies") / unchanging[1] if unchanging else None

    def _fetch(self, copy: Path, size: int) -> None:
        # Files share a few locks, and each lock has one place for a download, so a killed worker leaves little.
        incoming = node_scratch("incoming") / xxhash.xxh3_64_hexdigest(bytes(copy))[:2]
        with FileLock(incoming.with_suffix(".lock")):
            if copy.exists():
                return os.utime(copy)
            _make_room(size)
            with self._store() as (filesystem, name):
                filesystem.get_file(name, str(incoming))
            with incoming.open("rb") as file:
                os.fsync(file)
            copy.parent.mkdir(parents=True, exist_ok=True)
            incoming.replace(copy)

    def __str__(self) -> str:
        """The local copy's name for an artifact's file, since libraries take file names as text. Else the URL."""
        if not (copy := self._copy()) or (info := self._info()).get("type") != "file":
            return self.url
        self._fetch(copy, info["size"])
        return str(copy)

    def __bytes__(self) -> bytes:
        return os.fsencode(self)

    def __fspath__(self) -> str:
        """As `str`, but an artifact's folder is copied too, whole."""
        if (name := str(self)) != self.url or not (copy := self._copy()):
            return name
        side_by_side(str, (self / name for name in self.sizes()))
        return str(copy)
