"""Mean model score against decoding time, as a small SVG."""

import math
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path
from typing import Any

from mtpipe.core.files import read_json

_COLOURS = {
    "multi-pass": "#0072b2",
    "single-pass": "#56b4e9",
    "Moses2": "#d55e00",
    "Moses": "#e69f00",
    "cdec": "#009e73",
}
_WIDTH, _HEIGHT = 400, 290  # of a panel
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 385, 28, 245  # of the axes within it
_COLUMNS = 2
_FONT = 'font-family="sans-serif" font-size="11"'


def draw(curves: Sequence[Path], output: Path) -> None:
    width, height = _WIDTH * min(_COLUMNS, len(curves)), _HEIGHT * math.ceil(len(curves) / _COLUMNS)
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" {_FONT}>',
        f'<rect width="{width}" height="{height}" fill="white"/>',
    ]
    for index, path in enumerate(curves):
        row, column = divmod(index, _COLUMNS)
        lines += [f'<g transform="translate({column * _WIDTH},{row * _HEIGHT})">', *_panel(read_json(path)), "</g>"]
    output.write_text("\n".join([*lines, "</svg>", ""]), encoding="utf-8")


def _text(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"{more}>{escape(text)}</text>'


def _panel(measured: dict[str, Any]) -> Iterator[str]:
    _, times, scores = zip(*(point for curve in measured["curves"].values() for point in curve), strict=True)
    earliest, latest = math.log10(min(times)) - 0.1, math.log10(max(times)) + 0.1
    margin = 0.05 * (max(scores) - min(scores)) or 1
    lowest, highest = min(scores) - margin, max(scores) + margin

    def x(seconds: float) -> float:
        return _LEFT + (_RIGHT - _LEFT) * (math.log10(seconds) - earliest) / (latest - earliest)

    def y(score: float) -> float:
        return _BOTTOM - (_BOTTOM - _TOP) * (score - lowest) / (highest - lowest)

    yield _text((_LEFT + _RIGHT) / 2, _TOP - 10, measured["title"], more=' font-weight="bold"')
    yield _text((_LEFT + _RIGHT) / 2, _BOTTOM + 32, "CPU seconds, without loading")
    yield _text(-(_TOP + _BOTTOM) / 2, 14, "mean model score", more=' transform="rotate(-90)"')
    for tick in (digit * 10.0**power for power in range(-3, 5) for digit in (1, 3)):
        if earliest <= math.log10(tick) <= latest:
            label = _text(x(tick), _BOTTOM + 15, f"{tick:g}")
            yield f'<path d="M{x(tick):.0f} {_TOP}V{_BOTTOM}" stroke="#ddd"/>{label}'
    step = next(s for power in range(-6, 9) for digit in (1, 2, 5) if 7 * (s := digit * 10.0**power) > highest - lowest)
    for tick in (step * n for n in range(math.ceil(lowest / step), math.floor(highest / step) + 1)):
        label = _text(_LEFT - 5, y(tick) + 4, f"{tick:g}", "end")
        yield f'<path d="M{_LEFT} {y(tick):.0f}H{_RIGHT}" stroke="#ddd"/>{label}'
    for place, name in enumerate(name for name in reversed(_COLOURS) if name in measured["curves"]):
        colour, points = _COLOURS[name], [(x(seconds), y(score)) for _, seconds, score in measured["curves"][name]]
        path = " ".join(f"{across:.0f},{down:.0f}" for across, down in points)
        yield f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="2"/>'
        yield "".join(f'<circle cx="{across:.0f}" cy="{down:.0f}" r="3" fill="{colour}"/>' for across, down in points)
        label = f"mtpipe, {name}" if name.endswith("-pass") else name
        yield _text(_RIGHT - 4, _BOTTOM - 8 - 14 * place, label, "end", f' fill="{colour}" font-weight="bold"')
