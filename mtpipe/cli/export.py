"""The `export` command."""

from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter


def export(
    workdir: str,
    what: Literal["model", "grammar", "alignments", "trees", "lm", "weights"],
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    format: Literal["cdec"] | None = None,
) -> None:
    """Write one result of a run to a file of its own, as soon as its stage is done.

    Parameters
    ----------
    workdir
        WORKDIR or WORKDIR:VARIANT.
    what
        A model is a folder that `translate` takes. Alignments and trees have a line for each input pair.
    output
        Where to write it. A file whose name ends in .gz, .bz2 or .xz is compressed.
    format
        The toolkit whose format a grammar is written in.
    """
    import mtpipe

    mtpipe.export(workdir, what, output, format=format)
