"""Rule quality on public data, none of which has both gold links and gold trees. So each is measured alone.

python -m benchmarks.rule_quality links WORKFLOW SOURCE TARGET GOLD
python -m benchmarks.rule_quality trees TREEBANK
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from cyclopts import App

from benchmarks.corpus import Corpus, write_lines
from mtpipe.core.arrays import I64
from mtpipe.evaluate.rule_quality import score_rules
from mtpipe.syntax.heads import head_children
from mtpipe.syntax.parser import Parser
from mtpipe.syntax.penn import write_trees
from mtpipe.syntax.treebank import Treebank
from mtpipe.syntax.trees import Nodes
from mtpipe.text.reading import read_lines

app = App(name="python -m benchmarks.rule_quality")
ARTICLES = ("a", "an", "the")


@app.command
def links(workflow: Path, source: Path, target: Path, gold: Path) -> None:
    """Aligns tokenised pairs together with a workflow's, and scores their rules against those of their gold links."""
    with TemporaryDirectory() as scratch:
        corpus, own = Corpus(workflow, Path(scratch, "corpus"), ("variants=",)), {"source": source, "target": target}
        corpus.run("prepare")
        sides = {side: [*read_lines(path), *corpus.sentences(side)] for side, path in own.items()}
        (joined := corpus.derived("unaligned", sides, "grammar.kind=hiero")).run("align")
        sentences = [line.split() for line in read_lines(target)]
        found = write_lines(Path(scratch, "links"), joined.annotations("alignments")[: len(sentences)])
        parsed = write_lines(Path(scratch, "trees"), Parser.load().bracket(sentences))
        _report(source, target, gold_links=gold, links=found, trees=parsed)


@app.command
def trees(treebank: Path) -> None:
    """Scores the English parser's rules. The made-up source has no articles, and puts each phrase's head last."""
    gold, words, _ = Treebank.read([treebank])
    heads, sentences = head_children(gold), words.to_pylist()
    orders = [
        [at for at in _head_last(gold.nodes, heads, root, root) if sentence[at].lower() not in ARTICLES]
        for root, sentence in zip(gold.nodes.offsets.tolist(), sentences, strict=False)
    ]
    files = {
        "source": (" ".join(sentence[at] for at in order) for sentence, order in zip(sentences, orders, strict=True)),
        "target": map(" ".join, sentences),
        "gold_links": (" ".join(f"{i}-{j}" for i, j in enumerate(order)) for order in orders),
        "gold_trees": write_trees(gold, words),
        "trees": Parser.load().bracket(words),
    }
    with TemporaryDirectory() as scratch:
        _report(**{name: write_lines(Path(scratch, name), lines) for name, lines in files.items()})


def _head_last(nodes: Nodes, heads: I64, root: int, node: int) -> list[int]:
    if heads[node] < 0:
        return [int(nodes.start[node])]
    size = nodes.offsets[np.searchsorted(nodes.offsets, root, side="right")] - root
    children = root + np.flatnonzero(nodes.parent[root : root + size] == node - root)
    return [at for child in sorted(children, key=heads[node].__eq__) for at in _head_last(nodes, heads, root, child)]


def _report(source: Path, target: Path, **files: Path) -> None:
    for rules in ("minimal", "moses"):
        for score in score_rules(source, target, rules=rules, **files):  # type: ignore[arg-type]
            print(rules, f"{score.links} links", f"{score.trees} trees", f"{score.rules:,}", sep=" | ", end=" | ")
            print(f"precision {score.precision:.1f} | recall {score.recall:.1f} | F {score.f_score:.1f}")


if __name__ == "__main__":
    app()
