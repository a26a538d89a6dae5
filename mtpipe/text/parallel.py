"""Files that run side by side, an entry for each sentence."""

from collections.abc import Iterator, Sequence
from itertools import islice

from mtpipe.core.errors import InputError


def read_parallel(names: Sequence[str], files: Sequence[Iterator[str]], size: int = 2048) -> Iterator[list[list[str]]]:
    """Batches of rows, as a list of entries for each file. Rows at the end that are blank in every file are left out.

    A file that ends while another still has text is refused.
    """
    done = 0  # rows read, blank ones too
    held: list[list[str]] = [[] for _ in files]  # blank rows, which count only if text follows
    while any(batch := [list(islice(file, size)) for file in files]):
        rows, filled = min(map(len, batch)), max(map(_filled, batch))
        if rows < max(map(len, batch)):
            _check_ends(names, files, batch, done)
        done += rows
        if filled:
            yield [blanks + column[:filled] for blanks, column in zip(held, batch, strict=True)]
            held = [[] for _ in files]
        for blanks, column in zip(held, batch, strict=True):
            blanks += column[filled:rows]


def _filled(column: list[str]) -> int:
    """The length without the blank entries at the end."""
    length = len(column)
    while length and not column[length - 1].strip():
        length -= 1
    return length


def _check_ends(names: Sequence[str], files: Sequence[Iterator[str]], batch: list[list[str]], done: int) -> None:
    """Reads every file to its end, once one of them has ended."""
    totals, filled = [], []
    for file, column in zip(files, batch, strict=True):
        total = last = done
        while column:
            last = total + _filled(column) if _filled(column) else last
            total += len(column)
            column = list(islice(file, 1000))
        totals.append(total)
        filled.append(last)
    short, long = totals.index(min(totals)), filled.index(max(filled))
    if totals[short] < filled[long]:
        (one, one_count), (other, other_count) = sorted([(short, totals[short]), (long, filled[long])])
        hint = "end lines with LF, not with CR alone" if totals[short] == 1 else "look for a missing or a broken line"
        raise InputError(
            f"{names[one]} and {names[other]} have {one_count} and {other_count} lines. "
            f"They need one each for every sentence: {hint}."
        )
