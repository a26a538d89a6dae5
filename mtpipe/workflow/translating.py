"""Translating a large input on a Dask cluster, whose workers each open the model once."""

import uuid
from collections.abc import Generator, Iterable
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from mtpipe.core.settings.decode import Choice
from mtpipe.model.combination import Combination
from mtpipe.model.loaded import LoadedModel
from mtpipe.model.output import Format, in_parallel, render
from mtpipe.model.translator import Translator
from mtpipe.stages.decoding import Model
from mtpipe.unknown.glossary import Glossary
from mtpipe.workflow.cluster import connect

_WINDOW = 1024  # blocks on their way


class _System(NamedTuple):
    model: Model
    weights: dict[str, float]
    choice: Choice


class _Call(NamedTuple):
    name: str  # a worker may outlive an exported folder's content, so it opens the models once for each call
    systems: list[_System]
    combination: Path | None  # of those
    format: Format
    n: int


@lru_cache(1)
def _opened(models: tuple[Model, ...], folder: Path | None, call: str) -> tuple[list[LoadedModel], Combination | None]:
    loaded = [LoadedModel(*model) for model in models]
    return loaded, Combination(folder, (), [Translator(one, {}) for one in loaded], input="text") if folder else None


def _translate(call: _Call, block: tuple[list[Any], list[Glossary | None]]) -> list[str]:
    lines, glossaries = block
    opened, combination = _opened(tuple(system.model for system in call.systems), call.combination, call.name)
    members = [
        Translator(model, system.weights, system.choice, glossary)
        for model, system, glossary in zip(opened, call.systems, glossaries, strict=True)
    ]
    return render(combination.having(members) if combination else members[0], call.format, call.n, lines)


def on_cluster(
    translator: Translator, format: Format, n: int, blocks: Iterable[list[Any]], where: Any
) -> Generator[list[str]]:
    """Lattices in the blocks are read already. An empty block stays empty, for `in_parallel`."""
    members, folder = [translator], None
    if isinstance(translator, Combination):
        members, folder = translator.translators, translator.folder
    systems = [
        _System(Model.of(one.model.files, one.model.search, one.model.lattices), one.weights, one.choice)
        for one in members
    ]
    work = partial(_translate, _Call(uuid.uuid4().hex, systems, folder, format, n))
    with_terms: Iterable[Any] = (
        lines and (lines, [one.glossary.for_lines(lines) if one.glossary else None for one in members])
        for lines in blocks
    )
    with connect(where) as client, client.get_executor(pure=False) as executor:
        yield from in_parallel(work, with_terms, executor, _WINDOW)
