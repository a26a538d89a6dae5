"""The benchmarks' one command."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

from benchmarks import decoding, growth, lattices, text, waiting
from benchmarks.corpus import Corpus
from benchmarks.grammar import compare as compare_grammars
from benchmarks.plot import draw

app = App(name="python -m benchmarks", help="Time mtpipe on a workflow, beside the peers whose programs are given.")
Kind = Literal["hiero", "samt", "ghkm", "phrase"]


@Parameter(name="*")
@dataclass
class Common:
    workflow: Path
    "The workflow file whose data and settings are used. Its variants are not."
    scratch: Path = Path("benchmark-files")
    "Where work directories and the peers' files go. What is there is reused for all that is not being timed."
    peers: Annotated[list[Path], Parameter(negative="")] = field(default_factory=list)
    "A folder with peers' programs, under their usual names. Repeat it for more."
    set: Annotated[list[str], Parameter(negative="")] = field(default_factory=list)
    "KEY=VALUE, to change the workflow."

    @property
    def corpus(self) -> Corpus:
        return Corpus(self.workflow, self.scratch.absolute() / self.workflow.stem, ("variants=", *self.set))


@app.command
def grammar(common: Common, *, kind: Kind = "hiero", every: int = 1, reuse_peer: bool = False) -> None:
    """Extracting and scoring rules, against Moses' extract-rules, score and consolidate.

    Parameters
    ----------
    every
        Take only one pair in so many.
    reuse_peer
        Time only mtpipe, if Moses' figures for the very same input are recorded in the scratch folder.
    """
    compare_grammars(common.corpus, kind, common.peers, every, reuse_peer)


@app.command
def decode(
    common: Common, *, kind: Kind = "hiero", sentences: int = 200, patience: float = 100, curves: Path | None = None
) -> None:
    """Decoding at equal model scores, against moses2 (with CreateProbingPT), moses and cdec.

    Parameters
    ----------
    patience
        Stop a peer once it has taken so many times as long as the fastest before it.
    curves
        Write each search's and each peer's scores and times to this JSON file, for `plot`.
    """
    decoding.compare(common.corpus, kind, common.peers, sentences, patience, curves)


@app.command
def lattice(common: Common, *, sentences: int = 150) -> None:
    """Decoding the lattices of the test set, against cdec."""
    lattices.compare(common.corpus, common.peers, sentences)


@app.command
def start(common: Common, *, kind: Kind = "hiero", patience: float = 20) -> None:
    """From the command to the first translation with the whole model, against moses and cdec.

    Parameters
    ----------
    patience
        Stop a peer once it has taken so many times as long as mtpipe.
    """
    decoding.start_up(common.corpus, kind, common.peers, patience)


@app.command
def length(common: Common, *, words: int = 2000) -> None:
    """Decoding time for each word, as sentences grow."""
    decoding.by_length(common.corpus, words)


@app.command
def align(common: Common, *, gold: tuple[Path, Path, Path] | None = None) -> None:
    """Word alignment in both directions, against eflomal-align.

    Parameters
    ----------
    gold
        Tokenised source and target files, and their links counted from 1. They are added to the text, and scored.
    """
    text.align(common.corpus, common.peers, gold)


@app.command
def lm(common: Common, *, copies: int = 10) -> None:
    """Estimating the language model on renamed copies of the target text, against lmplz."""
    text.language_model(common.corpus, common.peers, copies)


@app.command
def tokenize(file: Path, language: str, /) -> None:
    """Tokenising a file, against sacremoses if it is installed."""
    text.tokenizing(file, language)


@app.command
def scale(common: Common, *, copies: int = 10, stages: tuple[str, ...] = ()) -> None:
    """Time and memory of these stages, or of all, on renamed copies of a tokenised corpus, and on one."""
    growth.with_data(common.corpus, copies, stages)


@app.command
def workers(common: Common, *, stages: tuple[str, ...] = ("parse", "extract", "decode")) -> None:
    """Wall time of stages with two workers, and with one."""
    growth.with_workers(common.corpus, stages)


@app.command
def waits(common: Common, *, cold: bool = True) -> None:
    """Wall time of `--help` and `status`, and of compiling on a new machine."""
    waiting.quick_commands(common.corpus)
    if cold:
        waiting.compiling(common.scratch.absolute())


@app.command
def plot(*curves: Path, output: Path) -> None:
    """Draws the files of `decode --curves` side by side, as SVG."""
    draw(curves, output)


if __name__ == "__main__":
    app()
