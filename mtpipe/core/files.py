"""Small conventions for the files in a work directory."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

import xxhash
lazy import fsspec
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from mtpipe.core.errors import InputError
from mtpipe.core.remote import RemotePath, side_by_side
lazy from mtpipe.core.manifests import content_of

PathLike = str | os.PathLike[str]


def location(name: PathLike) -> Path:
    """A local path or, for an fsspec URL, a RemotePath, which can be read as a Path is."""
    text = os.fspath(name).removeprefix("file://")
    if "://" in text:
        return cast(Path, RemotePath(text.rstrip("/")))
    if "/" in text and text.partition("/")[0].endswith(":"):
        raise InputError(f"{text} is a URL that has lost a slash. Write it with ://, and in Python as a str.")
    return Path(text)


def read_parts[T](paths: Iterable[Path], read: Callable[[Any], T]) -> list[T]:
    """What `read` takes from each file, which it is given open. From a URL, only the bytes that it reads travel."""

    def from_file(path: Path) -> T:
        with path.ranges() if isinstance(path, RemotePath) else pa.OSFile(str(path)) as file:
            return read(file)

    paths = list(paths)
    return side_by_side(from_file, paths) if paths and isinstance(paths[0], RemotePath) else list(map(from_file, paths))


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    """A Parquet file, read by this thread alone. `pq.read_table` would also import Arrow's datasets, which is slow."""
    return pq.ParquetFile(path).read(columns, use_threads=False)


def sizes_in(path: Path) -> dict[str, int]:
    """The size of each file under a folder, by its relative name."""
    if isinstance(path, RemotePath):
        return path.sizes()
    sizes, folders = {}, [""]
    for folder in folders:
        with suppress(FileNotFoundError), os.scandir(f"{path}/{folder}") as entries:  # a run may be changing it
            for entry in entries:
                if entry.is_dir():
                    folders.append(f"{folder}{entry.name}/")
                else:
                    sizes[folder + entry.name] = entry.stat().st_size
    return sizes


def remove(folder: Path) -> None:
    """With all that it holds, if it is there."""
    if isinstance(folder, RemotePath):
        folder.remove()
    else:
        shutil.rmtree(folder, ignore_errors=True)


def shard_name(index: int) -> str:
    return f"{index:05d}.parquet"


def shards_in(folder: Path) -> list[Path]:
    """A folder's shards, in order; none if it does not exist."""
    return sorted(folder.glob("[0-9]*.parquet"), key=lambda path: int(path.stem))


def made(path: Path) -> Path:
    """The same file path, now that its folder exists."""
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def write_text(path: Path, text: str) -> None:
    """Readers see the old file or the new one, never a part."""
    if isinstance(path, RemotePath):
        return path.write_bytes(text.encode())
    temporary = made(path).with_name(f".{path.name}.{uuid.uuid4().hex}")
    try:
        temporary.write_text(text, encoding="utf-8")
        temporary.replace(path)
    except OSError:
        temporary.unlink(missing_ok=True)
        raise


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def _opened(name: str) -> IO[bytes]:
    if "://" not in name:  # fsspec would take `::` in it for a chain of URLs
        return Path(name).open("rb")
    filesystem, inner = fsspec.url_to_fs(name)
    return cast(IO[bytes], filesystem.open(inner, "rb"))


def digest_file(path: Path | str) -> str:
    """A hash of the bytes of a local file or an fsspec URL."""
    if str(path).startswith("manifest://"):
        return digest_value(content_of(str(path)))  # its checksums stand for it, so nothing is downloaded
    digest = xxhash.xxh3_128()
    with _opened(str(path)) as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def digest_value(value: Any) -> str:
    """A hash of anything that JSON can hold."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())
