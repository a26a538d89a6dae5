"""Decoding time at equal model scores, beside Moses2, Moses and cdec on the same model."""

import math
from functools import cache
from pathlib import Path
from statistics import fmean, median
from typing import NamedTuple

from benchmarks.corpus import Corpus, write_lines
from benchmarks.decoders import Peer, exported_peers, first_translation, started
from benchmarks.measuring import MTPIPE, cpu_seconds, print_row
from mtpipe import Translator
from mtpipe.core.files import write_json

PEER_POP_LIMITS, PEER_STACK_POPS = (30, 200), (100, 1000)
POP_LIMITS = (2, 3, 5, 7, 10, 14, 20, 30, 45, 70, 100, 140, 200, 300, 450, 700, 1000, 2000)
SEARCHES = ("multi-pass", "single-pass")
_WARM_UP = "warm up"  # loads code, and none of the rules that are timed
ROUNDING = 1e-4  # of the scores that peers print


class Point(NamedTuple):
    pop_limit: int
    cpu_s: float
    score: float  # the mean over sentences

    def __str__(self) -> str:
        return f"{self.cpu_s:.2f} s at {self.pop_limit} pops scores {self.score:.3f}"


def trained(corpus: Corpus, kind: str) -> Corpus:
    corpus = corpus.having(f"grammar.kind={kind}", "decode.preset=plain")
    if kind == "ghkm":  # exported glue has no rule for a whole sentence
        corpus = corpus.having("decode.weights.top=0")
    corpus.run("tune")
    return corpus


def _load(corpus: Corpus, *overrides: str) -> Translator:
    translator = Translator.load(corpus.workdir, overrides)
    translator.translate(_WARM_UP)
    return translator


@cache
def _own_point(corpus: Corpus, lines: tuple[str, ...], pop_limit: int, *overrides: str) -> Point:
    translator = _load(corpus, f"decode.pop_limit={pop_limit}", *overrides)
    seconds = cpu_seconds(translator.translate, lines)
    return Point(pop_limit, seconds, fmean(best.score for (best,) in translator.nbest(lines, 1)))


def peer_point(peer: Peer, pop_limit: int, allowed_s: float = math.inf) -> Point | None:
    with started(peer.command(pop_limit), peer.folder) as decoder:
        decoder.translate(_WARM_UP)
        loaded, answers = decoder.cpu_s(), []
        for line in peer.lines():
            if decoder.cpu_s() - loaded > allowed_s:
                return None
            answers.append(decoder.translate(line))
        return Point(pop_limit, decoder.cpu_s() - loaded, fmean(map(peer.score, answers)))


def compare(corpus: Corpus, kind: str, peers: list[Path], sentences: int, patience: float, curves: Path | None) -> None:
    corpus = trained(corpus, kind)
    lines, points = tuple(corpus.held_out(sentences)), dict[str, list[Point]]()
    with exported_peers(corpus, write_lines(corpus.folder / "input", lines), peers) as decoders:
        for pop_limit in PEER_STACK_POPS if kind == "phrase" else PEER_POP_LIMITS:
            work, fastest = f"{corpus.name} {kind} decoding, {len(lines)} sentences, {pop_limit} pops", math.inf
            if not decoders:
                own = _own_point(corpus, lines, pop_limit)
                print_row(work, own.cpu_s, {}, f"mtpipe {own}")
            for peer in decoders:
                if point := peer_point(peer, pop_limit, patience * fastest):
                    fastest = min(fastest, point.cpu_s)
                    points.setdefault(peer.name.split()[0], []).append(point)
                    _match(corpus, lines, work, peer.name, point)
                else:
                    print(f"{work} | {peer.name} stopped after {patience * fastest:.1f} s", flush=True)
    if curves:
        for search in SEARCHES:
            points[search] = [
                _own_point(corpus, lines, limit, f"decode.search={search}") for limit in POP_LIMITS[2:-1:2]
            ]
        write_json(curves, {"title": f"{corpus.name}, {kind}, {len(lines)} sentences", "curves": points})


def _match(corpus: Corpus, lines: tuple[str, ...], work: str, name: str, peer: Point) -> None:
    """Prints mtpipe's time at the smallest pop limit that scores as well as the peer.

    mtpipe loads and scores rules on the clock. Against a peer that does so beforehand, a second pass is timed too.
    """
    for pop_limit in POP_LIMITS:
        if reached := (own := _own_point(corpus, lines, pop_limit)).score >= peer.score - ROUNDING:
            break
    note = f"mtpipe {own} | {name} {peer}" + ("" if reached else " | score NOT reached")
    print_row(work, own.cpu_s, {name: peer.cpu_s}, note)
    if name != "Moses2":
        translator = _load(corpus, f"decode.pop_limit={own.pop_limit}")
        translator.translate(lines)
        print_row(f"{work}, rules loaded", cpu_seconds(translator.translate, lines), {name: peer.cpu_s})


def start_up(corpus: Corpus, kind: str, peers: list[Path], patience: float) -> None:
    corpus = trained(corpus, kind)
    (line,), work = corpus.held_out(1), f"{corpus.name} {kind} first translation, wall"
    own = median(first_translation([*MTPIPE, "translate", str(corpus.workdir)], Path.cwd(), line) for _ in range(3))
    print_row(work, own, {})
    with exported_peers(corpus, None, peers, ("Moses", "cdec")) as decoders:
        for peer in decoders:
            seconds = first_translation(peer.command(200), peer.folder, line, patience * own)
            print_row(work, own, {peer.name: seconds}, "stopped while loading" if seconds >= patience * own else "")


def by_length(corpus: Corpus, words: int) -> None:
    """The same test words, cut into lines of each length, with the workflow's own search."""
    corpus.run("tune")
    tokens = " ".join(corpus.held_out(words)).split()[:words]
    for length in (10, 25, 50, 100, 200):
        lines = [" ".join(tokens[start : start + length]) for start in range(0, len(tokens), length)]
        seconds = cpu_seconds(_load(corpus, "decode.max_length=1000").translate, lines)
        print_row(
            f"{corpus.name} lines of {length} words", seconds, {}, f"{1000 * seconds / len(tokens):.2f} ms a word"
        )
