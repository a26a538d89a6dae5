"""Translating a large input on a Dask cluster, whose workers each open the model once."""

from collections.abc import Generator, Iterable
from functools import partial
from typing import Any

from mtpipe.model.output import Format, in_parallel, render
from mtpipe.model.translator import Translator
from mtpipe.stages.decoding import Model, opened
from mtpipe.workflow.cluster import connect

_WINDOW = 1024  # blocks on their way


def _translate(model: Model, weights: dict[str, float], format: Format, n: int, lines: list[str]) -> list[str]:
    return render(Translator(opened(model), weights), format, n, lines)


def on_cluster(
    translator: Translator, format: Format, n: int, blocks: Iterable[list[str]], where: Any
) -> Generator[list[str], None, None]:
    work = partial(_translate, Model.of(translator.model.files, translator.model.search), translator.weights, format, n)
    with connect(where) as client, client.get_executor(pure=False) as executor:
        yield from in_parallel(work, blocks, executor, _WINDOW)
