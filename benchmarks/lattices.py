"""Decoding lattices, beside cdec on the exported model, at a mean model score that is no worse."""

from pathlib import Path
from statistics import fmean

from benchmarks.corpus import Corpus, write_lines
from benchmarks.decoders import exported_peers
from benchmarks.decoding import PEER_POP_LIMITS, POP_LIMITS, ROUNDING, Point, peer_point, trained
from benchmarks.measuring import cpu_seconds, print_row
from mtpipe import Translator

_WARM_UP = "((('warm',0,1),('up',-1,1),),)"


def _own_point(corpus: Corpus, lines: list[str], pop_limit: int) -> Point:
    """The time includes reading PLF and loading rules."""
    translator = Translator.load(corpus.workdir, [f"decode.pop_limit={pop_limit}"], input="plf")
    translator.translate(_WARM_UP)
    seconds = cpu_seconds(translator.translate, lines)
    return Point(pop_limit, seconds, fmean(best.score for (best,) in translator.nbest(lines, 1)))


def compare(corpus: Corpus, peers: list[Path], sentences: int) -> None:
    """The workflow's test set is lattices. cdec is given them as tokens, and loads their rules off the clock."""
    corpus, limits = trained(corpus, "hiero"), iter(POP_LIMITS)
    lines = [line for line in corpus.held_out(sentences) if "'" in line]  # cdec gives no score for an empty lattice
    own = _own_point(corpus, lines, next(limits))
    with exported_peers(corpus, write_lines(corpus.folder / "input.plf", lines), peers, ("cdec",)) as decoders:
        for cdec in decoders:
            for peer in filter(None, (peer_point(cdec, limit) for limit in PEER_POP_LIMITS)):
                while own.score < peer.score - ROUNDING and (limit := next(limits, 0)):
                    own = _own_point(corpus, lines, limit)
                note = f"mtpipe {own} | cdec {peer}" + (" | score NOT reached" * (own.score < peer.score - ROUNDING))
                print_row(f"{corpus.name}, {len(lines)} lattices", own.cpu_s, {"cdec": peer.cpu_s}, note)
    if not decoders:
        print_row(f"{corpus.name}, {len(lines)} lattices", own.cpu_s, {}, f"mtpipe {own}")
