"""The `translate` command."""

import logging
import select
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any, Literal

lazy import pyarrow as pa

from mtpipe.cli.arguments import Cluster, Encoding, Overrides, Place, Positive
from mtpipe.core.errors import InputError
lazy from mtpipe.model.output import in_blocks, in_parallel, render
lazy from mtpipe.model.translator import Translator
lazy from mtpipe.text.plf import is_plf, read_plf
lazy from mtpipe.text.reading import read_sentences, stream_blocks
lazy from mtpipe.workflow.cluster import resolve_cluster
lazy from mtpipe.workflow.translating import on_cluster

_BLOCK = 32  # lines


class _NoPandas:
    def find_spec(self, name: str, path: object, target: object = None) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(name)


def _keep_pandas_out() -> None:
    """pyarrow looks for pandas once, at its first array. Translating has no use for it, and it is slow to import."""
    finder = _NoPandas()
    sys.meta_path.insert(0, finder)
    try:
        pa.array([])
    finally:
        sys.meta_path.remove(finder)


def _blocks(file: str, encoding: str, input: str) -> Iterator[list[Any]]:
    """No answer waits for the next question: a block has only lines that have arrived, and an empty one is a pause."""
    name, done = "standard input" if file == "-" else file, 0
    for lines in stream_blocks(sys.stdin.buffer, name, encoding) if file == "-" else [read_sentences(file, encoding)]:
        for block in in_blocks(read_plf(lines, name, done + 1) if input == "plf" else lines, _BLOCK):
            done += len(block)
            if block:
                yield block
        if file == "-" and not select.select([sys.stdin], [], [], 0)[0]:
            yield []


def translate(
    model: Place,
    file: Place = "-",
    /,
    *,
    nbest: Positive = 1,
    format: Literal["text", "json", "tree"] = "text",
    input: Literal["text", "plf"] | None = None,
    glossary: Place | None = None,
    set: Overrides = (),
    workers: Positive | None = None,
    cluster: Cluster | None = None,
    encoding: Encoding = "utf-8",
) -> None:
    """Translate raw text: one line out for every line in.

    Parameters
    ----------
    model
        WORKDIR, WORKDIR:VARIANT, an exported model, a combination, or a cdec.ini, moses.ini or joshua.config.
    file
        Sentences, one a line, plain or compressed. By default, standard input.
    nbest
        How many distinct translations of each line. In text and tree format, tabs part them.
    format
        Plain text, JSON with scores, features and trees, or derivation trees.
    input
        Sentences, or lattices in PLF. The default is text, unless the file's name ends in .plf or .plf.gz.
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
    if " " in file and file[-1] in ".?!" and not Path(file).exists():
        raise InputError(f"There is no file {file!r}. Pipe a sentence in: echo SENTENCE | mtpipe translate {model}")
    if not cluster:
        _keep_pandas_out()
    input = input or ("plf" if is_plf(file) else "text")
    if glossary and input == "plf":
        raise InputError("--glossary applies to text, not to lattices. Leave it out, or translate text.")
    translator = Translator.load(model, set, glossary=glossary, encoding=encoding, input=input)
    if file == "-" and sys.stdin.isatty():
        logging.getLogger(__name__).info("Type a sentence on each line, and Ctrl-D to end.")
    blocks = _blocks(file, encoding, input)
    work = partial(render, translator, format, nbest)
    with ExitStack() as stack:
        if cluster:
            results = on_cluster(translator, format, nbest, blocks, resolve_cluster(cluster, workers))
        elif workers:
            results = in_parallel(work, blocks, stack.enter_context(ThreadPoolExecutor(workers)), 4 * workers)
        else:
            results = (work(block) for block in blocks if block)
        for block in stack.enter_context(closing(results)):
            sys.stdout.writelines(f"{line}\n" for line in block)
            sys.stdout.flush()
