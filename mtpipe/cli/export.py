"""The `export` command."""

from typing import Literal

import mtpipe
from mtpipe.cli.arguments import Flag, Output, Place


def export(
    workdir: Place,
    what: Literal["model", "grammar", "reordering", "alignments", "trees", "lm", "weights"],
    /,
    *,
    output: Output,
    format: Literal["cdec", "moses", "joshua"] | None = None,
    filter: Place | None = None,
    one_score: Flag = False,
) -> None:
    """Write one result of a run to a file of its own, as soon as its stage is done.

    Parameters
    ----------
    workdir
        WORKDIR or WORKDIR:VARIANT; for a model, also a combination.
    what
        A model is a folder that `translate` takes. Alignments and trees have a line for each input pair. A
        phrase-based system's grammar and reordering are Moses' two tables.
    output
        Where to write it. A file whose name ends in .gz, .bz2, .xz or .zst is compressed.
    format
        The toolkit that is to read it. A model then has that toolkit's config. Other grammars default to cdec's.
    filter
        Keep only the rules that can apply to this source text. A toolkit's model also gets the text, as input.txt.
    one_score
        Give each rule of a toolkit's model one score, the weighted sum of its features: smaller, but not for tuning.
    """
    mtpipe.export(workdir, what, output, format=format, filter=filter, one_score=one_score)
