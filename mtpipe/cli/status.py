"""The `status` command."""

from dataclasses import asdict
from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mtpipe.workflow.status import Statuses


def print_statuses(systems: "Statuses") -> None:
    for name, stages in systems.items():
        if len(systems) > 1:
            print(f"[{name}]")
        for stage, found in stages.items():
            print(f"{stage:<10} {found.state:<8} {found.detail}".rstrip())


def status(workdir: Path, /, *, json: bool = False) -> None:
    """Say whether each stage is done, stale (and why), running or failed (and where its log is).

    Parameters
    ----------
    workdir
        The work directory of a run.
    json
        Write one JSON object: `stages` of the first system and, if there are several, all under `variants`.
    """
    import mtpipe

    systems = mtpipe.status(workdir)
    if not json:
        print_statuses(systems)
        return
    plain = {
        name: {"stages": {stage: asdict(found) for stage, found in stages.items()}} for name, stages in systems.items()
    }
    print(dumps(next(iter(plain.values())) | ({"variants": plain} if len(plain) > 1 else {}), indent=1))
