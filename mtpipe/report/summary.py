"""report.json and report.html: what each stage of the last run took and found."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from mtpipe.core.files import write_json, write_text
from mtpipe.core.settings.loading import MAIN, SEED_MARK
from mtpipe.core.store import FORMAT
from mtpipe.core.workdir import System, WorkDir
from mtpipe.report.page import render_page
from mtpipe.report.sentences import embedded

_RESULT = "result of "  # in a stage's recipe


def by_variant[T](systems: dict[str, T]) -> dict[str, list[T]]:
    """Gathers the tuning seeds of each variant."""
    variants: dict[str, list[T]] = {}
    for name, system in systems.items():
        variants.setdefault(name.partition(SEED_MARK)[0], []).append(system)
    return variants


def describe(system: System, order: Sequence[str] = ()) -> dict[str, Any]:
    """A reused stage shows the time and memory that it took when it was made."""
    entries = system.record["stages"]
    artifacts = {stage: artifact for stage in order or entries if (artifact := system.find(stage))}
    found = defaultdict[str, Any](dict, {stage: artifact.summary for stage, artifact in artifacts.items()})
    data, phrases = dict(found["prepare"]), found["extract"].get("phrases")
    if data and "failed_trees" in found["parse"]:
        data["failed_trees"] = max(data["failed_trees"], found["parse"]["failed_trees"])
    grammar = {"kind": system.record["settings"]["grammar"]["kind"]} | found["estimate"] | found["pack"]
    grammar |= {"rules_extracted": found["aggregate"]["rules"]} if found["aggregate"] else {}
    grammar |= {"x_share": round(found["extract"]["x_phrases"] / phrases, 4)} if phrases else {}
    return {
        "stages": {
            stage: {"reused": entries[stage]["reused"]} | artifact.usage for stage, artifact in artifacts.items()
        },
        "graph": {stage: _needs(entries[stage]) for stage in order or entries if stage in entries},
        "unfinished": {
            stage: {key: entry[key] for key in ("state", "error", "log") if key in entry}
            for stage, entry in entries.items()
            if entry["state"] in ("failed", "interrupted")
        },
        "data": data,
        "grammar": grammar,
        **{stage: found[stage] for stage in ("parse", "align", "lm", "tune", "decode")},
        "scores": found["evaluate"],
    }


def _needs(entry: dict[str, Any]) -> list[str]:
    results = (name.removeprefix(_RESULT) for name in entry["recipe"] if name.startswith(_RESULT))
    return sorted({name.partition("/")[0] for name in results})


def write_report(workdir: WorkDir, stages: Sequence[str]) -> dict[str, Any]:
    """The first system's report is at the top level. If the workflow has variants, all are under `variants`."""
    records = workdir.record()["systems"]
    systems = {name: describe(System(workdir, name, record), stages) for name, record in records.items()}
    report = {"format": FORMAT, **next(iter(systems.values()))} | (
        {} if list(systems) == [MAIN] else {"variants": systems}
    )
    write_json(workdir.path / "report.json", report)
    title = "{}: {source} to {target}".format(workdir.path.name, **next(iter(records.values()))["settings"])
    first_seeds = {variant: runs[0] for variant, runs in by_variant(records).items()}
    sentences = {variant: embedded(System(workdir, variant, record)) for variant, record in first_seeds.items()}
    write_text(workdir.path / "report.html", render_page(title, by_variant(systems), sentences))
    return report
