"""How time and memory change with more data, and with more workers."""

import shutil
import subprocess
import time

import psutil

from benchmarks.corpus import Corpus, renamed_copies
from benchmarks.measuring import MTPIPE, print_row

_STAGES = ("prepare", "align", "lm", "extract", "aggregate", "estimate", "pack")


def with_data(corpus: Corpus, copies: int) -> None:
    """Trees are copied and not parsed again: a parser does not know renamed words, and takes each sentence alone."""
    columns, kind = corpus.columns(), f"grammar.kind={corpus.settings.grammar.kind}"
    del columns["alignments"]
    stages, drivers = [], []
    for count in (1, copies):
        renamed = {key: renamed_copies(lines, count, key == "trees") for key, lines in columns.items()}
        copied = corpus.derived(f"times-{count}", renamed, kind)
        if not stages:
            _run_watched(copied)  # compiles the kernels
        drivers.append(_run_watched(copied))
        stages.append(copied.report()["stages"])
        shutil.rmtree(copied.folder)
    for name in _STAGES:
        one, many = (usage[name] for usage in stages)
        growth = f"{many['cpu_s'] / max(one['cpu_s'], 0.01):.1f} times one copy's {one['cpu_s']:.2f} s"
        memory = f"largest worker {many['peak_mb']} MB, from {one['peak_mb']}"
        print_row(f"{corpus.name} times {copies}, {name}", many["cpu_s"], {}, f"{growth} | {memory}")
    print(f"{corpus.name} times {copies}, driver | {drivers[1]:.0f} MB, from {drivers[0]:.0f}")


def _run_watched(corpus: Corpus) -> float:
    """Trains from nothing in a new process, and returns that driver's peak memory in MB."""
    shutil.rmtree(corpus.workdir, ignore_errors=True)
    options = ["--workdir", corpus.workdir, "--workers", "1", *(f"--set={change}" for change in corpus.overrides)]
    peak = 0
    for until in ("lm", "pack"):
        with psutil.Popen(
            [*MTPIPE, "run", corpus.workflow, *options, "--until", until], stdout=subprocess.DEVNULL
        ) as run:
            while run.poll() is None:
                peak = max(peak, run.memory_info().rss)
                time.sleep(0.1)
        if run.returncode:
            raise SystemExit(f"{corpus.workflow} failed.")
    return peak / 2**20


def with_workers(corpus: Corpus, stages: tuple[str, ...]) -> None:
    """A stage's wall time, from its first task to its last file, when the workers have run it once before."""
    for stage in stages:
        two, one = (corpus.measure([stage], corpus, workers)["stages"][stage]["wall_s"] for workers in (2, 1))
        print_row(f"{corpus.name} {stage}, two workers, wall", two, {"one worker": one})
