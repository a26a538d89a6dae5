"""The record of a run, which is saved at every change so that `status` can follow it."""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from logging import getLogger
from typing import Any

from filelock import FileLock, Timeout

from mtpipe.core.files import made
from mtpipe.core.lease import Lease
from mtpipe.core.remote import RemotePath
from mtpipe.core.settings.loading import Workflow
from mtpipe.core.workdir import WorkDir
from mtpipe.stages.graph import NAMES
from mtpipe.workflow.plan import Plan, Step

_MODEL_STAGES = ("prepare", "pack", "lm", "tune")


def _lease(workdir: WorkDir) -> Lease | None:
    return Lease(workdir.path / ".leases") if isinstance(workdir.path, RemotePath) else None


@contextmanager
def locked(workdir: WorkDir) -> Iterator[Callable[[], None]]:
    """One run at a time, and a dead one blocks no other. Yields a function that raises if this one's turn is over."""
    lease = _lease(workdir)
    with ExitStack() as stack:
        try:
            lock = lease.held() if lease else FileLock(made(workdir.path / ".lock"))
            if is_running(workdir):
                getLogger(__name__).info("Another run is using %s. Waiting for it to end.", workdir.path)
            stack.enter_context(lock)
        except OSError as error:
            raise workdir.unusable(error) from None
        yield lease.check if lease else lambda: None


def is_running(workdir: WorkDir) -> bool:
    if lease := _lease(workdir):
        return lease.is_taken()
    with suppress(OSError):  # the folder may be another's, or on a read-only disk
        try:
            if (lock := workdir.path / ".lock").exists():  # or asking would make it, and its folder too
                with FileLock(lock, blocking=False):
                    pass
        except Timeout:
            return True
    return False


class Journal:
    def __init__(self, workdir: WorkDir, workflow: Workflow, check_turn: Callable[[], None] = lambda: None) -> None:
        self._workdir, self._workflow, self._lock = workdir, workflow, threading.Lock()
        self.check_turn = check_turn
        earlier = workdir.record()["systems"] if workdir.exists() else {}
        self.systems: dict[str, Any] = {}
        for name, settings in workflow.systems.items():
            before = earlier.get(name, {})
            # A stage keeps the recipe that it last had, so that `status` can say what has changed since.
            stages = {
                stage: {"state": "earlier", "recipe": entry["recipe"]}
                for stage, entry in before.get("stages", {}).items()
            }
            self.systems[name] = {
                "settings": settings.model_dump(mode="json"),
                "stages": stages,
                "model": before.get("model"),
            }

    def note(self, system: str, plan: Plan, stage: str, step: Step, **entry: Any) -> None:
        with self._lock:
            record = self.systems[system]
            record["stages"][stage] = entry | {"key": step.path.name, "recipe": step.recipe}
            if stage == "tune" and entry["state"] == "done":
                stages = _MODEL_STAGES + (("estimate",) if plan.settings.model.config else ())
                keys = {name: plan.key(name) for name in stages}
                record["model"] = {"keys": keys, "decode": plan.settings.decode.model_dump(exclude_unset=True)}

    def save(self) -> None:
        with self._lock:
            self.check_turn()
            workflow = self._workflow
            self._workdir.save(
                {"workflow": str(workflow.path), "overrides": workflow.overrides, "systems": self.systems}
            )

    def link_latest(self) -> None:
        """Gives the first system's artifacts names that people can type: latest/align and so on."""
        if isinstance(self._workdir.path, RemotePath):
            return
        stages = next(iter(self.systems.values()))["stages"]
        for stage in NAMES:
            link = made(self._workdir.path / "latest" / stage)
            with suppress(OSError):  # not every file system has links
                link.unlink(missing_ok=True)
                if stages.get(stage, {}).get("state") == "done":
                    link.symlink_to(
                        os.path.relpath(self._workdir.artifact_path(stage, stages[stage]["key"]), link.parent)
                    )
