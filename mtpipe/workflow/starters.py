"""Workflows that mtpipe writes for the user: from a pair of files, and from the bundled sample."""

import logging
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import tomli_w

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, digest_file, location, sizes_in, write_text
from mtpipe.core.remote import RemotePath
from mtpipe.core.settings.base import resolve
from mtpipe.core.settings.loading import Experiment, Overrides, overridden, parse_overrides, read_toml, validated
from mtpipe.core.settings.workflow import Settings
from mtpipe.core.workdir import WorkDir
from mtpipe.workflow.journal import locked
from mtpipe.workflow.runner import run
from mtpipe.workflow.status import Statuses, dry_run
lazy from mtpipe.text.holdout import hold_out
lazy from mtpipe.text.reading import read_lines

log = logging.getLogger(__name__)
WORKFLOW = "workflow.toml"
DEMO_WORKDIR = "mtpipe-demo"
_SAMPLE = Path(__file__).parents[1] / "demo"


def _absolute(files: PathLike | Sequence[PathLike]) -> list[str]:
    return [resolve(str(file), ".") for file in ([files] if isinstance(files, str | os.PathLike) else files)]


def _given_set(option: str, files: Sequence[PathLike]) -> dict[str, Any]:
    source, *references = _absolute(files)
    if not references:
        raise InputError(f"--{option} takes a source file and then one reference file or more.")
    return {"source": source, "references": references}


def _save(path: Path, text: str) -> Path:
    """A different file that is in the way may hold the user's edits, so it is kept."""
    if path.exists() and path.read_bytes() != text.encode():
        kept = next(name for n in range(1, 10**6) if not (name := path.with_suffix(f".{n}{path.suffix}")).exists())
        kept.write_bytes(path.read_bytes())
        log.warning("%s was different, and is kept as %s.", path, kept.name)
    write_text(path, text)
    return path


@contextmanager
def _writable(folder: Path) -> Iterator[Path]:
    """The folder itself or, for a URL, a local one whose files are then sent there."""
    if not isinstance(folder, RemotePath):
        yield folder
        return
    with TemporaryDirectory(prefix="mtpipe-") as local:
        yield Path(local)
        for name in sizes_in(Path(local)):
            (folder / name).upload(Path(local, name))


def _as_understood(given: Any, understood: Any) -> Any:
    """Just the given keys, with numbers as numbers, and paths from the current folder and not from the workflow's."""
    if isinstance(given, dict):
        return {
            key: _as_understood(value, understood[key]) if key in understood else value for key, value in given.items()
        }
    return list(map(_as_understood, given, understood, strict=False)) if isinstance(given, list) else understood


def write_workflow(
    source: PathLike,
    target: PathLike,
    workdir: PathLike,
    *,
    source_lang: str,
    target_lang: str = "en",
    dev: Sequence[PathLike] = (),
    test: Sequence[PathLike] = (),
    monolingual: PathLike | Sequence[PathLike] = (),
    overrides: Overrides = (),
) -> Path:
    """Writes WORKDIR/workflow.toml. Without `dev`, it holds out a dev set, and a test set if none is given."""
    folder, changes = location(workdir).absolute(), parse_overrides(overrides)
    corpus = dict(zip(("source", "target"), _absolute([source, target]), strict=True))
    data: dict[str, Any] = {"train": [corpus]}
    data |= {name: _given_set(name, files) for name, files in (("dev", dev), ("test", test)) if files}
    data |= {"monolingual": _absolute(monolingual)} if monolingual else {}
    document = overridden({"source": source_lang, "target": target_lang, "data": data}, changes)
    settings = validated(Settings, {k: v for k, v in document.items() if k not in Experiment.model_fields}, "--set")
    document = _as_understood(document, settings.model_dump(mode="json"))
    with locked(WorkDir(folder)):
        if not settings.data.dev:
            with _writable(folder) as local:
                _hold_out(document["data"], corpus, local, settings.data.encoding)
        return _save(folder / WORKFLOW, tomli_w.dumps(document))


def _hold_out(data: dict[str, Any], corpus: dict[str, str], folder: Path, encoding: str) -> None:
    """Splits the corpus into folder/data, and points the workflow's `data` table there."""
    if data["train"] != [corpus]:
        raise InputError("With --set data.train, give --dev too: only SOURCE and TARGET can be held out from.")
    wanted = [name for name in ("dev", "test") if name not in data]
    files = hold_out(corpus["source"], corpus["target"], folder / "data", encoding, wanted)
    names = {name: path.relative_to(folder).as_posix() for name, path in files.items()}
    data["train"] = [{"source": names["train.source"], "target": names["train.target"]}]
    held = [name for name in wanted if f"{name}.source" in names]
    data |= {name: {"source": names[f"{name}.source"], "references": [names[f"{name}.target"]]} for name in held}
    if "dev" not in data:
        log.warning("The corpus is too small to hold a dev set out of, so the weights are not tuned. Give --dev.")
    else:
        sizes = {name: sum(1 for _ in read_lines(files[f"{name}.source"], encoding)) for name in held}
        log.info("Pairs held out of training: %s.", ", ".join(f"{size:,} for {name}" for name, size in sizes.items()))


def train(
    source: PathLike,
    target: PathLike,
    workdir: PathLike,
    *,
    source_lang: str,
    target_lang: str = "en",
    dev: Sequence[PathLike] = (),
    test: Sequence[PathLike] = (),
    monolingual: PathLike | Sequence[PathLike] = (),
    overrides: Overrides = (),
    **options: Any,
) -> dict[str, Any]:
    """Writes a workflow for a pair of files and runs it. `dev` and `test` are a source file, then references."""
    sets: dict[str, Any] = {"dev": dev, "test": test, "monolingual": monolingual, "overrides": overrides}
    workflow = write_workflow(source, target, workdir, source_lang=source_lang, target_lang=target_lang, **sets)
    return run(workflow, workdir, **options)


def write_demo(workdir: PathLike) -> Path:
    """Copies the sample into WORKDIR/sample, with a workflow that can be edited."""
    folder = location(workdir)
    with locked(WorkDir(folder)):
        for file in _SAMPLE.iterdir():
            if file.name != WORKFLOW:
                _save(folder / "sample" / file.name, file.read_text(encoding="utf-8"))
        text = (_SAMPLE / WORKFLOW).read_text(encoding="utf-8")
        return _save(folder / WORKFLOW, text.replace("[data]\n", '[data]\nroot = "sample"\n'))


def demo(workdir: PathLike = DEMO_WORKDIR, **options: Any) -> dict[str, Any]:
    """Trains, tunes and scores a system on the bundled sample. `options` are those of `run`."""
    return run(write_demo(workdir), workdir, **options)


def rehearse(write: Callable[[Path], Path], workdir: PathLike, overrides: Overrides = (), **options: Any) -> Statuses:
    """The dry run of a workflow that `write` would put in the work directory. It is written elsewhere instead."""
    with TemporaryDirectory(prefix="mtpipe-") as folder:
        workflow, changes = write(Path(folder)), parse_overrides(overrides)
        pairs = [(text, location(workdir) / text.relative_to(folder)) for text in Path(folder).glob("*/*")]
        if all(old.is_file() and digest_file(old) == digest_file(new) for new, old in pairs):
            root = read_toml(workflow)[0]["data"].get("root", ".")
            changes = {"data.root": resolve(root, str(workdir))} | changes
        return dry_run(workflow, workdir, overrides=changes, **options)
