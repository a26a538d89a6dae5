"""The artifact store: one folder for each result of a stage, named by the hash of all that went into it.

- A result is built in `KEY.partial` and renamed to `KEY` with its manifest inside, so a published one is whole.
- A task writes into a folder of its own. Its files move into the draft, and then its receipt is written, so a task
  with a receipt is never run again and a task without one has left nothing that is read.
- Files under `scratch/` pass from task to task, and are dropped on publishing.
"""

import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mtpipe.core.errors import InputError
from mtpipe.core.files import digest_file, digest_value, made, read_json, write_json

FORMAT = 1  # of work directories and models
MANIFEST = "_manifest.json"  # Parquet readers pass over names that start with an underscore
SCRATCH = "scratch"

Files = dict[str, dict[str, Any]]  # relative name -> size and hash


def check_format(record: dict[str, Any], path: Path) -> None:
    if record["format"] > FORMAT:
        raise InputError(f"{path} has format {record['format']}, and this mtpipe reads up to {FORMAT}. Upgrade mtpipe.")


def _read_whole(path: Path) -> dict[str, Any] | None:
    """None if the file is missing, or was cut short, as a power failure can leave it."""
    try:
        return dict(read_json(path))
    except (FileNotFoundError, ValueError):
        return None


def _intact(folder: Path, files: Files) -> bool:
    return all(
        (folder / name).is_file() and (folder / name).stat().st_size == file["size"] for name, file in files.items()
    )


@dataclass(frozen=True)
class Artifact:
    path: Path
    files: Files
    summary: dict[str, Any]  # what the stage has to report
    usage: dict[str, float]  # the time and memory that making it took

    @staticmethod
    def open(path: Path) -> "Artifact | None":
        """The artifact at this path, unless it is missing or has lost a file or part of one."""
        if not (manifest := _read_whole(path / MANIFEST)):
            return None
        check_format(manifest, path)
        artifact = Artifact(path, manifest["files"], manifest["summary"], manifest["usage"])
        return artifact if _intact(path, artifact.files) else None

    def digest(self, part: str = "") -> str:
        """A hash of the content of the whole artifact, or of one folder in it."""
        prefix = f"{part}/" if part else ""
        return digest_value({name: file["hash"] for name, file in self.files.items() if name.startswith(prefix)})


@dataclass(frozen=True)
class Draft:
    """An artifact in the making."""

    final: Path

    @property
    def path(self) -> Path:
        return self.final.with_suffix(".partial")

    def _receipt_path(self, task: str) -> Path:
        return self.path / SCRATCH / "_receipts" / f"{task}.json"

    def receipt(self, task: str) -> dict[str, Any] | None:
        """What a finished task returned and wrote, or None if it has yet to run."""
        receipt = _read_whole(self._receipt_path(task))
        return receipt if receipt and _intact(self.path, receipt["files"]) else None

    @contextmanager
    def task_folder(self) -> Iterator[Path]:
        folder = self.path / SCRATCH / "_running" / uuid.uuid4().hex
        (folder / SCRATCH).mkdir(parents=True)
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)

    def accept(self, task: str, folder: Path, receipt: dict[str, Any]) -> dict[str, Any]:
        """Moves a task's files in and writes its receipt, which is returned as a later run would read it."""
        files: Files = {}
        for file in sorted(path for path in folder.rglob("*") if path.is_file()):
            name = file.relative_to(folder).as_posix()
            kept = not name.startswith(f"{SCRATCH}/")
            files[name] = {"size": file.stat().st_size, "hash": digest_file(file) if kept else None}
            file.replace(made(self.path / name))
        write_json(self._receipt_path(task), receipt | {"files": files})
        return dict(read_json(self._receipt_path(task)))

    def discard(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)

    def publish(self, files: Files, summary: dict[str, Any], usage: dict[str, float]) -> Artifact:
        files = {name: files[name] for name in sorted(files) if files[name]["hash"]}
        write_json(self.path / MANIFEST, {"format": FORMAT, "files": files, "summary": summary, "usage": usage})
        if self.final.exists():
            self.final.rename(made(self.path / SCRATCH / f"_replaced-{uuid.uuid4().hex}"))
        self.path.rename(self.final)
        shutil.rmtree(self.final / SCRATCH, ignore_errors=True)
        return Artifact(self.final, files, read_json(self.final / MANIFEST)["summary"], usage)
