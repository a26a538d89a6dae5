"""The page that `compare` writes: the systems' scores, settings and costs side by side, and their sentences."""

import json
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from mtpipe.core.workdir import System
from mtpipe.report.comparison import Row, Run, table_of
from mtpipe.report.page import render
from mtpipe.report.sentences import embedded
from mtpipe.report.summary import describe


def comparison_page(runs: list[Run], rows: list[Row]) -> str:
    """`runs` has the first seed of each row's system. A combination has no stages or derivations, only its row."""
    names = [PurePosixPath(row["system"]).name for row in rows]
    if all(names) and len(set(names)) == len(names):  # then their folders tell nothing
        rows = [row | {"system": name} for row, name in zip(rows, names, strict=True)]
    systems = {row["system"]: run for row, run in zip(rows, runs, strict=True) if isinstance(run, System)}
    return render(
        "compare.html",
        rows=rows,
        cells=table_of(rows),
        settings=_differences({name: system.record["settings"] for name, system in systems.items()}),
        stages={name: describe(system)["stages"] for name, system in systems.items()},
        shown={name: files for name, system in systems.items() if (files := embedded(system))},
    )


def _differences(settings: Mapping[str, Any]) -> dict[str, list[str]]:
    """Each system's value of each setting on which they disagree."""
    flat = [dict(_leaves(own)) for own in settings.values()]
    values = {key: [own.get(key, "") for own in flat] for some in flat for key in some}
    return {key: found for key, found in values.items() if len(set(found)) > 1}


def _leaves(value: Any, *key: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict) or (isinstance(value, list) and any(isinstance(one, dict) for one in value)):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _leaves(inner, *key, name)
    elif value is not None:
        yield ".".join(map(str, key)), value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
