"""The pages, from their templates. Each is one file that needs no network."""

from functools import cache
from statistics import mean, stdev
from typing import Any, NamedTuple

from jinja2 import Environment, PackageLoader

from mtpipe.report.graph import lay_out

_WIDTH, _HEIGHT = 400, 170  # of the tuning curve's plot, without its labels
_REASONS = {
    "empty": "Dropped: an empty side",
    "too_long": "Dropped: longer than data.max_length",
    "ratio": "Dropped: lengths further apart than data.max_ratio",
    "failed_trees": "Kept without a tree",
    "failed_supertags": "Kept without supertags",
    "failed_entities": "Kept without entity tags",
    "bad_links": "Links out of range",
    "unlinked": "Pairs with no link",
    "dev_in_train": "Dev sentences that are also in training",
    "test_in_train": "Test sentences that are also in training",
}


class Point(NamedTuple):
    x: float
    y: float
    score: float


def _curve(scores: list[float]) -> list[Point]:
    low, span, steps = min(scores), max(scores) - min(scores), max(1, len(scores) - 1)
    heights = [(score - low) / span if span else 0.5 for score in scores]
    return [
        Point(round(_WIDTH * number / steps, 1), round(_HEIGHT * (1 - height), 1), score)
        for number, (height, score) in enumerate(zip(heights, scores, strict=True))
    ]


def _findings(data: dict[str, Any]) -> list[tuple[str, int, dict[str, list[str]]]]:
    """What was wrong with the input: the reason, how often, and the first lines in each file."""
    counts = data.get("dropped", {}) | {reason: data[reason] for reason in _REASONS if data.get(reason)}
    return [
        (_REASONS.get(reason, reason), count, _by_file(data["examples"].get(reason, [])))
        for reason, count in counts.items()
    ]


def _by_file(places: list[str]) -> dict[str, list[str]]:
    lines: dict[str, list[str]] = {}
    for file, _, line in (place.rpartition(":") for place in places):
        lines.setdefault(file, []).append(line)
    return lines


def _over_seeds(runs: list[dict[str, Any]], metric: str) -> str:
    scores = [run["scores"]["test"][metric] for run in runs if run["scores"]]
    return "" if not scores else f"{mean(scores):.2f}" + (f" ± {stdev(scores):.2f}" if scores[1:] else "")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("mtpipe.report", "."), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {
        "curve": _curve,
        "findings": _findings,
        "lay_out": lay_out,
        "over_seeds": _over_seeds,
        "shown": lambda value, style=",": format(value, style) if isinstance(value, int | float) else "",
    }
    return environment


def render(template: str, **content: Any) -> str:
    return _environment().get_template(template).render(content)


def render_page(title: str, variants: dict[str, list[dict[str, Any]]], sentences: dict[str, list[str]]) -> str:
    """`variants` has the report of each tuning seed of each system, and `sentences` its first seed's files."""
    return render("page.html", title=title, variants=variants, files=sentences, width=_WIDTH, height=_HEIGHT)
