"""Decoding lattices, beside cdec on the exported model, at a mean model score that is no worse."""

from pathlib import Path
from statistics import fmean

from benchmarks.corpus import Corpus, write_lines
from benchmarks.decoders import exported_peers
from benchmarks.decoding import PEER_POP_LIMITS, POP_LIMITS, ROUNDING, Point, peer_point, trained
from benchmarks.measuring import cpu_seconds, print_row
from mtpipe import Translator
from mtpipe.decode.lattice import PATH
from mtpipe.grammar.formats.spelling import write_word
from mtpipe.model.lattices import token_lattices
from mtpipe.text.graphs import WordGraph
from mtpipe.text.plf import read_plf

_WARM_UP = "((('warm',0,1),('up',-1,1),),)"


def _for_cdec(graph: WordGraph) -> str:
    nodes = [""] * graph.last
    for word, start, end, score in zip(*graph, strict=True):
        quoted = write_word(word, "cdec").replace("\\", "\\\\").replace("'", "\\'")
        nodes[start] += f"('{quoted}',{score:.9f},{end - start}),"
    return "(" + "".join(f"({arcs})," for arcs in nodes) + ")"


def _own_point(corpus: Corpus, lines: list[str], pop_limit: int) -> Point:
    """The time includes reading PLF and loading rules."""
    translator = Translator.load(corpus.workdir, [f"decode.pop_limit={pop_limit}"], input="plf")
    translator.translate(_WARM_UP)
    seconds = cpu_seconds(translator.translate, lines)
    return Point(pop_limit, seconds, fmean(best.score for (best,) in translator.nbest(lines, 1)))


def compare(corpus: Corpus, peers: list[Path], sentences: int) -> None:
    """The workflow's test set is lattices. cdec is given them as tokens, and loads its rules off the clock."""
    corpus = trained(corpus, "hiero")
    translator, sample = Translator.load(corpus.workdir, input="plf"), corpus.held_out(sentences)
    cut = token_lattices(list(read_plf(sample, corpus.workflow)), translator.model.text, translator.model.search)
    graphs = {
        line: parts[0] for line, parts in zip(sample, cut, strict=True) if len(parts) == 1 and all(parts[0].words)
    }
    lines, limits = list(graphs), iter(POP_LIMITS)
    own = _own_point(corpus, lines, next(limits))
    with exported_peers(corpus, None, peers, ("cdec",)) as decoders:
        for cdec in decoders:
            write_lines(cdec.folder / "input.txt", map(_for_cdec, graphs.values()))
            weights = (cdec.folder / "weights").read_text(encoding="utf-8").splitlines()
            write_lines(cdec.folder / "weights", [*weights, f"LatticeCost_0 {translator.weights[PATH]:.9g}"])
            for peer in filter(None, (peer_point(cdec, limit) for limit in PEER_POP_LIMITS)):
                while own.score < peer.score - ROUNDING and (limit := next(limits, 0)):
                    own = _own_point(corpus, lines, limit)
                note = f"mtpipe {own} | cdec {peer}" + (" | score NOT reached" * (own.score < peer.score - ROUNDING))
                print_row(f"{corpus.name}, {len(lines)} lattices", own.cpu_s, {"cdec": peer.cpu_s}, note)
    if not decoders:
        print_row(f"{corpus.name}, {len(lines)} lattices", own.cpu_s, {}, f"mtpipe {own}")
