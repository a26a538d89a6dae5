"""From linked pairs to scored rules, beside Moses' extract, sort, score and consolidate."""

import re
import shutil
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from xml.sax.saxutils import escape

from benchmarks.corpus import WARM_UP, Corpus, write_lines
from benchmarks.measuring import find_peer, print_row, timed
from mtpipe.core.files import digest_file, digest_value, read_json, write_json
from mtpipe.syntax.samt import label_spans
from mtpipe.syntax.trees import Trees
from mtpipe.text.pairs import Pairs

STAGES = ("extract", "aggregate", "estimate")
_SORT = "sort --parallel=1 -S 2G -T . -o"
_HIERO = "extract-rules target source links ex --MinHoleSource 1 --NoFractionalCounting"
_EXTRACT = {"hiero": _HIERO, "samt": f"{_HIERO} --TargetSyntax", "ghkm": "extract-ghkm target source links ex"}
_SCORE = (
    f"{_SORT} ex ex",
    f"{_SORT} ex.inv ex.inv",
    "score ex lex.f2e direct --Hierarchical --GoodTuring",
    "score ex.inv lex.e2f inverse --Hierarchical --Inverse",
    f"{_SORT} inverse inverse",
    "consolidate direct inverse rules --Hierarchical --GoodTuring direct.coc",
)


def compare(corpus: Corpus, kind: str, peers: list[Path], every: int, reuse_peer: bool) -> None:
    settings = "grammar.preset=moses", f"grammar.kind={kind}"
    corpus = corpus.having(*settings)
    columns = corpus.columns()
    warm_up = corpus.thinned(columns, WARM_UP * every, *settings)
    if every > 1:
        corpus = corpus.thinned(columns, every, *settings)
    report = corpus.measure(STAGES, warm_up)
    seconds = {stage: report["stages"][stage]["cpu_s"] for stage in STAGES}
    times, note = {}, f"{report['grammar']['rules']:,} rules: {_listed(seconds)}"
    if find_peer(_EXTRACT[kind].split()[0], peers):
        moses = _moses(corpus, kind, peers, reuse_peer)
        times["Moses"] = sum(moses["seconds"].values())
        note += f" | Moses{' (recorded)' * moses['reused']} {moses['rules']:,} rules: {_listed(moses['seconds'])}"
    print_row(f"{corpus.name} {kind} grammar", sum(seconds.values()), times, note)


def _listed(seconds: dict[str, float]) -> str:
    return ", ".join(f"{step} {time:.1f}" for step, time in seconds.items())


def _moses(corpus: Corpus, kind: str, peers: list[Path], reuse: bool) -> dict:
    """Moses' figures are recorded under the hash of its input, as it takes minutes to give them."""
    folder = corpus.folder / "moses"
    _write_input(corpus, kind, folder)
    key = digest_value([digest_file(folder / name) for name in ("source", "target", "links")])
    record = corpus.folder / f"moses-{kind}-{key}.json"
    if not (reused := reuse and record.exists()):
        seconds: Counter[str] = Counter()
        for program, *arguments in map(str.split, (_EXTRACT[kind], *_SCORE)):
            seconds[program] += timed(
                find_peer(program, peers) or program, *arguments, cwd=folder, env={"LC_ALL": "C"}
            ).cpu_s
        with (folder / "rules").open("rb") as rules:
            write_json(record, {"seconds": seconds, "rules": sum(1 for _ in rules)})
    shutil.rmtree(folder)
    return dict(read_json(record), reused=reused)


def _escaped(text: str) -> str:
    return escape(text, {"|": "&#124;", "[": "&#91;", "]": "&#93;"})


def _write_input(corpus: Corpus, kind: str, folder: Path) -> None:
    source, target = ([*map(_escaped, corpus.sentences(side))] for side in ("source", "target"))
    links = corpus.annotations("alignments")
    write_lines(folder / "source", source)
    write_lines(folder / "links", links)
    if kind == "ghkm":
        write_lines(folder / "target", map(_as_xml, corpus.annotations("trees"), target, strict=True))
    else:
        write_lines(
            folder / "target",
            map("{} {}".format, _span_tags(corpus), target, strict=True) if kind == "samt" else target,
        )
    _write_lexicon(folder, source, target, links)


def _as_xml(tree: str, sentence: str) -> str:
    words, parts = iter(sentence.split()), re.findall(r"\(?[^\s()]+|\)", _escaped(tree))
    return " ".join(
        f'<tree label="{part[1:]}">' if part[0] == "(" else "</tree>" if part == ")" else next(words) for part in parts
    )


def _span_tags(corpus: Corpus) -> Iterator[str]:
    """For each sentence, the one label that mtpipe gives each span."""
    settings = corpus.settings.grammar
    for shard in corpus.shards():
        offsets, trees = Pairs.read(shard).target.offsets, Trees.read(corpus.artifact("parse") / shard.name)
        table, names = label_spans(trees, offsets, settings.max_span, settings.unary_label == "top")
        labels, names = table.tolist(), [_escaped(name).replace('"', "&quot;") for name in names]
        for first, end in zip(offsets[:-1].tolist(), offsets[1:].tolist(), strict=True):
            yield " ".join(
                f'<tree label="{names[label]}" span="{start - first}-{start - first + more}"/>'
                for start in range(first, end)
                for more, label in enumerate(labels[start][: end - start])
            )


def _write_lexicon(folder: Path, source: list[str], target: list[str], links: list[str]) -> None:
    """Moses is given its word translation tables for nothing. mtpipe's time includes making them."""
    counts: Counter[tuple[str, str]] = Counter()
    for fs, es, line in zip(map(str.split, source), map(str.split, target), links, strict=True):
        linked = [tuple(map(int, link.split("-"))) for link in line.split()]
        lone_f, lone_e = set(range(len(fs))) - {f for f, _ in linked}, set(range(len(es))) - {e for _, e in linked}
        pairs = ((fs[f], es[e]) for f, e in linked)
        counts.update(chain(pairs, ((fs[f], "NULL") for f in lone_f), (("NULL", es[e]) for e in lone_e)))
    for name, given in (("lex.f2e", 0), ("lex.e2f", 1)):
        totals: Counter[str] = Counter()
        for pair, count in counts.items():
            totals[pair[given]] += count
        rows = (f"{pair[1 - given]} {pair[given]} {count / totals[pair[given]]:.7f}" for pair, count in counts.items())
        write_lines(folder / name, rows)
