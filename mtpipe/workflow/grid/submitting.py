"""Sending a run off as a batch job, or as a process of its own on this machine."""

import json
import socket
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, location, made, write_json
from mtpipe.core.settings.loading import Overrides, load_workflow
from mtpipe.core.workdir import WorkDir
from mtpipe.workflow.cluster import Profile, resolve_cluster
from mtpipe.workflow.grid import queues
from mtpipe.workflow.grid.following import submitted_job
from mtpipe.workflow.grid.records import DRIVER, RunFolder, clusters_of
from mtpipe.workflow.grid.scripts import JobScript, driver_body
from mtpipe.workflow.journal import Journal, is_running, locked
from mtpipe.workflow.plan import default_workdir
from mtpipe.workflow.profiles import load_profile, require_profile
from mtpipe.workflow.status import dry_run
lazy from mtpipe.workflow.grid.deploying import mark_of
lazy from mtpipe.workflow.grid.launchers import job_script
lazy from mtpipe.workflow.supervising import least_workers


def _toml(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_toml(key)} = {_toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_toml, value))}]"
    return json.dumps(value, ensure_ascii=False, default=str)


def _driver(
    folder: RunFolder,
    workflow: PathLike,
    workdir: PathLike,
    cluster: PathLike,
    workers: int | None = None,
    overrides: Overrides = (),
    force: str | Iterable[str] = (),
    **options: PathLike | None,
) -> tuple[Profile, JobScript]:
    """The job that calls `mtpipe run` with these arguments, from the current folder."""
    path = require_profile(str(cluster))
    if isinstance(overrides, Mapping):
        overrides = [f"{key}={'' if value is None else _toml(value)}" for key, value in overrides.items()]
    given = [("workdir", workdir), ("cluster", path), ("workers", workers), *options.items()]
    given += [("set", one) for one in overrides]
    given += [("force", one) for one in ([force] if isinstance(force, str) else force)]
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in given if value is not None]
    profile = load_profile(path, workers)
    body = driver_body(profile, folder, ["run", *flags, "--", str(workflow)])
    return profile, JobScript(profile, folder, DRIVER, body)


def _detach(script: Path) -> dict[str, Any]:
    """The shell in between ends at once, so that the run is nobody's child."""
    pid = queues.call("sh", "-c", 'bash "$1" </dev/null >/dev/null 2>&1 & echo $!', "sh", str(script)).strip()
    return {"id": pid, "started": psutil.Process(int(pid)).create_time()}


def submit(
    workflow: PathLike,
    workdir: PathLike | None = None,
    *,
    cluster: PathLike,
    workers: int | None = None,
    overrides: Overrides = (),
    until: str | None = None,
    only: str | None = None,
    force: str | Iterable[str] = (),
    performance_report: PathLike | None = None,
) -> str:
    """Checks the workflow and its files, sends `run` off as a job, and returns the job's number."""
    workdir = workdir or default_workdir(workflow)
    overrides = overrides if isinstance(overrides, Mapping) else list(overrides)
    force = force if isinstance(force, str) else list(force)
    chosen: dict[str, Any] = {"overrides": overrides, "until": until, "only": only, "force": force}
    folder, directory = RunFolder.new(clusters_of(workdir)), WorkDir.at(workdir)
    profile, script = _driver(
        folder, workflow, workdir, cluster, workers, performance_report=performance_report, **chosen
    )
    dry_run(workflow, workdir, **chosen)
    if not (directory.exists() or is_running(directory)):
        with locked(directory):  # so that `status` has something to go by while the job waits
            Journal(directory, load_workflow(location(workflow), overrides)).save()
    with FileLock(made(clusters_of(workdir) / ".submitting")):
        earlier = submitted_job(workdir)
        if (earlier and not earlier.ended) or is_running(directory):
            raise InputError(f"{workdir} has a run already. Wait for it, or end it with: mtpipe cancel {workdir}")
        if earlier:
            (old := RunFolder(earlier.log.parent)).sweep()
            old.remove()
        try:
            sent = {"id": script.submit()} if profile.kind in queues.KINDS else _detach(script.write())
        except queues.QueueError as error:
            folder.remove()
            raise InputError(str(error)) from None
        write_json(folder.submission, {"kind": profile.kind, "host": socket.gethostname()} | sent)
    return str(sent["id"])


def job_scripts(
    workflow: PathLike, workdir: PathLike | None = None, *, cluster: PathLike, driver: bool = False, **options: Any
) -> dict[str, str]:
    """By file name, the scripts of a first worker job and, with `driver`, of `submit` with these options."""
    workdir = workdir or default_workdir(workflow)
    folder, profile = RunFolder.new(clusters_of(workdir)), resolve_cluster(cluster, options.get("workers"))
    files = _driver(folder, workflow, workdir, cluster, **options)[1].files if driver else {}
    if isinstance(profile, Profile) and profile.kind != "local":
        cores = min(profile.cores, least_workers(profile))
        script = job_script(profile, folder, "worker-1", cores, "tls://HOST:PORT", mark_of(folder, workdir))
        files |= {"worker-1.sh": f"{script}\n"} if isinstance(script, str) else script.files
    return files
