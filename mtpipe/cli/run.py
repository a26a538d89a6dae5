"""The commands that run a workflow: `run`, `submit`, `train` and `demo`."""

import logging
import shlex
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from cyclopts import Parameter

import mtpipe
from mtpipe.cli.arguments import Cluster, Files, Flag, Language, Overrides, Place, Stage, Stages
from mtpipe.cli.status import print_statuses
lazy from mtpipe.workflow.grid import submitting
lazy from mtpipe.workflow.plan import default_workdir
lazy from mtpipe.workflow.starters import WORKFLOW, rehearse, write_demo, write_workflow


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RunOptions:
    cluster: Cluster = "local"
    "A profile (local, slurm, sge, pbs, lsf, htcondor, or a .toml file), a scheduler file or a scheduler's address."
    workers: int | None = None
    "How many workers, of one core each. The default is the profile's: locally, one for each core."
    set: Overrides = ()
    "Override a setting, as KEY=VALUE. Repeat it for several."
    until: Stage | None = None
    "Run this stage and its ancestors."
    only: Stage | None = None
    "Run just this stage."
    force: Stages = ()
    "Recompute this stage, and what follows if its result differs."
    performance_report: Path | None = None
    "Save Dask's performance report in this HTML file."
    dry_run: Flag = False
    "Say what would run and what would be reused, show any job scripts, and stop."

    def chosen(self) -> dict[str, Any]:
        """The arguments that say what is to run."""
        return {"overrides": self.set, "until": self.until, "only": self.only, "force": self.force}

    def placed(self) -> dict[str, Any]:
        """Those that say where."""
        return {"cluster": self.cluster, "workers": self.workers, "performance_report": self.performance_report}


_DEFAULTS = RunOptions()


def _places(workflow: str, workdir: str | None) -> tuple[str, str]:
    workflow = str(Path(workflow, WORKFLOW)) if Path(workflow).is_dir() else workflow
    return workflow, workdir or str(default_workdir(workflow))


def _rehearse(workflow: str | Callable[[Any], Path], workdir: str, options: RunOptions, driver: bool = False) -> None:
    chosen = options.chosen()
    scripts = submitting.job_scripts(
        "" if callable(workflow) else workflow, workdir, driver=driver, **options.placed(), **chosen
    )
    print_statuses(
        rehearse(workflow, workdir, **chosen) if callable(workflow) else mtpipe.dry_run(workflow, workdir, **chosen)
    )
    for name, text in scripts.items():
        print(f"\n==> {name} <==\n{text}", end="")


def _run(workflow: str | Callable[[Any], Path], workdir: str, options: RunOptions) -> None:
    """`workflow` is the file, or a function that writes it in a folder."""
    if options.dry_run:
        return _rehearse(workflow, workdir, options)
    path = workflow(workdir) if callable(workflow) else workflow
    report = mtpipe.run(path, workdir, **options.placed(), **options.chosen())
    for name, system in report.get("variants", {"test": report}).items():
        if scores := system["scores"].get("test"):
            print(f"{name}: BLEU {scores['bleu']:.2f}  chrF {scores['chrf']:.2f}  TER {scores['ter']:.2f}")
    log = logging.getLogger(__name__)
    log.info("Report: %s", f"{workdir.rstrip('/')}/report.html")
    if len(report.get("variants", ())) > 1 and report["scores"]:
        log.info("To compare: mtpipe compare %s", shlex.quote(workdir))
    if "tune" in report["stages"]:
        log.info("To translate: mtpipe translate %s FILE", shlex.quote(workdir))


def run(workflow: Place, /, *, workdir: Place | None = None, options: RunOptions = _DEFAULTS) -> None:
    """Run a workflow file, reusing every stage that is unchanged.

    Parameters
    ----------
    workflow
        A TOML file, or a work directory that `train` or `demo` made.
    workdir
        Where artifacts and the report go. The default is work/NAME for NAME.toml, or the folder that `train` made.
    """
    _run(*_places(workflow, workdir), options)


def submit(workflow: Place, /, *, workdir: Place | None = None, options: RunOptions = _DEFAULTS) -> None:
    """Send a run off as a batch job, and return at once. `status`, `logs` and `cancel` follow it.

    With a profile that has no queue (local, or SSH hosts), the run is a detached process on this machine.

    Parameters
    ----------
    workflow
        A TOML file, or a work directory that `train` or `demo` made.
    workdir
        Where artifacts and the report go. The default is work/NAME for NAME.toml, or the folder that `train` made.
    """
    workflow, workdir = _places(workflow, workdir)
    if options.dry_run:
        return _rehearse(workflow, workdir, options, driver=True)
    print(submitting.submit(workflow, workdir, **options.placed(), **options.chosen()))
    logging.getLogger(__name__).info("Submitted. To follow it: mtpipe logs %s --follow", shlex.quote(workdir))


def train(
    source: Place,
    target: Place,
    /,
    *,
    source_lang: Language,
    workdir: Place,
    target_lang: Language = "en",
    dev: Files = None,
    test: Files = None,
    monolingual: list[Place] | None = None,
    options: RunOptions = _DEFAULTS,
) -> None:
    """Train, tune and score a translator from two parallel text files.

    Parameters
    ----------
    source
        Source sentences, one a line, plain or compressed; or a column, as in pairs.tsv#1 or memory.tmx#ur.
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
    sets: dict[str, Any] = {"dev": dev or (), "test": test or (), "monolingual": monolingual or ()}
    write = partial(write_workflow, source, target, source_lang=source_lang, target_lang=target_lang, **sets)
    _run(partial(write, overrides=options.set), workdir, replace(options, set=()))


def demo(workdir: Place = "mtpipe-demo", *, options: RunOptions = _DEFAULTS) -> None:
    """Train, tune and score a Turkish-English system on a small, model-written sample. It needs no network.

    Parameters
    ----------
    workdir
        Where the sample, the model and the report go.
    """
    _run(write_demo, workdir, options)
