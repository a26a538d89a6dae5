"""The commands that run a workflow: `run`, `train` and `demo`."""

import logging
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from mtpipe.cli.status import print_statuses

Files = Annotated[list[str] | None, Parameter(consume_multiple=True)]
Repeated = Annotated[list[str], Parameter(show_default=False)]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RunOptions:
    cluster: str = "local"
    "`local`, a profile (.toml), a Dask scheduler file, or a scheduler's address."
    workers: int | None = None
    "How many local workers. The default is one for each core."
    set: Repeated = field(default_factory=list)
    "Override a setting, as KEY=VALUE. Repeat it for several."
    until: str | None = None
    "Run this stage and its ancestors."
    only: str | None = None
    "Run just this stage."
    force: Repeated = field(default_factory=list)
    "Recompute this stage, and what follows if its result differs."
    dry_run: Annotated[bool, Parameter(show_default=False)] = False
    "Say what would run and what would be reused, and stop."


_DEFAULTS = RunOptions()


def _run(workflow: Path | Callable[[Path], Path], workdir: Path, options: RunOptions) -> None:
    """`workflow` is the file, or a function that writes it in a folder."""
    import mtpipe
    from mtpipe.workflow.starters import rehearse

    chosen: dict[str, Any] = {
        "overrides": options.set,
        "until": options.until,
        "only": options.only,
        "force": options.force,
    }
    if options.dry_run:
        print_statuses(
            rehearse(workflow, workdir, **chosen) if callable(workflow) else mtpipe.dry_run(workflow, workdir, **chosen)
        )
        return
    path = workflow(workdir) if callable(workflow) else workflow
    report = mtpipe.run(path, workdir, cluster=options.cluster, workers=options.workers, **chosen)
    for name, system in report.get("variants", {"test": report}).items():
        if scores := system["scores"].get("test"):
            print(f"{name}: BLEU {scores['bleu']:.2f}  chrF {scores['chrf']:.2f}  TER {scores['ter']:.2f}")
    log = logging.getLogger(__name__)
    log.info("Report: %s", workdir / "report.html")
    if len(report.get("variants", ())) > 1 and report["scores"]:
        log.info("To compare: mtpipe compare %s", shlex.quote(str(workdir)))
    if "tune" in report["stages"]:
        log.info("To translate: mtpipe translate %s FILE", shlex.quote(str(workdir)))


def run(workflow: Path, /, *, workdir: Path | None = None, options: RunOptions = _DEFAULTS) -> None:
    """Run a workflow file, reusing every stage that is unchanged.

    Parameters
    ----------
    workflow
        A TOML file.
    workdir
        Where artifacts and the report go. The default is work/NAME for NAME.toml.
    """
    from mtpipe.workflow.plan import default_workdir

    _run(workflow, workdir or default_workdir(workflow), options)


def train(
    source: str,
    target: str,
    /,
    *,
    source_lang: str,
    workdir: Path,
    target_lang: str = "en",
    dev: Files = None,
    test: Files = None,
    monolingual: list[str] | None = None,
    options: RunOptions = _DEFAULTS,
) -> None:
    """Train, tune and score a translator from two parallel text files.

    Parameters
    ----------
    source
        Source sentences, one a line, plain or compressed.
    target
        Their translations.
    source_lang
        The source language's code, such as ur.
    workdir
        Where workflow.toml, the model and the report go.
    target_lang
        The target language's code.
    dev
        SOURCE REF... to tune on. Without it, dev and test sets are held out of the training pairs.
    test
        SOURCE REF... to score on.
    monolingual
        More target text for the language model. Repeat it for several files.
    """
    from mtpipe.workflow.starters import write_workflow

    sets: dict[str, Any] = {"dev": dev or (), "test": test or (), "monolingual": monolingual or ()}
    write = partial(write_workflow, source, target, source_lang=source_lang, target_lang=target_lang, **sets)
    _run(partial(write, overrides=options.set), workdir, replace(options, set=[]))


def demo(workdir: Path = Path("mtpipe-demo"), *, options: RunOptions = _DEFAULTS) -> None:
    """Train, tune and score a Turkish-English system on a small, model-written sample. It needs no network.

    Parameters
    ----------
    workdir
        Where the sample, the model and the report go.
    """
    from mtpipe.workflow.starters import write_demo

    _run(write_demo, workdir, options)
