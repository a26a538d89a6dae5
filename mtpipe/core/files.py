"""Small conventions for the files in a work directory."""

import json
import uuid
from pathlib import Path
from typing import Any

import xxhash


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
    temporary = made(path).with_name(f".{path.name}.{uuid.uuid4().hex}")
    temporary.write_text(text, encoding="utf-8")
    temporary.replace(path)


def write_json(path: Path, value: Any) -> None:
    write_text(path, json.dumps(value, indent=1, ensure_ascii=False) + "\n")


def read_json(path: Path) -> Any:
    return json.loads(path.read_text(encoding="utf-8"))


def digest_file(path: Path | str) -> str:
    """A hash of the bytes of a local file or an fsspec URL."""
    import fsspec  # slow to import, and translating never needs it

    digest = xxhash.xxh3_128()
    filesystem, name = fsspec.url_to_fs(str(path))
    with filesystem.open(name, "rb") as file:
        while block := file.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def digest_value(value: Any) -> str:
    """A hash of anything that JSON can hold."""
    return xxhash.xxh3_128_hexdigest(json.dumps(value, sort_keys=True).encode())
