"""One table of systems, with confidence intervals and paired significance tests against the first."""

import os
from collections.abc import Sequence
from pathlib import Path
from statistics import mean
from typing import Any

import pyarrow as pa

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, read_table
from mtpipe.core.settings.loading import MAIN
from mtpipe.core.workdir import System
from mtpipe.evaluate.metrics import STATISTICS_FILE
from mtpipe.evaluate.significance import CONFIDENCE, Metric, estimate
from mtpipe.model.files import REFERENCES, is_combination, read_combination
from mtpipe.report.summary import by_variant, describe

Row = dict[str, Any]
Run = System | Path  # the latter is a combination


def systems_named(names: Sequence[PathLike]) -> dict[str, Sequence[Run]]:
    """The runs, one for each tuning seed, of every system that the names stand for."""
    systems: dict[str, Sequence[Run]] = {}
    for name in names:
        if is_combination(name):
            systems.setdefault(os.fspath(name), [Path(name)])
            continue
        first = System.open(name)
        path, chosen = System.split(name)
        everyone = {own: System(first.workdir, own, entry) for own, entry in first.workdir.record()["systems"].items()}
        variants = by_variant(everyone)
        for variant, runs in ({chosen: variants.get(chosen, [first])} if chosen else variants).items():
            label = path if variant == MAIN else f"{path}:{variant}" if len(names) > 1 else variant
            systems.setdefault(label, runs)
    return systems


def _statistics(run: Run) -> pa.Table:
    if isinstance(run, Path):
        if not (run / STATISTICS_FILE).exists():
            raise InputError(f"{run} has no test set to compare on. Combine its systems again, with --test.")
        return read_table(run / STATISTICS_FILE)
    path = run.artifact("evaluate").path / STATISTICS_FILE
    if not path.exists():
        raise InputError(f"{run.workdir.path} has no test set to compare on. Add data.test to its workflow and run it.")
    return read_table(path)


def _references(run: Run) -> pa.Table:
    path = run / REFERENCES if isinstance(run, Path) else run.artifact("prepare").path / "test" / "set.parquet"
    return read_table(path, ["references"])


def _report(run: Run) -> dict[str, Any]:
    return {"grammar": {}, "decode": read_combination(run)} if isinstance(run, Path) else describe(run)


def _signatures(run: Run, bleu: Metric) -> dict[str, str]:
    scores = (read_combination(run) if isinstance(run, Path) else run.artifact("evaluate").summary)["test"]
    return {"bleu": scores["signature" if bleu == "bleu" else f"{bleu}_signature"], "chrf": scores["chrf_signature"]}


def compare_systems(names: Sequence[PathLike], lowercase: bool = False) -> list[Row]:
    if not names:
        raise InputError("Name at least one work directory to compare.")
    systems, rows = systems_named(names), []
    statistics = {name: list(map(_statistics, runs)) for name, runs in systems.items()}
    metrics: dict[str, Metric] = {"bleu": "bleu_uncased" if lowercase else "bleu", "chrf": "chrf"}
    baseline = next(iter(systems))
    references, expected = _references(systems[baseline][0]), _signatures(systems[baseline][0], metrics["bleu"])
    for name, runs in systems.items():
        if not _references(runs[0]).equals(references):
            raise InputError(f"{baseline} and {name} were scored on different test sets. Give both the same data.test.")
        row: Row = {"system": name, "seeds": len(runs)}
        for column, signature in _signatures(runs[0], metrics["bleu"]).items():
            if signature != expected[column]:
                raise InputError(
                    f"{baseline} was scored as {expected[column]} but {name} as {signature}. "
                    "Give both the same target, data.tokenized and evaluate settings."
                )
            found = estimate(statistics[name], metrics[column], () if name == baseline else statistics[baseline])
            row[column] = found._asdict() | {"signature": signature}
        reports = list(map(_report, runs))
        row |= {key: reports[0]["grammar"].get(key) for key in ("rules", "labels", "x_share")}
        rows.append(row | {"words_per_s": round(mean(report["decode"].get("words_per_s", 0) for report in reports))})
    return rows


def _cells(row: Row, seeded: bool) -> list[tuple[str, str]]:
    cells = [("system", row["system"])] + ([("seeds", str(row["seeds"]))] if seeded else [])
    for key, heading in (("bleu", "BLEU"), ("chrf", "chrF")):
        found = row[key]
        case = ", uncased" if "case:lc" in found["signature"] else ""
        spread = "" if found["spread"] is None else f" ± {found['spread']:.2f}"
        cells += [
            (heading + case, f"{found['score']:.2f}{spread}"),
            (f"{CONFIDENCE:.0%} interval", f"{found['low']:.1f}-{found['high']:.1f}"),
            ("p", "" if found["p_value"] is None else f"{found['p_value']:.3f}"),
        ]
    counts = (("rules", "rules", ","), ("labels", "labels", ","), ("X phrases", "x_share", ".1%"))
    return cells + [
        (heading, "" if row[key] is None else format(row[key], style))
        for heading, key, style in (*counts, ("words/s", "words_per_s", ","))
    ]


def table_of(rows: list[Row]) -> list[list[tuple[str, str]]]:
    """For each system, headings and values."""
    return [_cells(row, seeded=any(other["seeds"] > 1 for other in rows)) for row in rows]


def markdown(rows: list[Row]) -> str:
    """A table that reads as well in a terminal as it renders."""
    cells = table_of(rows)
    lines = [[heading for heading, _ in cells[0]], *([value.replace("|", r"\|") for _, value in own] for own in cells)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * widths[0], *(":".rjust(width, "-") for width in widths[1:])])
    padded = ([name.ljust(widths[0]), *map(str.rjust, values, widths[1:], strict=True)] for name, *values in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)
