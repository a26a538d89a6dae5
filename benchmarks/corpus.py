"""A workflow to measure on: running its stages, and reading back the tokens, links and trees that it trains on."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

lazy from distributed import Client

import mtpipe
from mtpipe.core.files import made, read_json, shards_in
from mtpipe.core.settings.loading import load_workflow
from mtpipe.core.settings.workflow import Settings
from mtpipe.core.workdir import System
from mtpipe.text.pairs import Pairs
from mtpipe.text.reading import read_lines
from mtpipe.text.vocabulary import decode, read_words
from mtpipe.workflow.cluster import Profile, connect

WARM_UP = 100  # one pair in so many is enough to load every kernel
_FIRST_MARK = 0x4E00
_WORD = re.compile(r"(?<!\S)(?=\S)")
_WORD_OF_TREE = re.compile(r"(?<= )(?=[^\s()]+\))")


def write_lines(path: Path, lines: Iterable[str]) -> Path:
    with made(path).open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in lines)
    return path


@dataclass(frozen=True)
class Corpus:
    workflow: Path
    folder: Path  # for all that is made from it
    overrides: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def workdir(self) -> Path:
        return self.folder / "work"

    @property
    def settings(self) -> Settings:
        return next(iter(load_workflow(self.workflow, self.overrides).systems.values()))

    def having(self, *overrides: str) -> Corpus:
        return Corpus(self.workflow, self.folder, self.overrides + overrides)

    def run(self, until: str, force: Iterable[str] = (), cluster: Client | None = None) -> dict[str, Any]:
        """Returns the report, which has each stage's CPU time, wall time and peak memory."""
        where = {"cluster": cluster} if cluster else {"workers": 1}
        return mtpipe.run(self.workflow, self.workdir, overrides=self.overrides, until=until, force=force, **where)

    def measure(self, stages: Sequence[str], warm_up: Corpus, workers: int = 1) -> dict[str, Any]:
        """Runs the stages anew, on workers that have loaded their kernels by running them on `warm_up`."""
        with connect(Profile(workers=workers)) as client:
            warm_up.run(stages[-1], stages, client)
            return self.run(stages[-1], stages, client)

    def report(self) -> dict[str, Any]:
        return dict(read_json(self.workdir / "report.json"))

    def artifact(self, stage: str) -> Path:
        return System.open(self.workdir).artifact(stage).path

    def shards(self) -> list[Path]:
        return shards_in(self.artifact("prepare") / "pairs")

    def sentences(self, side: str) -> Iterator[str]:
        """One side of the kept pairs, as tokens. The workflow must have run that far, as for `annotations`."""
        words = read_words(self.artifact("prepare") / "vocab" / f"{side}.parquet")
        for shard in self.shards():
            yield from map(" ".join, decode(getattr(Pairs.read(shard), side), words).to_pylist())

    def annotations(self, what: str) -> list[str]:
        """The `alignments` or `trees` of the kept pairs."""
        mtpipe.export(self.workdir, what, path := self.folder / f"exported.{what}")
        lines = list(read_lines(str(path)))
        return [lines[line] for shard in self.shards() for line in Pairs.read(shard).line]

    def held_out(self, count: int) -> list[str]:
        """So many source sentences, from all over the test set."""
        if not (test := self.settings.data.test):
            raise SystemExit(f"{self.workflow} needs data.test for this benchmark.")
        lines = [line for line in read_lines(test.source) if line.strip()]
        return lines[:: max(1, len(lines) // count)][:count]

    def columns(self) -> dict[str, list[str]]:
        """The kept pairs, their links and any trees that the grammar needs, by their keys in `data.train`."""
        self.run("align")
        columns = {side: list(self.sentences(side)) for side in ("source", "target")}
        columns["alignments"] = self.annotations("alignments")
        if self.settings.grammar.needs_trees:
            self.run("parse")
            columns["trees"] = self.annotations("trees")
        return columns

    def derived(self, name: str, columns: Mapping[str, Iterable[str]], *overrides: str) -> Corpus:
        """A workflow for these languages on other tokenised pairs, all of which are kept."""
        folder, settings = self.folder.with_name(f"{self.name}-{name}"), self.settings
        files = ", ".join(f'{key} = "{write_lines(folder / key, lines).name}"' for key, lines in columns.items())
        lines = [
            *(f'source = "{settings.source}"', f'target = "{settings.target}"'),
            *("[data]", "tokenized = true", "max_length = 1000", "max_ratio = 1000", f"train = [{{ {files} }}]"),
        ]
        return Corpus(write_lines(folder / "workflow.toml", lines), folder, overrides)

    def thinned(self, columns: Mapping[str, list[str]], every: int, *overrides: str) -> Corpus:
        return self.derived(f"1-in-{every}", {key: lines[::every] for key, lines in columns.items()}, *overrides)


def renamed_copies(lines: list[str], copies: int, trees: bool = False) -> Iterator[str]:
    """Each copy starts its words with a character of its own, so that the number of types grows with the text."""
    for copy in range(copies):
        yield from ((_WORD_OF_TREE if trees else _WORD).sub(chr(_FIRST_MARK + copy), line) for line in lines)
