"""The `clean` command."""

import logging

lazy from rich.filesize import decimal

from mtpipe.cli.arguments import Flag, Place
lazy from mtpipe.workflow import cleaning


def clean(workdir: Place, /, *, remove: Flag = False) -> None:
    """List the artifacts that the last run does not need, with their sizes.

    Parameters
    ----------
    workdir
        The work directory of a run.
    remove
        Delete them.
    """
    found = cleaning.clean(workdir, remove=remove)
    for name, size in found:
        print(f"{decimal(size):>10}  {name}")
    total = decimal(sum(size for _, size in found))
    outcome = f"Removed {total}." if remove else f"To delete these {total}, add --remove."
    logging.getLogger(__name__).info(outcome if found else "The last run needs all that is there.")
