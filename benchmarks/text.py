"""The work on plain text: tokenising, word alignment and the language model."""

import importlib.util
import shutil
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks.corpus import WARM_UP, Corpus, renamed_copies
from benchmarks.measuring import cpu_seconds, find_peer, print_row, timed
from mtpipe.align.quality import measure, read_gold
from mtpipe.align.symmetrize import as_posteriors, symmetrize
from mtpipe.core.arrays import I64
from mtpipe.core.ragged import Ragged
from mtpipe.core.store import Draft
from mtpipe.stages import lm
from mtpipe.stages.graph import STAGES
from mtpipe.stages.job import Job, Receipt, Task
from mtpipe.text.pairs import LINK_SHIFT
from mtpipe.text.pipeline import SIDES, TextPipeline
from mtpipe.text.reading import read_lines
from mtpipe.text.tokens import chunks_of, tokenize
from mtpipe.workflow.cluster import Profile, connect


def tokenizing(path: Path, language: str) -> None:
    """sacremoses is given each distinct white-space chunk just once."""
    lines = list(read_lines(path))
    chunks = chunks_of(lines).flatten()

    def moses(texts: list[str]) -> object:
        tokenizer = importlib.import_module("sacremoses").MosesTokenizer(language)
        return [tokenizer.tokenize(text, escape=False) for text in texts]

    for work, own, given in (
        ("the first line", lines[:1], lines[:1]),
        (f"{len(chunks):,} words", lines, chunks.unique().to_pylist()),
    ):
        peers = {"sacremoses": cpu_seconds(moses, given)} if importlib.util.find_spec("sacremoses") else {}
        print_row(f"tokenising {work}", cpu_seconds(tokenize, own, language), peers)


def align(corpus: Corpus, peers: list[Path], gold: tuple[Path, Path, Path] | None) -> None:
    corpus.run("prepare")
    first = [list(read_lines(path)) for path in gold[:2]] if gold else [[], []]
    sides = {side: [*lines, *corpus.sentences(side)] for side, lines in zip(SIDES, first, strict=True)}
    chosen = [override for override in corpus.overrides if override.startswith("align.")]
    corpus, warm_up = corpus.derived("unaligned", sides, *chosen), corpus.thinned(sides, WARM_UP, *chosen)
    own, times = corpus.measure(["align"], warm_up)["stages"]["align"]["cpu_s"], {}
    links = {"mtpipe": _pharaoh(corpus.annotations("alignments")[: len(first[0])])}
    if eflomal := find_peer("eflomal-align", peers):
        arguments = "-s source -t target -f forward -r reverse --overwrite"
        times["eflomal"] = timed(eflomal, *arguments.split(), cwd=corpus.folder).cpu_s
        if gold:
            links["eflomal"] = _symmetrized(
                corpus.folder, *(np.array([len(line.split()) for line in side]) for side in first)
            )
    note = ""
    if gold:
        truth = read_gold(gold[2], first_position=1)
        note = "error rate: " + ", ".join(
            f"{name} {measure(found, truth).error_rate:.1f}" for name, found in links.items()
        )
    print_row(f"{corpus.name} alignment", own, times, note)


def _pharaoh(lines: Iterable[str]) -> Ragged:
    pairs = ([link.split("-") for link in line.split()] for line in lines)
    return Ragged.from_lists(sorted(int(i) << LINK_SHIFT | int(j) for i, j in row) for row in pairs)


def _symmetrized(folder: Path, source_lengths: I64, target_lengths: I64) -> Ragged:
    """eflomal's links for the first pairs, by grow-diag-final-and."""
    links = (_pharaoh(islice(read_lines(folder / name), len(source_lengths))) for name in ("forward", "reverse"))
    proposed = as_posteriors(*links, source_lengths, target_lengths)
    return symmetrize(proposed, source_lengths, target_lengths, "grow-diag-final-and", 0.5)


def language_model(corpus: Corpus, peers: list[Path], copies: int) -> None:
    corpus.run("prepare")
    pipeline, order = TextPipeline.load(corpus.artifact("prepare") / "text"), corpus.settings.lm.order
    more = [line for path in corpus.settings.data.monolingual for line in read_lines(path)]
    lines = [*corpus.sentences("target"), *filter(None, map(" ".join, pipeline.target_tokens(more).to_pylist()))]
    warm_up = corpus.thinned(dict.fromkeys(SIDES, lines), WARM_UP, f"lm.order={order}")
    text = list(renamed_copies(lines, copies))
    corpus = corpus.derived(f"text-times-{copies}", dict.fromkeys(SIDES, text), f"lm.order={order}")
    with connect(Profile(workers=1)) as client:
        warm_up.run("lm", ["lm"], client)
        corpus.run("prepare", cluster=client)
        steps = client.submit(_lm_steps, corpus).result()
    binary, times = steps.pop("write_binary"), {}
    if lmplz := find_peer("lmplz", peers):
        arguments = f"-o {order} -S 2G --discount_fallback -T . --text target --arpa lmplz.arpa"
        times["lmplz"] = timed(lmplz, *arguments.split(), cwd=corpus.folder).cpu_s
    print_row(f"{corpus.name} {order}-gram to ARPA", steps.total(), times, f"the binary takes {binary:.2f} s more")
    shutil.rmtree(corpus.folder)


def _lm_steps(corpus: Corpus) -> Counter[str]:
    """The CPU seconds of each step of the stage, which a report only has the sum of."""
    seconds: Counter[str] = Counter()

    def execute(step: str, tasks: list[Task]) -> list[Receipt]:
        receipts = [task.run() for task in tasks]
        seconds[step] += sum(receipt["cpu_s"] for receipt in receipts)
        return receipts

    needs = next(stage.needs for stage in STAGES if stage.name == "lm")
    inputs = {need: corpus.artifact("prepare") / need.partition("/")[2] for need in needs}
    Job(corpus.settings, inputs, Draft(corpus.folder / "lm"), execute).complete(lm.run)
    return seconds
