"""The `translate` command."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from mtpipe.core.errors import InputError

_Positive = Parameter(validator=validators.Number(gte=1))
_BLOCK = 32  # lines


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _keep_pandas_out() -> None:
    """pyarrow looks for pandas once, at its first array. Translating has no use for it, and it is slow to import."""
    import pyarrow as pa

    finder = _NoPandas()
    sys.meta_path.insert(0, finder)
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)


def translate(
    model: str,
    file: Annotated[str, Parameter(allow_leading_hyphen=True)] = "-",
    /,
    *,
    nbest: Annotated[int, _Positive] = 1,
    format: Literal["text", "json", "tree"] = "text",
    glossary: str | None = None,
    set: list[str] | None = None,
    workers: Annotated[int | None, _Positive] = None,
    cluster: str | None = None,
    encoding: str = "utf-8",
) -> None:
    """Translate raw text: one line out for every line in.

    Parameters
    ----------
    model
        WORKDIR, WORKDIR:VARIANT, an exported model, or a cdec.ini, moses.ini or joshua.config.
    file
        Sentences, one a line, plain or compressed. The default is standard input.
    nbest
        How many distinct translations of each line. In text and tree format, tabs part them.
    format
        Plain text, JSON with scores, features and trees, or derivation trees.
    glossary
        Terms that must come out as given: a source term, a tab and a target term on each line.
    set
        Override a decode setting, as KEY=VALUE, such as decode.pop_limit=1000.
    workers
        Translate on this many cores.
    cluster
        Translate on a Dask cluster, named as for `run`.
    encoding
        The encoding of the input and of the glossary. The output is UTF-8.
    """
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(
            f"--encoding {encoding}: Python knows no such encoding. Try utf-8, utf-16 or cp1252."
        ) from None
    if not cluster:
        _keep_pandas_out()
    from mtpipe.model.output import in_blocks, in_parallel, render
    from mtpipe.model.translator import Translator
    from mtpipe.text.reading import read_lines, stream_blocks

    translator = Translator.load(model, set or (), glossary=glossary, encoding=encoding)
    # From a pipe, a block holds only lines that have arrived, so that no answer waits for the next question.
    arrivals = (
        stream_blocks(sys.stdin.buffer, "standard input", encoding) if file == "-" else [read_lines(file, encoding)]
    )
    blocks = (block for lines in arrivals for block in in_blocks(lines, _BLOCK) if block)
    work = partial(render, translator, format, nbest)
    with ExitStack() as stack:
        if cluster:
            from mtpipe.workflow.cluster import resolve_cluster
            from mtpipe.workflow.translating import on_cluster

            results = on_cluster(translator, format, nbest, blocks, resolve_cluster(cluster, workers))
        elif workers:
            results = in_parallel(work, blocks, stack.enter_context(ThreadPoolExecutor(workers)), 4 * workers)
        else:
            results = (work(block) for block in blocks)
        for block in stack.enter_context(closing(results)):
            sys.stdout.writelines(f"{line}\n" for line in block)
            sys.stdout.flush()
