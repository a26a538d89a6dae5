"""A rough estimate of the disk that a run will take, from the words in its corpora. docs/sizing.md has the rates."""

import shutil
from collections.abc import Iterable
from functools import cache
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from rich.filesize import decimal

from mtpipe.core.columns import PACKED, column_of
from mtpipe.core.files import digest_value, location
from mtpipe.core.manifests import SCHEME, open_url
from mtpipe.stages.graph import STAGES, Stage
from mtpipe.text.reading import read_lines
from mtpipe.workflow.plan import Plan, Selection, stage_named
lazy from mtpipe.text.corpora import cached_path


class DiskUse(NamedTuple):
    kept: float
    scratch: float  # what is dropped when a stage ends


# Bytes for each word of both sides, as `python -m benchmarks.sizing rates` gives them for a SAMT system.
_OF_TEXT = {"prepare": DiskUse(6, 16), "parse": DiskUse(3, 0), "align": DiskUse(1, 400), "lm": DiskUse(90, 45)}
_OF_RULES = {
    "extract": DiskUse(1300, 25),
    "aggregate": DiskUse(1500, 1300),  # a large shuffle is relayed, which copies it
    "estimate": DiskUse(1000, 1500),
    "pack": DiskUse(3900, 0),
}
_AGAINST_SAMT = {"hiero": 0.6, "ghkm": 0.1, "phrase": 0.1}
_SAMPLE = 100_000  # lines
_PACKING = 3  # how much larger text is when it is unpacked


class _NotDownloaded(Exception):
    pass


def _words(path: str, encoding: str) -> float:
    """Those of a long, plain file are reckoned from its first lines and its size."""
    named = path.startswith(SCHEME)
    if named and not _is_cached(path):
        raise _NotDownloaded
    lines, words, size = read_lines(path, encoding), 0, 0
    for line in lines if named or column_of(path).file != path else islice(lines, _SAMPLE):
        words, size = words + len(line.split()), size + len(line.encode(encoding)) + 1
    if next(lines, None) is None:
        return words
    return words * max(1, location(path).stat().st_size * (_PACKING if path.endswith(PACKED) else 1) / size)


def _is_cached(url: str) -> bool:
    manifest, recipe = open_url(url)
    return all(cached_path(manifest, original).exists() for original in recipe.join)


def _identity(plan: Plan, stage: Stage) -> str:
    """Equal for the stages that systems will share."""
    needs = sorted({need.partition("/")[0] for need in stage.needs_with(plan.settings)})
    return digest_value([stage.name, plan.own_recipe(stage), [_identity(plan, stage_named(name)) for name in needs]])


def estimate_disk(plans: Iterable[Plan], selection: Selection) -> DiskUse:
    """Of the stages of training that are to run. Those that follow `pack` take little."""
    words_in, stages = cache(_words), dict[str, DiskUse]()
    for plan in (plan for plan in plans if not plan.settings.model.config):
        data, share = plan.settings.data, _AGAINST_SAMT.get(plan.settings.grammar.kind, 1)
        rates = _OF_TEXT | {name: DiskUse(share * use.kept, share * use.scratch) for name, use in _OF_RULES.items()}
        wanted = selection.wanted(plan.settings) & rates.keys() - plan.artifacts.keys()
        for stage in (stage for stage in STAGES if stage.name in wanted):
            # The longer side stands for both, since a script may have no spaces.
            words = sum(
                max(words_in(one.source, data.encoding), words_in(one.target, data.encoding)) for one in data.train
            )
            if stage.name in ("prepare", "lm"):
                words += sum(words_in(path, data.encoding) for path in data.monolingual)
            stages[_identity(plan, stage)] = DiskUse(*(2 * words * rate for rate in rates[stage.name]))
    return DiskUse(sum(use.kept for use in stages.values()), max((use.scratch for use in stages.values()), default=0))


def describe_disk(plans: Iterable[Plan], selection: Selection, workdir: Path) -> str:
    try:
        kept, scratch = estimate_disk(plans, selection)
    except _NotDownloaded:
        return "Disk: for an estimate, first download the corpora with `mtpipe data get`."
    if not kept:
        return "Disk: there is nothing to train, which is what takes room."
    text = f"Disk: roughly {_rounded(kept)} more, and up to {_rounded(scratch)} of scratch while a stage runs."
    if isinstance(workdir, Path):
        free = shutil.disk_usage(next(folder for folder in (workdir, *workdir.parents) if folder.exists())).free
        text += f" {decimal(free)} is free" + ("." if free > kept + scratch else ", which may be too little.")
    return text


def _rounded(size: float) -> str:
    return decimal(int(float(f"{size:.2g}")))
