"""How time and memory change with more data, and with more workers."""

import shutil
import time
from collections.abc import Iterator

import psutil

from benchmarks.corpus import Corpus, renamed_copies, write_lines
from benchmarks.measuring import MTPIPE, print_row
from mtpipe.text.pipeline import SIDES
from mtpipe.text.reading import read_lines

_FROM_TEXT = ("prepare", "parse", "align", "lm")
_FROM_LINKS = ("extract", "aggregate", "estimate", "pack", "tune", "decode")


def with_data(corpus: Corpus, copies: int, wanted: tuple[str, ...]) -> None:
    """The grammar is given copies of the links and trees, so that it grows just as the text does."""
    columns, kind = corpus.columns(), f"grammar.kind={corpus.settings.grammar.kind}"
    text = {side: columns[side] for side in SIDES}
    for group, given in ((_FROM_TEXT, text), (_FROM_LINKS, columns)):
        if not (stages := tuple(name for name in group if name in (wanted or group))):
            continue
        ends = stages if given is text else stages[-1:]
        reports, drivers = [], []
        for count in (1, copies):
            renamed = {
                key: lines * count if key == "alignments" else renamed_copies(lines, count, key == "trees")
                for key, lines in given.items()
            }
            copied = corpus.derived(f"times-{count}", renamed, kind, *_held_out(corpus))
            if not reports:
                _run_watched(copied, ends)  # compiles the kernels
            drivers.append(_run_watched(copied, ends))
            reports.append(copied.report())
            shutil.rmtree(copied.folder)
        for name in stages:
            one, many = (report["stages"][name] for report in reports)
            growth = f"{many['cpu_s'] / max(one['cpu_s'], 0.01):.1f} times one copy's {one['cpu_s']:.2f} s"
            memory = f"largest worker {many['peak_mb']} MB, from {one['peak_mb']}"
            print_row(f"{corpus.name} times {copies}, {name}", many["cpu_s"], {}, f"{growth} | {memory}")
        print(f"{corpus.name} times {copies}, driver | {drivers[1]:.0f} MB, from {drivers[0]:.0f}", flush=True)
        if "estimate" in stages:
            print(f"{corpus.name} times {copies}, rules", *(f"{r['grammar']['rules']:,}" for r in reports), sep=" | ")


def _held_out(corpus: Corpus) -> Iterator[str]:
    """Overrides that give a copy the dev and test sets, with the words of its first part."""
    for name in ("dev", "test"):
        given = getattr(corpus.settings.data, name)
        source, reference = (
            write_lines(corpus.folder / f"{name}.{side}", renamed_copies(list(read_lines(file)), 1))
            for side, file in zip(SIDES, (given.source, given.references[0]), strict=True)
        )
        yield f'data.{name}={{ source = "{source}", references = ["{reference}"] }}'


def _run_watched(corpus: Corpus, ends: tuple[str, ...]) -> float:
    """Trains from nothing up to each of these stages, in new processes, and returns the driver's peak memory in MB."""
    shutil.rmtree(corpus.workdir, ignore_errors=True)
    options = ["--workdir", corpus.workdir, "--workers", "1", *(f"--set={change}" for change in corpus.overrides)]
    peak = 0
    for until in ends:
        with psutil.Popen([*MTPIPE, "run", corpus.workflow, *options, "--until", until]) as driver:
            while driver.poll() is None:
                peak = max(peak, driver.memory_info().rss)
                time.sleep(0.1)
        if driver.returncode:
            raise SystemExit(f"{corpus.workflow} failed.")
    return peak / 2**20


def with_workers(corpus: Corpus, stages: tuple[str, ...]) -> None:
    """A stage's wall time, from its first task to its last file, when the workers have run it once before."""
    for stage in stages:
        two, one = (corpus.measure([stage], corpus, workers)["stages"][stage]["wall_s"] for workers in (2, 1))
        print_row(f"{corpus.name} {stage}, two workers, wall", two, {"one worker": one})
