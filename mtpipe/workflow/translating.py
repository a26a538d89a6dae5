"""Translating a large input on a Dask cluster, whose workers each open the model once."""

from collections.abc import Generator, Iterable
from functools import partial
from typing import Any

from mtpipe.core.settings.decode import Choice
from mtpipe.model.output import Format, in_parallel, render
from mtpipe.model.translator import Translator
from mtpipe.stages.decoding import Model, opened
from mtpipe.unknown.glossary import Glossary
from mtpipe.workflow.cluster import connect

_WINDOW = 1024  # blocks on their way


def _translate(
    model: Model,
    weights: dict[str, float],
    choice: Choice,
    format: Format,
    n: int,
    block: tuple[list[Any], Glossary | None],
) -> list[str]:
    lines, glossary = block
    return render(Translator(opened(model), weights, choice, glossary), format, n, lines)


def on_cluster(
    translator: Translator, format: Format, n: int, blocks: Iterable[list[Any]], where: Any
) -> Generator[list[str], None, None]:
    loaded = translator.model
    model, glossary = Model.of(loaded.files, loaded.search, loaded.lattices), translator.glossary
    work = partial(_translate, model, translator.weights, translator.choice, format, n)
    with_terms = ((lines, glossary.for_lines(lines) if glossary else None) for lines in blocks)
    with connect(where) as client, client.get_executor(pure=False) as executor:
        yield from in_parallel(work, with_terms, executor, _WINDOW)
