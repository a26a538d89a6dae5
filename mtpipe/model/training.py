"""The pairs that a work directory was trained on, by the files and lines that they came from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, read_json, shards_in
from mtpipe.core.workdir import System
from mtpipe.grammar.formalisms.pairs import ParsedPair
from mtpipe.model import export_corpus
from mtpipe.text.pairs import Pairs
from mtpipe.text.vocabulary import decode, read_words


class TrainingLine(NamedTuple):
    source_file: str
    target_file: str
    line: int  # in both, from 1
    source: str  # as tokens
    target: str


class TrainingText:
    def __init__(self, system: System) -> None:
        self.folder = system.artifact("prepare").path
        self.shards = shards_in(self.folder / "pairs")
        if not self.shards:
            raise InputError(f"{system.workdir.path} took its model as given, so it has no training pairs.")
        self.words = [read_words(self.folder / "vocab" / f"{side}.parquet") for side in ("source", "target")]
        self._corpora = read_json(self.folder / "corpora" / "corpora.json")
        for corpus, files in zip(self._corpora, system.record["settings"]["data"]["train"], strict=True):
            corpus |= {side: system.workdir.located(files[side]) for side in ("source", "target")}

    def line(self, pairs: Pairs, row: int) -> TrainingLine:
        corpus, sides = self._corpora[pairs.corpus[row]], zip(self.words, (pairs.source, pairs.target), strict=True)
        texts = (" ".join(words.take(side.row(row)).to_pylist()) for words, side in sides)
        return TrainingLine(corpus["source"], corpus["target"], int(pairs.line[row]) - corpus["first_line"] + 1, *texts)


def training_pairs(workdir: PathLike) -> Iterator[ParsedPair]:
    """One for each input pair of a run, through all its corpora. A pair that was dropped is empty."""
    system = System.open(workdir)
    text, done = TrainingText(system), 0
    trees, links = (
        (line.decode() for block in export(system) for line in block.splitlines())
        for export in (export_corpus.trees, export_corpus.alignments)
    )
    for pairs in map(Pairs.read, text.shards):
        gaps = np.diff(pairs.line, prepend=done - 1).tolist()
        for gap, source in zip(gaps, decode(pairs.source, text.words[0]).to_pylist(), strict=True):
            yield from map(ParsedPair, [*[""] * (gap - 1), source], trees, links, strict=False)
        done = pairs.line[-1] + 1
    yield from (ParsedPair("", *rest) for rest in zip(trees, links, strict=True))
