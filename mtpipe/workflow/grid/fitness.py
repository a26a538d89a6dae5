"""Whether a worker can do the driver's tasks."""

import socket
import sys
from functools import cache
from importlib.metadata import version
from pathlib import Path

import xxhash

from mtpipe.core.files import location


@cache
def installation() -> str:
    """Results are keyed by settings and not by code, so workers must have the very same source."""
    package = Path(__file__).parents[2]
    source = xxhash.xxh3_64_hexdigest(b"".join(path.read_bytes() for path in sorted(package.rglob("*.py"))))
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    return f"mtpipe {version('mtpipe')} (source {source[:8]}, Dask {version('distributed')}, Python {python})"


def problem(wanted: str, mark: str | None) -> str | None:
    """`wanted` is the driver's installation, and `mark` a file that the driver has put in the work directory."""
    host = socket.gethostname()
    if installation() != wanted:
        return (
            f"{host} has another version of mtpipe: {installation()}, and the driver has {wanted}. "
            "Install the same there, or set python or setup in the profile."
        )
    try:
        if mark is None or location(mark).exists():
            return None
        reason = "its files are not there"
    except Exception as error:  # each file system has errors of its own
        reason = str(error)
    return f"{host} cannot see the work directory ({reason}: {mark}). Choose a --workdir that the nodes share."
