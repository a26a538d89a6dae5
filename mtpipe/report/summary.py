"""report.json: what each stage of the last run took and found."""

from collections import defaultdict
from typing import Any, TypeVar

from mtpipe.core.files import write_json
from mtpipe.core.settings.loading import MAIN, SEED_MARK
from mtpipe.core.store import FORMAT
from mtpipe.core.workdir import System, WorkDir

T = TypeVar("T")


def by_variant(systems: dict[str, T]) -> dict[str, list[T]]:
    """Gathers the tuning seeds of each variant."""
    variants: dict[str, list[T]] = {}
    for name, system in systems.items():
        variants.setdefault(name.partition(SEED_MARK)[0], []).append(system)
    return variants


def describe(system: System) -> dict[str, Any]:
    """A reused stage shows the time and memory that it took when it was made."""
    entries = system.record["stages"]
    artifacts = {stage: artifact for stage in entries if (artifact := system.find(stage))}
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
        "data": data,
        "grammar": grammar,
        **{stage: found[stage] for stage in ("parse", "align", "lm", "tune", "decode")},
        "scores": found["evaluate"],
    }


def write_report(workdir: WorkDir) -> dict[str, Any]:
    """The first system's report is at the top level. If the workflow has variants, all are under `variants`."""
    systems = {name: describe(System(workdir, name, record)) for name, record in workdir.record()["systems"].items()}
    report = {"format": FORMAT, **next(iter(systems.values()))} | (
        {} if list(systems) == [MAIN] else {"variants": systems}
    )
    write_json(workdir.path / "report.json", report)
    return report
