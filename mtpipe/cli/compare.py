"""The `compare` command."""

from json import dumps

import mtpipe
from mtpipe.cli.arguments import Cluster, Flag, Place
lazy from mtpipe.report.comparison import markdown


def compare(
    *workdirs: Place,
    seeds: int | None = None,
    lowercase: Flag = False,
    json: Flag = False,
    html: Place | None = None,
    cluster: Cluster = "local",
    workers: int | None = None,
) -> None:
    """Print one Markdown table of systems, with paired significance tests against the first, and write a page.

    Parameters
    ----------
    workdirs
        WORKDIR, for all of its systems, or WORKDIR:VARIANT.
    seeds
        First tune each system with this many seeds, to give the mean and its standard deviation.
    lowercase
        Ignore case in BLEU.
    json
        Write one JSON object, with unrounded figures and the signatures.
    html
        Where to write the page of the sentences that differ most. By default, compare.html in the first WORKDIR.
    cluster
        Where the runs of --seeds go, as for `run`.
    workers
        How many local workers they have.
    """
    rows = mtpipe.compare(*workdirs, seeds=seeds, lowercase=lowercase, html=html, cluster=cluster, workers=workers)
    print(dumps({"systems": rows}, indent=1, ensure_ascii=False) if json else markdown(rows))
