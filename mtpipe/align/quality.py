"""Precision, recall and alignment error rate against gold links (Och and Ney 2003)."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I64, rows_of
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT
from mtpipe.text.reading import read_lines

_GOLD_LINK = re.compile(r"([0-9]{1,9})([-p?])([0-9]{1,9})")


class Gold(NamedTuple):
    sure: Ragged  # a row of links for each pair
    possible: Ragged  # the sure ones too


class Quality(NamedTuple):
    """In percent."""

    precision: float
    recall: float
    error_rate: float


def read_gold(path: str | Path, first_position: int = 0) -> Gold:
    """Reads a line for each pair, with `i-j` for a sure link and `i?j` or `ipj` for a possible one."""
    rows = [
        [_gold_link(text, first_position, f"{path}, line {number}") for text in line.split()]
        for number, line in enumerate(read_lines(path), 1)
    ]
    sure = Ragged.from_lists(sorted({link for link, is_sure in row if is_sure}) for row in rows)
    return Gold(sure, Ragged.from_lists(sorted({link for link, _ in row}) for row in rows))


def _gold_link(text: str, first_position: int, place: str) -> tuple[int, bool]:
    if match := _GOLD_LINK.fullmatch(text):
        source, target = int(match[1]) - first_position, int(match[3]) - first_position
        if min(source, target) >= 0 and max(source, target) <= LINK_MASK // 2:
            return source << LINK_SHIFT | target, match[2] == "-"
    raise InputError(f"{place}: {text[:40]!r} is not a link. Write 3-4 or 3?4, counting from {first_position}.")


def measure(links: Ragged, gold: Gold) -> Quality:
    if links.rows != gold.sure.rows:
        raise InputError(
            f"There are links for {links.rows:,} pairs and gold links for {gold.sure.rows:,}. Give both for all."
        )
    found, sure, possible = map(_keys, (links, *gold))
    sure_found, possible_found = (int(np.isin(found, wanted).sum()) for wanted in (sure, possible))
    return Quality(
        100 * possible_found / max(1, len(found)),
        100 * sure_found / max(1, len(sure)),
        100 - 100 * (sure_found + possible_found) / max(1, len(found) + len(sure)),
    )


def _keys(links: Ragged) -> I64:
    return rows_of(links.offsets) << 32 | links.values
