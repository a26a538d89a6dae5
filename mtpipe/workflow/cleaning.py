"""Finds, and removes, the artifacts and drafts that a work directory's last run has no use for."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NamedTuple

from mtpipe.core import files
from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike
from mtpipe.core.store import PARTIAL, SCRATCH, folder_of
from mtpipe.core.workdir import WorkDir
from mtpipe.stages.graph import NAMES
from mtpipe.workflow.journal import is_running, locked
from mtpipe.workflow.plan import KEY_LENGTH, key_of


class Unneeded(NamedTuple):
    name: str  # relative to the work directory
    size: int  # in bytes


def clean(workdir: PathLike, *, remove: bool = False) -> list[Unneeded]:
    """What no system of the last run needs, to translate or to go on. It is deleted only if `remove` is set."""
    directory = WorkDir.at(workdir)
    directory.record()  # which refuses any other folder, before a lock is left in it
    if is_running(directory):
        raise InputError(f"A run is using {directory.path}. Clean it when that has ended.")
    with locked(directory) if remove else nullcontext():
        systems, found = list(directory.record()["systems"].values()), []
        for stage in NAMES:
            folder = directory.path / "artifacts" / stage
            for name in _unneeded(folder, stage, systems):
                if size := sum(files.sizes_in(folder / name).values()):  # some stores list an emptied folder as a file
                    found.append(Unneeded(f"artifacts/{stage}/{name}", size))
                if remove:
                    files.remove(folder / name)
    return found


def _unneeded(folder: Path, stage: str, systems: list[dict[str, Any]]) -> Iterator[str]:
    entries = [system["stages"][stage] for system in systems if stage in system["stages"]]
    unfinished = {key_of(entry["recipe"]) for entry in entries if entry["state"] != "done"}
    needed = {key_of(entry["recipe"]) for entry in entries}
    needed |= {system["model"]["keys"].get(stage) for system in systems if system["model"]}
    for path in sorted(folder.glob("[0-9a-f]" * KEY_LENGTH + "*")):
        if path.stem in unfinished or path.suffix not in ("", PARTIAL):
            continue
        if path.suffix or path.name not in needed:
            yield path.name
        elif (own := folder_of(path)) != path:  # on an object store, drafts lie beside the published folder
            yield from (f"{path.name}/{draft.name}" for draft in sorted(path.glob("[0-9a-f]*")) if draft != own)
            yield f"{path.name}/{own.name}/{SCRATCH}"
        else:
            yield f"{path.name}/{SCRATCH}"  # which is there if a run was killed as it published
