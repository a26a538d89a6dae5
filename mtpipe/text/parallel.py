"""Files that run side by side, an entry for each sentence."""

from collections.abc import Iterator, Sequence
from itertools import islice

from mtpipe.core.errors import InputError
from mtpipe.text.reading import read_with_references

_STEP = 16  # rows that are read between looks at the size of a batch
_BATCH_CHARACTERS = 1 << 24


def read_test_set(source: str, references: Sequence[str], encoding: str = "utf-8") -> list[tuple[str, ...]]:
    """A row for each sentence: its source, or a translation of that, and then its references."""
    paths, texts = zip(*read_with_references(source, references, encoding), strict=True)
    rows = [row for batch in read_parallel(paths, texts) for row in zip(*batch, strict=True)]
    for place, path in enumerate(paths):
        if not any(row[place].strip() for row in rows) and (place or not rows):
            raise InputError(f"{path} has no sentences. Give a file that has, or leave it out.")
    return rows


def read_parallel(names: Sequence[str], files: Sequence[Iterator[str]], size: int = 2048) -> Iterator[list[list[str]]]:
    """Batches of rows, as a list of entries for each file. Rows at the end that are blank in every file are left out.

    A file that ends while another still has text is refused.
    """
    done = 0  # rows read, blank ones too
    held: list[list[str]] = [[] for _ in files]  # blank rows, which count only if text follows
    while any(batch := _next_rows(files, size)):
        rows, filled = min(map(len, batch)), max(map(_filled, batch))
        if rows < max(map(len, batch)):
            _check_ends(names, files, batch, done)
        done += rows
        if filled:
            yield [blanks + column[:filled] for blanks, column in zip(held, batch, strict=True)]
            held = [[] for _ in files]
        for blanks, column in zip(held, batch, strict=True):
            blanks += column[filled:rows]


def _next_rows(files: Sequence[Iterator[str]], size: int) -> list[list[str]]:
    """Fewer than `size` if they are very long."""
    batch: list[list[str]] = [[] for _ in files]
    characters = 0
    for start in range(0, size, _STEP):
        for column, file in zip(batch, files, strict=True):
            column += islice(file, min(_STEP, size - start))
            characters += sum(map(len, column[start:]))
        if characters > _BATCH_CHARACTERS or max(map(len, batch)) < start + _STEP:
            break
    return batch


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
            (column,) = _next_rows([file], 1000)
        totals.append(total)
        filled.append(last)
    short, long = totals.index(min(totals)), filled.index(max(filled))
    if totals[short] < filled[long]:
        (one, one_count), (other, other_count) = sorted([(short, totals[short]), (long, filled[long])])
        raise InputError(
            f"{names[one]} and {names[other]} have {one_count} and {other_count} lines. "
            "They need one each for every sentence: look for a missing or a broken line."
        )
