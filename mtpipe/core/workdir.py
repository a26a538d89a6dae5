"""A work directory: its artifacts, and the record of its last run.

Keys and the record name a file inside the directory relative to it, so the directory can be moved or copied.
"""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, location, read_json, write_json
from mtpipe.core.settings.base import resolve
from mtpipe.core.store import FORMAT, Artifact, check_format

RECORD = "run.json"


@dataclass(frozen=True)
class WorkDir:
    path: Path

    @staticmethod
    def at(name: PathLike) -> WorkDir:
        """In a local folder, or at an fsspec URL."""
        return WorkDir(location(name).absolute())

    def artifact_path(self, stage: str, key: str) -> Path:
        return self.path / "artifacts" / stage / key

    def relative(self, value: Any) -> Any:
        """A path, or settings that hold some, as it is stored."""
        if isinstance(value, dict):
            return {key: self.relative(inner) for key, inner in value.items()}
        if isinstance(value, list):
            return list(map(self.relative, value))
        if not isinstance(value, str):
            return value
        homes = [str(self.path)]
        if isinstance(self.path, Path) and Path(value).is_absolute():  # either may have .. or a link
            real = os.path.realpath(self.path)
            homes = [str(folder) for folder in Path(value).parents if os.path.realpath(folder) == real]
        return next((f"./{value.removeprefix(f'{home}/')}" for home in homes if value.startswith(f"{home}/")), value)

    def located(self, stored: str) -> str:
        """The absolute path or URL that a stored one stands for."""
        return resolve(stored, str(self.path))

    def exists(self) -> bool:
        try:
            return (self.path / RECORD).is_file()
        except OSError as error:
            raise self.unusable(error) from None

    def unusable(self, error: OSError) -> InputError:
        remedy = "Choose another" if isinstance(self.path, Path) else "Check the URL and the credentials"
        return InputError(f"{self.path} cannot be the work directory: {error.strerror}. {remedy}.")

    def record(self) -> dict[str, Any]:
        if not self.exists():
            raise InputError(f"{self.path} is not a work directory: it has no {RECORD}. Give the --workdir of a run.")
        try:
            record: dict[str, Any] = read_json(self.path / RECORD)
        except ValueError:
            raise InputError(f"{self.path / RECORD} is damaged. Delete it and run again; stages are reused.") from None
        check_format(record, self.path / RECORD)
        return record | {"workflow": self.located(record["workflow"])}

    def save(self, record: dict[str, Any]) -> None:
        systems = {name: one | {"settings": self.relative(one["settings"])} for name, one in record["systems"].items()}
        moved = {"workflow": self.relative(record["workflow"]), "systems": systems}
        write_json(self.path / RECORD, {"format": FORMAT} | record | moved)


@dataclass(frozen=True)
class System:
    """One system of a work directory's last run."""

    workdir: WorkDir
    name: str
    record: dict[str, Any]  # its `settings`, its `stages`, and the last `model` that it completed

    @staticmethod
    def split(name: PathLike) -> tuple[str, str]:
        """The folder, and the variant if one is named. A folder's own name may hold a colon."""
        whole = os.fspath(name)
        path, _, variant = whole.rpartition(":")
        return (path, variant) if path and "/" not in variant and not Path(whole).is_dir() else (whole, "")

    @staticmethod
    def open(name: PathLike) -> System:
        """`WORKDIR`, for its first system, or `WORKDIR:VARIANT`."""
        path, variant = System.split(name)
        workdir = WorkDir.at(path)
        systems = workdir.record()["systems"]
        variant = variant or next(iter(systems))
        if variant not in systems:
            raise InputError(f"{path} has no variant {variant}. It has {', '.join(systems)}.")
        return System(workdir, variant, systems[variant])

    def find(self, stage: str) -> Artifact | None:
        entry = self.record["stages"].get(stage, {})
        return Artifact.open(self.workdir.artifact_path(stage, entry["key"])) if entry.get("state") == "done" else None

    def artifact(self, stage: str) -> Artifact:
        if artifact := self.find(stage):
            return artifact
        raise InputError(f"{self.workdir.path}: the stage {stage} is not done. Run the workflow, with --until {stage}.")
