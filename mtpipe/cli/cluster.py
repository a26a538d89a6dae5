"""The commands that follow a submitted run, `logs` and `cancel`, and those under `cluster`."""

import logging

from cyclopts import App

from mtpipe.cli.arguments import Cluster, Flag, Place
lazy from mtpipe.core.settings.loading import read_toml
lazy from mtpipe.workflow.grid import following
lazy from mtpipe.workflow.grid.checking import check_cluster
lazy from mtpipe.workflow.profiles import require_profile

app = App(name="cluster", help="Check a cluster, show a profile, or change a run's number of workers.")


def logs(workdir: Place, /, *, follow: Flag = False, workers: Flag = False) -> None:
    """Print the log of a submitted run.

    Parameters
    ----------
    workdir
        The work directory of the run.
    follow
        Go on printing until the run ends. Ctrl-C leaves the run alone.
    workers
        Print the logs of its worker jobs instead.
    """
    for text in following.logs(workdir, workers=workers, follow=follow):
        print(text, end="", flush=True)
    if job := following.submitted_job(workdir):
        logging.getLogger(__name__).info("Job %s: %s", job.id, job.state)


def cancel(workdir: Place, /) -> None:
    """End a submitted run and its worker jobs. A later run keeps what is finished.

    Parameters
    ----------
    workdir
        The work directory of the run.
    """
    ended = following.cancel(workdir)
    logging.getLogger(__name__).info(
        "Cancelled. No job is left." if ended else "No run is going on, and no job is left."
    )


@app.command
def check(cluster: Cluster, *, workdir: Place = ".") -> None:
    """Start one worker, and say whether it reaches the scheduler, sees the work directory and has this mtpipe.

    Parameters
    ----------
    cluster
        A profile, a scheduler file or a scheduler's address, as for `run`.
    workdir
        The work directory that you mean to use.
    """
    print(check_cluster(cluster, workdir))


@app.command
def scale(workdir: Place, workers: int, *, max_workers: int | None = None) -> None:
    """Change the number of workers while a run goes on.

    Parameters
    ----------
    workdir
        The work directory of the run.
    workers
        How many workers, of one core each.
    max_workers
        Adapt to the tasks that wait, between WORKERS and this number.
    """
    following.scale(workdir, workers, max_workers=max_workers)
    logging.getLogger(__name__).info("The run will change to that. `mtpipe status` shows its workers.")


@app.command
def show(name: Cluster, /) -> None:
    """Print a profile, to start your own from.

    Parameters
    ----------
    name
        local, slurm, sge, pbs, lsf, htcondor or ssh.
    """
    print(read_toml(require_profile(name))[1], end="")
