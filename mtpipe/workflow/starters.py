"""Workflows that mtpipe writes for the user: from a pair of files, and from the bundled sample."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w

from mtpipe.core.errors import InputError
from mtpipe.core.files import write_text
from mtpipe.core.settings.base import resolve
from mtpipe.core.settings.loading import Overrides, overridden, parse_overrides, validated
from mtpipe.core.settings.workflow import Settings
from mtpipe.workflow.plan import PathLike
from mtpipe.workflow.runner import run

WORKFLOW = "workflow.toml"
DEMO_WORKDIR = "mtpipe-demo"
_SAMPLE = Path(__file__).parents[1] / "demo"


def _held_out(option: str, files: Sequence[PathLike]) -> dict[str, Any]:
    if len(files) < 2:
        raise InputError(f"--{option} takes a source file and then one reference file or more.")
    source, *references = (resolve(str(file), ".") for file in files)
    return {"source": source, "references": references}


def _save(workdir: Path, text: str) -> Path:
    path = workdir / WORKFLOW
    if path.exists() and path.read_bytes() != text.encode():
        kept = next(name for n in range(1, 10**6) if not (name := path.with_suffix(f".{n}.toml")).exists())
        path.rename(kept)
        logging.getLogger(__name__).warning("%s was different, and is kept as %s.", path, kept.name)
    write_text(path, text)
    return path


def write_workflow(
    source: PathLike,
    target: PathLike,
    workdir: PathLike,
    *,
    source_lang: str,
    target_lang: str = "en",
    dev: Sequence[PathLike] = (),
    test: Sequence[PathLike] = (),
    monolingual: Sequence[PathLike] = (),
    overrides: Overrides = (),
) -> Path:
    """Writes WORKDIR/workflow.toml. Without `dev`, it holds a dev set, and a test set if none is given, out of train."""
    from mtpipe.text.holdout import hold_out

    folder, corpus = (
        Path(workdir).absolute(),
        {"source": resolve(str(source), "."), "target": resolve(str(target), ".")},
    )
    data: dict[str, Any] = {"train": [corpus]}
    data |= {name: _held_out(name, files) for name, files in (("dev", dev), ("test", test)) if files}
    data |= {"monolingual": [resolve(str(file), ".") for file in monolingual]} if monolingual else {}
    document = overridden({"source": source_lang, "target": target_lang, "data": data}, parse_overrides(overrides))
    settings, data = validated(Settings, document, "--set"), document["data"]
    if not settings.data.dev:
        if data["train"] != [corpus]:
            raise InputError("With --set data.train, give --dev too: only SOURCE and TARGET can be held out from.")
        files = hold_out(corpus["source"], corpus["target"], folder / "data", settings.data.encoding)
        names = {name: path.relative_to(folder).as_posix() for name, path in files.items()}
        data["train"] = [{"source": names["train.source"], "target": names["train.target"]}]
        for name in ("dev", "test"):
            if f"{name}.source" in names:
                data.setdefault(name, {"source": names[f"{name}.source"], "references": [names[f"{name}.target"]]})
    return _save(folder, tomli_w.dumps(document))


def train(
    source: PathLike,
    target: PathLike,
    workdir: PathLike,
    *,
    source_lang: str,
    target_lang: str = "en",
    dev: Sequence[PathLike] = (),
    test: Sequence[PathLike] = (),
    monolingual: Sequence[PathLike] = (),
    overrides: Overrides = (),
    **options: Any,
) -> dict[str, Any]:
    """Writes a workflow for a pair of files and runs it. `dev` and `test` are a source file, then references."""
    sets: dict[str, Any] = {"dev": dev, "test": test, "monolingual": monolingual, "overrides": overrides}
    workflow = write_workflow(source, target, workdir, source_lang=source_lang, target_lang=target_lang, **sets)
    return run(workflow, workdir, **options)


def write_demo(workdir: PathLike) -> Path:
    """Copies the sample into WORKDIR/sample, with a workflow that can be edited."""
    shutil.copytree(
        _SAMPLE,
        Path(workdir, "sample"),
        dirs_exist_ok=True,
        copy_function=shutil.copyfile,
        ignore=shutil.ignore_patterns(WORKFLOW),
    )
    text = (_SAMPLE / WORKFLOW).read_text(encoding="utf-8")
    return _save(Path(workdir), text.replace("[data]\n", '[data]\nroot = "sample"\n'))


def demo(workdir: PathLike = DEMO_WORKDIR, **options: Any) -> dict[str, Any]:
    """Trains, tunes and scores a system on the bundled sample. `options` are those of `run`."""
    return run(write_demo(workdir), workdir, **options)
