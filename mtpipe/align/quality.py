"""Precision, recall and alignment error rate against gold links (Och and Ney 2003)."""

import re
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtpipe.core.arrays import I64, rows_of
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT
from mtpipe.text.reading import read_lines

_LINK = re.compile(r"([0-9]{1,9})([-p?])([0-9]{1,9})")
_NAACL_LINK = re.compile(r"\s*([0-9]{1,6})\s+([0-9]{1,9})\s+([0-9]{1,9})(?:\s+([SP]))?(?:\s+[0-9.]+)?\s*")
_LAST_POSITION = LINK_MASK // 2

_Written = tuple[int, int, bool, int]  # two positions, whether the link is sure, and its line


class Gold(NamedTuple):
    sure: Ragged  # a row of links for each pair
    possible: Ragged  # the sure ones too
    first_position: int  # in the file


class Quality(NamedTuple):
    """In percent."""

    precision: float
    recall: float
    error_rate: float


def score_alignments(
    links: str | Path, gold: str | Path, *, links_from: int = 0, gold_from: int | None = None, start: int | None = None
) -> dict[str, float]:
    """Scores a Pharaoh file against gold links: all of it, or as many pairs as they cover from line `start` on."""
    if {links_from, gold_from} - {0, 1, None} or (start is not None and start < 1):
        raise InputError("Positions count from 0 or from 1, and lines from 1.")
    truth, lines = read_gold(gold, gold_from), enumerate(read_lines(links), 1)
    wanted = islice(lines, start - 1, start - 1 + truth.sure.rows) if start else lines
    found = _gather([_pharaoh(line, number, links) for number, line in wanted], links_from, links).possible
    if found.rows != truth.sure.rows:
        raise InputError(
            f"{links} has {found.rows:,} pairs{f' from line {start:,} on' if start else ''} and {gold} has "
            f"{truth.sure.rows:,}. If the gold links are for some of the pairs, give the first one's line as --start."
        )
    return measure(found, truth)._asdict() | {"pairs": found.rows, "gold_from": truth.first_position}


def read_gold(path: str | Path, first_position: int | None = None) -> Gold:
    """Reads a line for each pair, with `i-j` for a sure link and `i?j` or `ipj` for a possible one, or NAACL's format.

    Unless it is given, the first position is 0 if any link has that, and otherwise 1.
    """
    lines = list(read_lines(path))
    if lines and _NAACL_LINK.fullmatch(lines[0]):
        rows = _naacl(lines, path)
    else:
        rows = [_pharaoh(line, number, path) for number, line in enumerate(lines, 1)]
    if not any(rows):
        raise InputError(f"{path} has no links. Give a file of gold links, such as 1-1 2?3.")
    if first_position is None:
        first_position = min(1, *(min(link[:2]) for row in rows for link in row))
    return _gather(rows, first_position, path)


def _pharaoh(line: str, number: int, path: str | Path) -> list[_Written]:
    links = []
    for text in line.split():
        if not (match := _LINK.fullmatch(text)):
            raise InputError(f"{path}, line {number}: {text[:40]!r} is not a link. Write 3-4, or 3?4 if it is unsure.")
        links.append((int(match[1]), int(match[3]), match[2] == "-", number))
    return links


def _naacl(lines: list[str], path: str | Path) -> list[list[_Written]]:
    """A link a line. Pairs are numbered in a row, and position 0 means no link."""
    rows: dict[int, list[_Written]] = {}
    for number, line in enumerate(lines, 1):
        if match := _NAACL_LINK.fullmatch(line):
            link = int(match[2]), int(match[3]), match[4] != "P", number
            rows.setdefault(int(match[1]), []).extend([link] if min(link[:2]) else [])
        elif line.strip():
            raise InputError(f"{path}, line {number}: {line[:40]!r} is not a link. Write it as in line 1: 7 2 1 S.")
    return [rows.get(pair, []) for pair in range(min(rows), max(rows) + 1)]


def _gather(rows: list[list[_Written]], first: int, path: str | Path) -> Gold:
    def packed(source: int, target: int, sure: bool, line: int) -> int:
        if min(source, target) < first or max(source, target) > _LAST_POSITION:
            raise InputError(
                f"{path}, line {line}: '{source}-{target}' is out of range. Count from {first} to {_LAST_POSITION:,}."
            )
        return source - first << LINK_SHIFT | target - first

    sure = Ragged.from_lists(sorted({packed(*link) for link in row if link[2]}) for row in rows)
    return Gold(sure, Ragged.from_lists(sorted({packed(*link) for link in row}) for row in rows), first)


def measure(links: Ragged, gold: Gold) -> Quality:
    found, sure, possible = map(_keys, (links, gold.sure, gold.possible))
    sure_found, possible_found = (int(np.isin(found, wanted).sum()) for wanted in (sure, possible))
    return Quality(
        100 * possible_found / max(1, len(found)),
        100 * sure_found / max(1, len(sure)),
        100 - 100 * (sure_found + possible_found) / max(1, len(found) + len(sure)),
    )


def _keys(links: Ragged) -> I64:
    return rows_of(links.offsets) << 32 | links.values
