"""Trying a cluster with one worker, before a run depends on it."""

import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import mkdtemp

from mtpipe.core.errors import InputError, MtpipeError
from mtpipe.core.files import PathLike, location, write_text
from mtpipe.workflow.cluster import connect, resolve_cluster
from mtpipe.workflow.grid.fitness import installation, problem
from mtpipe.workflow.grid.records import MARK, is_url, run_folders


def check_cluster(cluster: PathLike, workdir: PathLike = ".") -> str:
    """Starts one worker and says that it is fit to work in `workdir`, or raises an MtpipeError that says why not."""
    where = resolve_cluster(cluster, 1)
    with ExitStack() as stack:
        trial = location(workdir).absolute()
        if not is_url(trial):
            trial = _trial_folder(trial)
            stack.callback(_drop_unless_it_has_logs, trial)
        write_text(mark := trial / MARK, "")
        with connect(where, workdir=trial, tries=1) as client:
            client.wait_for_workers(1)
            try:
                problems, hosts = client.run(problem, installation(), str(mark)), client.run(socket.gethostname)
            except Exception as error:
                raise MtpipeError(f"A worker has no mtpipe, or another version ({error}). Install this one.") from None
        if found := next(filter(None, problems.values()), None):
            raise MtpipeError(found)
        for folder in () if is_url(trial) else run_folders(trial):
            folder.remove()
    host = ", ".join(sorted(set(hosts.values())))
    return f"All is well. A worker on {host} reaches the scheduler, sees {workdir} and has {installation()}."


def _trial_folder(workdir: Path) -> Path:
    """On the work directory's disk, even if that is yet to be made, and out of the way of a run in it."""
    try:
        return Path(mkdtemp(prefix="mtpipe-check-", dir=next(filter(Path.exists, (workdir, *workdir.parents)))))
    except OSError as error:
        raise InputError(f"{workdir} cannot be the work directory: {error.strerror}. Choose another.") from None


def _drop_unless_it_has_logs(trial: Path) -> None:
    for folder in run_folders(trial):
        if not any(folder.path.glob("*.log")):
            folder.remove()
    (trial / MARK).unlink()
    for folder_path in (trial / "cluster", trial):
        with suppress(OSError):
            folder_path.rmdir()
