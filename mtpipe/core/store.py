"""The artifact store: one folder for each result of a stage, named by the hash of all that went into it.

- A result is built in `KEY.partial` and renamed to `KEY` with its manifest inside, so a published one is whole.
- An object store cannot rename. There a result is built in `KEY/RANDOM`, which the file `KEY.partial` names, and is
  published by writing `KEY`'s manifest, which names it in turn. An earlier result stays whole until then.
- A task writes into a folder of its own. Its files move into the draft, and then its receipt is written, so a task
  with a receipt is never run again and a task without one has left nothing that is read.
- Files under `scratch/` pass from task to task, and are dropped on publishing.
"""

import json
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, cast

from mtpipe.core.errors import InputError
from mtpipe.core.files import digest_file, digest_value, made, read_json, remove, sizes_in, write_json
from mtpipe.core.remote import RemotePath, node_scratch, side_by_side

FORMAT = 1  # of work directories and models
MANIFEST = "_manifest.json"  # Parquet readers pass over names that start with an underscore
SCRATCH = "scratch"
PARTIAL = ".partial"
_UNTOUCHED = "_untouched"  # in a task's folder, unless a later run has swept that away under the task

Files = dict[str, dict[str, Any]]  # relative name -> size and hash
Receipt = dict[str, Any]  # what a task returned, the files that it wrote, and the time and memory that it took


def check_format(record: Any, path: Path) -> None:
    if not (isinstance(record, dict) and isinstance(record.get("format"), int)):
        raise InputError(f"{path} is damaged, or mtpipe did not write it. Check the path.")
    if record["format"] > FORMAT:
        raise InputError(f"{path} has format {record['format']}, and this mtpipe reads up to {FORMAT}. Upgrade mtpipe.")


def _read_whole(path: Path) -> dict[str, Any]:
    """Empty if the file is missing, or was cut short, as a power failure can leave it."""
    try:
        return dict(read_json(path))
    except FileNotFoundError, ValueError:
        return {}


def _intact(files: Files, sizes: Mapping[str, int]) -> bool:
    return all(sizes.get(name) == file["size"] for name, file in files.items())


def _sweep(folder: Path) -> None:
    """Removes it all at once, since tasks of a killed run may still be writing there."""
    swept = folder.with_name(f"{folder.stem}-{uuid.uuid4().hex}{folder.suffix}")
    with suppress(FileNotFoundError):
        remove(folder.rename(swept))


def folder_of(path: Path) -> Path:
    """Where the files of the artifact at this path are."""
    return path / str(_read_whole(path / MANIFEST).get("folder", ""))


@dataclass(frozen=True)
class Artifact:
    path: Path  # the folder of its files
    files: Files
    summary: dict[str, Any]  # what the stage has to report
    usage: dict[str, float]  # the time and memory that making it took

    @staticmethod
    def open(path: Path) -> Artifact | None:
        """The artifact at this path, unless it is missing or has lost a file or part of one."""
        if not (manifest := _read_whole(path / MANIFEST)):
            return None
        check_format(manifest, path)
        artifact = Artifact(
            path / manifest.get("folder", ""), manifest["files"], manifest["summary"], manifest["usage"]
        )
        return artifact if _intact(artifact.files, sizes_in(artifact.path)) else None

    def digest(self, part: str = "") -> str:
        """A hash of the content of the whole artifact, or of one folder in it."""
        prefix = f"{part}/" if part else ""
        return digest_value({name: file["hash"] for name, file in self.files.items() if name.startswith(prefix)})


@dataclass(frozen=True)
class Draft:
    """An artifact in the making."""

    final: Path

    @staticmethod
    def start(final: Path, afresh: bool) -> Draft:
        """Takes up what an earlier run left, unless told not to."""
        partial = final.with_suffix(PARTIAL)
        if not isinstance(final, RemotePath):
            _sweep(partial if afresh else partial / SCRATCH / "_running")  # the latter is what killed tasks wrote
            return Draft(final)
        folder = None if afresh else _read_whole(partial).get("folder")
        if not folder or folder == folder_of(final).name:
            write_json(partial, {"folder": (folder := uuid.uuid4().hex)})
        return _RemoteDraft(final, folder)

    @cached_property
    def path(self) -> Path:
        return self.final.with_suffix(PARTIAL)

    @cached_property
    def _receipts(self) -> Path:
        return self.path / SCRATCH / "_receipts"

    @cached_property
    def _running(self) -> Path:
        return self.path / SCRATCH / "_running"

    def receipt(self, task: str) -> Receipt | None:
        """What a finished task returned and wrote, or None if it has yet to run."""
        receipt = _read_whole(self._receipts / f"{task}.json")
        with suppress(FileNotFoundError):
            if receipt and _intact(receipt["files"], {n: (self.path / n).stat().st_size for n in receipt["files"]}):
                return receipt
        return None

    def finished(self) -> dict[str, Receipt]:
        """The receipts of all finished tasks, by their names."""
        paths = list(self._receipts.glob("*.json"))
        sizes = sizes_in(self.path) if paths else {}
        read = side_by_side(_read_whole, paths) if isinstance(self.path, RemotePath) else map(_read_whole, paths)
        return {path.stem: one for path, one in zip(paths, read, strict=True) if one and _intact(one["files"], sizes)}

    @contextmanager
    def task_folder(self) -> Iterator[Path]:
        folder = self._running / uuid.uuid4().hex
        scratch = folder / SCRATCH
        folder.mkdir(parents=True)
        try:
            scratch.mkdir()
            (folder / _UNTOUCHED).touch(exist_ok=False)
            yield folder
        finally:
            try:  # the usual case, which is far quicker
                scratch.rmdir()
                folder.rmdir()
            except OSError:
                remove(folder)

    def accept(self, task: str, folder: Path, receipt: Receipt) -> Receipt:
        """Moves a task's files in and writes its receipt, which is returned as a later run would read it."""
        files: Files = {
            name: {"size": size, "hash": None if name.startswith(f"{SCRATCH}/") else digest_file(folder / name)}
            for name, size in sorted(sizes_in(folder).items())
            if name != _UNTOUCHED
        }
        (folder / _UNTOUCHED).unlink()
        text = json.dumps(receipt | {"files": files})
        self._take(folder, list(files))
        self._write_receipt(self._receipts / f"{task}.json", text.encode())
        return dict(json.loads(text))

    @staticmethod
    def _write_receipt(path: Path, data: bytes) -> None:
        """In place, since part of one counts as none."""
        try:
            path.write_bytes(data)
        except FileNotFoundError:
            made(path).write_bytes(data)

    def _take(self, folder: Path, names: list[str]) -> None:
        for name in names:
            (folder / name).replace(made(self.path / name))

    def publish(self, files: Files, summary: dict[str, Any], usage: dict[str, float]) -> Artifact:
        files = {name: files[name] for name in sorted(files) if files[name]["hash"]}
        folder = self._publish({"format": FORMAT, "files": files, "summary": summary, "usage": usage})
        remove(folder / SCRATCH)
        return Artifact(folder, files, json.loads(json.dumps(summary)), usage)

    def _publish(self, manifest: dict[str, Any]) -> Path:
        write_json(self.path / MANIFEST, manifest)
        if self.final.exists():
            self.final.rename(made(self.path / SCRATCH / f"_replaced-{uuid.uuid4().hex}"))
        return self.path.rename(self.final)


@dataclass(frozen=True)
class _RemoteDraft(Draft):
    folder: str

    @cached_property
    def path(self) -> Path:
        return self.final / self.folder

    @property
    def _running(self) -> Path:
        return node_scratch("running")  # not cached, since a draft travels from node to node

    def _take(self, folder: Path, names: list[str]) -> None:
        side_by_side(lambda name: cast(RemotePath, self.path / name).upload(folder / name), names)

    def _publish(self, manifest: dict[str, Any]) -> Path:
        write_json(self.final / MANIFEST, manifest | {"folder": self.folder})
        for path in (self.final.with_suffix(PARTIAL), *self.final.iterdir()):
            if path.name not in (MANIFEST, self.folder):
                remove(path)
        return self.path
