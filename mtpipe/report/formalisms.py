"""A pair, or a corpus, in the two formalisms: as text for a terminal, and as a page of pictures."""

from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup

from mtpipe.automata.drawing import tree_svg
from mtpipe.grammar.formalisms.pairs import Formalisms, PairExplanation, RuleCounts, parts_of
from mtpipe.grammar.formalisms.steps import FOOT, NO_HOST, Part, Site, Step, replay
from mtpipe.grammar.ghkm.fragments import Fragment, Gap, quoted
from mtpipe.report.explanations import printable
from mtpipe.report.page import render
from mtpipe.report.sentences import direction

_TITLES = "Extended top-down tree-to-string transducer (xLNTs)", "Synchronous tree-adjoining grammar"
_ROWS = {
    "uses": "rules used",
    "distinct": "distinct rules",
    "auxiliary": "of them auxiliary",
    "seen_once": "of them seen once",
    "nodes": "target nodes a rule",
    "target_words": "target words a rule",
    "source_words": "source words a rule",
}


class _Told(NamedTuple):
    """A step, in words."""

    action: str
    rule: str
    trees: tuple[Fragment, ...]  # to draw
    so_far: dict[str, str]  # by language


def _name(part: Part) -> str:
    if isinstance(part, Gap):
        return f"{part.label}*" if part.number == FOOT else str(part)
    return part if isinstance(part, str) else part.label


def _written(part: Part) -> str:
    if isinstance(part, Fragment):
        return f"{part.label}({' '.join(map(_written, part.children))})"
    return quoted(part) if isinstance(part, str) else _name(part)


def _sentence(tree: Fragment, gap: str) -> str:
    return " ".join(leaf if isinstance(leaf, str) else gap.format(leaf.label) for leaf in tree.leaves())


def _node_at(tree: Fragment, site: Site) -> str:
    """Its label and its Gorn address."""
    for place in site.address:
        child = tree.children[place]
        assert isinstance(child, Fragment)
        tree = child
    return f"{tree.label} {'.'.join(str(place + 1) for place in site.address) or 0}"


def _action(step: Step, steps: list[Step], verb: str) -> str:
    if step.host == NO_HOST:
        return "start"
    if not step.sites:
        return f"{verb} x{step.gap} of step {step.host + 1}"
    return "adjoin to step {} at {}, and in the source at {}".format(
        step.host + 1, *map(_node_at, steps[step.host].trees, step.sites, strict=True)
    )


def _transducer(steps: list[Step]) -> Iterator[_Told]:
    for done, step in enumerate(steps, 1):
        output = [quoted(part) if isinstance(part, str) else f"q.x{part.number}" for part in step.source.leaves()]
        rule, so_far = f"q.{step.target} -> {' '.join(output)}", _sentence(replay(steps[:done])[1], "q.{}")
        yield _Told(_action(step, steps, "rewrite"), rule, step.trees, {"output": so_far})


def _adjoining(steps: list[Step]) -> Iterator[_Told]:
    for done, step in enumerate(steps, 1):
        target, source = (_sentence(tree, "{}↓") for tree in replay(steps[:done]))
        rule = " <-> ".join(map(_written, step.trees))
        yield _Told(_action(step, steps, "substitute at"), rule, step.trees, {"target": target, "source": source})


def _told(pair: PairExplanation) -> dict[str, list[_Told]]:
    return dict(zip(_TITLES, ([*_transducer(pair.transducer)], [*_adjoining(pair.adjoining)]), strict=True))


def pair_text(pair: PairExplanation) -> str:
    target, source = replay(pair.transducer)
    lines = [f"source  {_sentence(source, '')}", f"target  {_sentence(target, '')}", f"tree    {target}"]
    for title, steps in _told(pair).items():
        lines += "", f"{title}: {len(steps)} steps"
        for number, (action, rule, _, so_far) in enumerate(steps, 1):
            lines += f"{number:3}. {action}", f"     {rule}", *(f"       {k}: {text}" for k, text in so_far.items())
    return printable(lines)


def _picture(tree: Fragment, way: str) -> Markup:
    parts = parts_of(tree)
    arities = [len(part.children) if isinstance(part, Fragment) else 0 for part in parts]
    classes = [{str: "word", Gap: "open"}.get(type(part), "") for part in parts]
    return Markup(tree_svg(list(map(_name, parts)), arities, classes, mirrored=way == "rtl"))


def _derivation_picture(steps: list[Step]) -> Markup:
    """A node for each step, below its host. Steps are in pre-order."""
    hosts, labels = [step.host for step in steps], []
    for number, step in enumerate(steps, 1):
        words = [leaf for leaf in step.target.leaves() if isinstance(leaf, str)]
        labels.append(f"{'β' if step.sites else ''}{number} {' '.join(words) or step.target.label}")
    return Markup(tree_svg(labels, list(map(hosts.count, range(len(steps))))))


def pair_page(pair: PairExplanation) -> str:
    target, source = replay(pair.transducer)
    sentences = {"source": _sentence(source, ""), "target": _sentence(target, "")}
    formalisms = zip(_told(pair).items(), map(_derivation_picture, pair), strict=True)
    ways = {side: direction([text]) for side, text in sentences.items()}
    content = {"sentences": sentences, "trees": (target, source), "formalisms": formalisms}
    return render("pair.html", **content, ways=ways | {"output": ways["source"]}, picture=_picture)


def _counted(found: Formalisms) -> list[tuple[str, ...]]:
    columns = zip(RuleCounts._fields, found.transducer, found.adjoining, strict=True)
    return [(_ROWS[name], *(f"{n:,}" if isinstance(n, int) else f"{n:.2f}" for n in both)) for name, *both in columns]


def _extent(found: Formalisms) -> str:
    return f"{found.pairs:,} pairs" + f", and {found.skipped:,} more that have no derivation" * bool(found.skipped)


def corpus_text(found: Formalisms) -> str:
    rows = [("", "transducer", "adjoining"), *_counted(found)]
    return "\n".join([_extent(found), *("{:20} {:>11} {:>11}".format(*row) for row in rows)])


def corpus_page(found: Formalisms) -> str:
    return render("pair.html", extent=_extent(found), titles=_TITLES, rows=_counted(found))
