"""String-to-tree rules by brute force, from their definitions."""

from dataclasses import dataclass
from itertools import pairwise, product

from mtpipe.grammar.ghkm.fragments import quoted


@dataclass(eq=False)
class Node:
    label: str
    children: list
    word: str | None
    words: range
    span: tuple | None = None  # in the source, if it is on the frontier


def _built(tree, start=0):
    label, below = tree
    if isinstance(below, str):
        return Node(label, [], below, range(start, start + 1))
    children = []
    for child in below:
        children.append(_built(child, children[-1].words.stop if children else start))
    return Node(label, children, None, range(start, children[-1].words.stop))


def _frontier(node, links, words, unary, above=None):
    linked = [i for i, j in links if j in node.words]
    span = linked and ((min(linked), max(linked) + 1) if above else (0, words))
    if span and all(j in node.words for i, j in links if span[0] <= i < span[1]) and (unary or span != above):
        node.span = span
        yield node
    for child in node.children if span else ():
        yield from _frontier(child, links, words, unary, span)


def _cuts(node):
    """Every fragment with this root: (node, children), in which a gap is a bare node."""
    choices = [[child] * bool(child.span) + list(_cuts(child)) for child in node.children]
    return ((node, children) for children in product(*choices))


def _parts(fragment):
    yield fragment
    for child in () if isinstance(fragment, Node) else fragment[1]:
        yield from _parts(child)


def _depth(fragment):
    return 0 if isinstance(fragment, Node) or not fragment[1] else 1 + max(map(_depth, fragment[1]))


def _text(fragment, gaps):
    if isinstance(fragment, Node):
        return f"x{gaps.index(fragment)}:{fragment.label}"
    node, children = fragment
    return f"{node.label}({' '.join(_text(child, gaps) for child in children) or quoted(node.word)})"


def _widened(span, bounds, linked, most):
    for left, right in product(range(most + 1), repeat=2):
        start, end = span[0] - left, span[1] + right
        if bounds[0] <= start and end <= bounds[1] and not linked & {*range(start, span[0]), *range(span[1], end)}:
            yield start, end, left + right


def occurrences(tree, source, links, limits):
    linked = {i for i, _ in links}
    for root in list(_frontier(_built(tree), links, len(source), limits.unary)):
        for fragment in _cuts(root):
            parts = list(_parts(fragment))
            gaps = [part for part in parts if isinstance(part, Node)]
            inner = [part[0] for part in parts if not isinstance(part, Node)]
            minimal = not any(node.span for node in inner[1:])
            small = len(parts) <= limits.max_nodes and len(gaps) <= limits.max_gaps
            small &= sum(bool(n.children) for n in inner) <= limits.max_size and _depth(fragment) <= limits.max_depth
            if not minimal and not (small and limits.compose):
                continue
            choices = [_widened(gap.span, root.span, linked, limits.max_moved) for gap in gaps]
            for whole, *holes in product(_widened(root.span, (0, len(source)), linked, limits.max_moved), *choices):
                moved = sum(span[2] for span in (whole, *holes))
                if moved > limits.max_moved or any(a[1] > b[0] for a, b in pairwise(sorted(holes))):
                    continue
                side = dict(enumerate(map(quoted, source)))
                for number, (start, end, _) in enumerate(holes):
                    side |= dict.fromkeys(range(start, end)) | {start: f"x{number}"}
                side = [side[i] for i in range(*whole[:2]) if side[i]]
                scope = sum(a[0] == b[0] == "x" for a, b in pairwise(["x", *side, "x"]))
                within = (minimal and not moved) or (small and len(side) <= limits.max_source_symbols)
                if within and scope <= limits.max_scope and (limits.unary or side != ["x0"]):
                    yield f"{_text(fragment, gaps)} -> {' '.join(side)}"
