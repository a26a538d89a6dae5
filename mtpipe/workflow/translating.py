"""Translating a large input on a Dask cluster, whose workers each open the model once."""

import uuid
from collections.abc import Generator, Iterable
from functools import lru_cache, partial
from typing import Any

from mtpipe.core.settings.decode import Choice
from mtpipe.model.loaded import LoadedModel
from mtpipe.model.output import Format, in_parallel, render
from mtpipe.model.translator import Translator
from mtpipe.stages.decoding import Model
from mtpipe.unknown.glossary import Glossary
from mtpipe.workflow.cluster import connect

_WINDOW = 1024  # blocks on their way


@lru_cache(1)
def _opened(model: Model, call: str) -> LoadedModel:
    """Once for each call: a worker may outlive an exported folder's content."""
    return LoadedModel(*model)


def _translate(
    model: Model,
    call: str,
    weights: dict[str, float],
    choice: Choice,
    format: Format,
    n: int,
    block: tuple[list[Any], Glossary | None],
) -> list[str]:
    lines, glossary = block
    return render(Translator(_opened(model, call), weights, choice, glossary), format, n, lines)


def on_cluster(
    translator: Translator, format: Format, n: int, blocks: Iterable[list[Any]], where: Any
) -> Generator[list[str], None, None]:
    loaded = translator.model
    model, glossary = Model.of(loaded.files, loaded.search, loaded.lattices), translator.glossary
    work = partial(_translate, model, uuid.uuid4().hex, translator.weights, translator.choice, format, n)
    with_terms = ((lines, glossary.for_lines(lines) if glossary else None) for lines in blocks)
    with connect(where) as client, client.get_executor(pure=False) as executor:
        yield from in_parallel(work, with_terms, executor, _WINDOW)
