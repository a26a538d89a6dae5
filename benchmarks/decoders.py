"""Running decoders over a pipe, a line at a time, so that loading and translating are timed apart."""

import re
import select
import shutil
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

import mtpipe
from benchmarks.corpus import Corpus
from benchmarks.measuring import find_peer

_MOSES = "-threads 1 -v 0 -output-hypo-score -cube-pruning-pop-limit"


class Running:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self._process = process

    def send(self, line: str) -> None:
        print(line, file=self._process.stdin, flush=True)

    def wait(self, limit: float | None = None) -> str:
        """The next line of output, or nothing if the limit in seconds comes first."""
        assert self._process.stdout
        if not select.select([self._process.stdout], [], [], limit)[0]:
            return ""
        if not (answer := self._process.stdout.readline()):
            raise SystemExit(f"{self._process.args} ended without translating.")
        return answer

    def translate(self, line: str) -> str:
        self.send(line)
        return self.wait()

    def cpu_s(self) -> float:
        return float(sum(psutil.Process(self._process.pid).cpu_times()[:2]))


@contextmanager
def started(command: list[str], folder: Path) -> Iterator[Running]:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=folder, encoding="utf-8", **pipes) as process:
        try:
            yield Running(process)
        finally:
            process.kill()


def first_translation(command: list[str], folder: Path, line: str, limit: float | None = None) -> float:
    """Wall seconds from starting the program, until it answers or the limit is reached."""
    begun = time.perf_counter()
    with started(command, folder) as decoder:
        decoder.send(line)
        decoder.wait(limit)
        return time.perf_counter() - begun


class Peer(NamedTuple):
    name: str
    program: Path
    options: str  # the pop limit comes next
    folder: Path  # the exported model

    def command(self, pop_limit: int) -> list[str]:
        return [str(self.program), *self.options.split(), str(pop_limit)]

    def lines(self) -> list[str]:
        return (self.folder / "input.txt").read_text(encoding="utf-8").splitlines()

    def score(self, answer: str) -> float:
        """The model score in a line of output, as mtpipe counts it."""
        if self.name == "cdec":
            return float(answer.split("|||")[3])
        constant = re.findall(r"plus (\S+)\.\n", (self.folder / "moses.ini").read_text(encoding="utf-8"))[0]
        return float(answer.split()[0]) - float(constant)


def _build_probing_table(folder: Path, peers: list[Path]) -> bool:
    """CreateProbingPT leaves a fifth of its table for the prefixes of source sides, and fails if they need more."""
    first_line = (folder / "moses2-probing.ini").read_text(encoding="utf-8").partition("\n")[0]
    name, *arguments = first_line.removeprefix("# First run: ").split()
    builder = find_peer(name, peers)
    return bool(builder and not subprocess.run([builder, *arguments], cwd=folder, capture_output=True).returncode)


@contextmanager
def exported_peers(
    corpus: Corpus, text: Path | None, folders: list[Path], names: tuple[str, ...] = ("Moses2", "Moses", "cdec")
) -> Iterator[list[Peer]]:
    """The decoders that can be found, each with the corpus' model filtered to the text, if there is one.

    One score a rule is the form that they load and decode fastest.
    """
    root, peers = corpus.folder / "exported", []
    shutil.rmtree(root, ignore_errors=True)
    for name, toolkit, options in (
        ("Moses2", "moses", f"-f moses2-probing.ini {_MOSES}"),
        ("Moses", "moses", f"-f moses.ini {_MOSES}"),
        ("cdec", "cdec", "-c cdec.ini --quiet -k 1 --cubepruning_pop_limit"),
    ):
        if toolkit != "moses" and corpus.settings.grammar.kind == "phrase":
            continue
        if name not in names or not (program := find_peer(name.lower(), folders)):
            continue
        if not (folder := root / toolkit).exists():
            mtpipe.export(corpus.workdir, "model", folder, format=toolkit, filter=text, one_score=True)
        is_samt = corpus.settings.grammar.kind == "samt"  # whose rules Moses2 reads far faster from memory
        if name == "Moses2" and (is_samt or not _build_probing_table(folder, folders)):
            name, options = "Moses2 in memory", options.replace("-probing", "")
        peers.append(Peer(name, program, options, folder))
    yield peers
    shutil.rmtree(root, ignore_errors=True)
