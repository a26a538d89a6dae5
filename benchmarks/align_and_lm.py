"""Times word alignment and LM estimation beside their peers, and measures the alignment error rate.

    python benchmarks/align_and_lm.py align SOURCE TARGET [--gold SOURCE TARGET LINKS] [--eflomal PROGRAM]
    python benchmarks/align_and_lm.py lm TARGET... [--lmplz PROGRAM]

Text is tokenised. --copies N repeats it, with the words renamed in each copy. Gold pairs go before the training text,
and their links count from 1. Tasks run in this process, twice; the second run, with warm kernels, is reported.
"""

import argparse
import importlib
import os
import shutil
import subprocess
import tempfile
from collections import Counter
from itertools import chain
from pathlib import Path

import numpy as np

from mtpipe.align.quality import Gold, measure, read_gold
from mtpipe.core.files import shards_in
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.workflow import Settings
from mtpipe.core.store import Draft
from mtpipe.stages.graph import STAGES
from mtpipe.stages.job import Job, Receipt, Task
from mtpipe.text.pairs import read_links
from mtpipe.text.reading import read_lines


def write_copies(path: Path, files: list[str], copies: int) -> str:
    with path.open("w", encoding="utf-8") as out:
        for mark in ["", *(chr(0x4E00 + copy) for copy in range(1, copies))]:
            for line in chain.from_iterable(map(read_lines, files)):
                print(*(mark + word for word in line.split()), file=out)
    return str(path)


def run_stage(name: str, settings: Settings, folder: Path) -> Counter[str]:
    """Returns each step's CPU seconds."""
    seconds: Counter[str] = Counter()

    def execute(step: str, tasks: list[Task]) -> list[Receipt]:
        receipts = [task.run() for task in tasks]
        seconds[step] += sum(receipt["cpu_s"] for receipt in receipts)
        return receipts

    shutil.rmtree(folder / name, ignore_errors=True)
    inputs = {need: folder / need for stage in STAGES if stage.name == name for need in stage.needs}
    Job(settings, inputs, Draft(folder / name), execute).complete(importlib.import_module(f"mtpipe.stages.{name}").run)
    return seconds


def time_peer(*command: str | Path) -> None:
    before = os.times()
    subprocess.run(command, check=True, capture_output=True)
    after = os.times()
    seconds = after.children_user + after.children_system - before.children_user - before.children_system
    print(f"{Path(command[0]).name}: {seconds:.1f} s")


def report_quality(folder: Path, gold: Gold) -> None:
    links = Ragged.from_lists(chain.from_iterable(read_links(shard).to_lists() for shard in shards_in(folder)))
    for name, start, step in [("all", 0, 1), ("odd lines", 0, 2), ("even lines", 1, 2)]:
        rows = np.arange(start, gold.sure.rows, step)
        quality = measure(links.take(rows), Gold(gold.sure.take(rows), gold.possible.take(rows)))
        print("{}: precision {:.1f}, recall {:.1f}, error rate {:.1f}".format(name, *quality))


def main(options: argparse.Namespace, folder: Path) -> None:
    sides = [[file] for file in options.files] if options.stage == "align" else [options.files] * 2
    if options.gold:
        sides = [[first, *files] for first, files in zip(options.gold[:2], sides, strict=True)]
    source, target = (write_copies(folder / f"side{n}", files, options.copies) for n, files in enumerate(sides))
    data = {"train": [{"source": source, "target": target}], "tokenized": True, "max_length": 1000, "max_ratio": 1000}
    settings = Settings.model_validate({"source": "xx", "target": "en", "data": data})
    for name in ("prepare", options.stage, options.stage):
        seconds = run_stage(name, settings, folder)
    print(f"mtpipe: {seconds.total():.1f} s ({', '.join(f'{step} {time:.1f}' for step, time in seconds.items())})")
    if options.gold:
        report_quality(folder / "align", read_gold(options.gold[2], first_position=1))
    if options.eflomal:
        time_peer(options.eflomal, "-s", source, "-t", target, "-f", folder / "forward", "-r", folder / "reverse")
    if options.lmplz:
        files = ["-T", folder, "--text", target, "--arpa", folder / "peer.arpa"]
        time_peer(options.lmplz, "-o", str(settings.lm.order), "-S", "2G", "--discount_fallback", *files)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stage", choices=["align", "lm"])
    parser.add_argument("files", nargs="+")
    parser.add_argument("--copies", type=int, default=1)
    parser.add_argument("--gold", nargs=3)
    parser.add_argument("--eflomal")
    parser.add_argument("--lmplz")
    with tempfile.TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
