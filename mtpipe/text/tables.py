"""One column of a table: TSV, CSV, parted by `|||`, JSON Lines or Parquet. Each row gives one text."""

import csv
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from mtpipe.core.columns import Column
from mtpipe.core.errors import InputError

_BARS = re.compile(r"(?<!\S)\|\|\|(?!\S)")
_SEPARATORS = {"tsv": "tabs", "csv": "commas", "bars": "|||"}
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_UNCLOSED = re.compile(r'"(?:[^"]|"")*+')
_TEXT_TYPE = re.compile(r"(dictionary<values=)?(large_)?string")
_PARQUET_ROWS = 1024


def separated(lines: Iterable[str], column: Column) -> Iterator[str]:
    """A column is a number from 1, or a name in the first row, which is then no text."""
    place = width = 0
    for number, fields in _ROWS[column.format](lines, column.file):
        if any(fields) and not width:
            place, width = _place(column, fields, number), len(fields)
            if not column.name.isdecimal():
                continue
        if any(fields[width:]):
            raise InputError(
                f"{column.file}, line {number}: {len(fields)} columns, but the first row has {width}. "
                "Take the separator out of the text, or any title from above the table."
            )
        yield fields[place] if place < len(fields) else ""


def _place(column: Column, first_row: list[str], number: int) -> int:
    numbers = [str(place + 1) for place in range(len(first_row))]
    for names in [numbers] if column.name.isdecimal() else [first_row, list(map(str.casefold, first_row))]:
        for name in (column.name, column.name.casefold()):
            if name and name in names:
                return names.index(name)
    if column.name and len(first_row) == 1:
        raise InputError(
            f"{column.file}, line {number}: there is no column {column.name!r}, as this row is one field. "
            f"Part the columns with {_SEPARATORS[column.format]}, and put no title above them."
        )
    raise column.missing(dict.fromkeys(numbers + first_row), f", line {number}")


def _tab_rows(lines: Iterable[str], name: str) -> Iterator[tuple[int, list[str]]]:
    """A spreadsheet's cell with a line break shows as a quote that stays open, and a row that is not as wide."""
    before = [""]
    for number, line in enumerate(lines, 1):
        fields = [field.strip() for field in line.split("\t")]
        if len(fields) != len(before) and any(fields) and _UNCLOSED.fullmatch(before[-1]):
            raise InputError(
                f"{name}, line {number - 1}: a field in quotes seems to go on in the next line. "
                "Take the line break out, or save the table as CSV."
            )
        yield number, unquoted(fields) if '"' in line else fields
        before = fields


def _comma_rows(lines: Iterable[str], name: str) -> Iterator[tuple[int, list[str]]]:
    rows, number = csv.reader((line.replace("\r", " ") + "\n" for line in lines), strict=True), 1
    try:
        for fields in rows:
            yield number, [field.strip() for field in fields]
            number = rows.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {number}: this is not CSV ({error}). Put a field with quotes in quotes, and double its own."
        ) from None


def _bar_rows(lines: Iterable[str], name: str) -> Iterator[tuple[int, list[str]]]:
    return enumerate(([field.strip() for field in _BARS.split(line)] for line in lines), 1)


_ROWS = {"tsv": _tab_rows, "csv": _comma_rows, "bars": _bar_rows}


def unquoted(fields: list[str]) -> list[str]:
    """Quotes are text, unless a spreadsheet put them there: round every column, or round doubled quotes."""
    inside = [_QUOTED.fullmatch(field.strip()) for field in fields]
    return [
        found[1].replace('""', '"') if found and (all(inside) or '""' in found[1]) else field
        for field, found in zip(fields, inside, strict=True)
    ]


def json_lines(lines: Iterable[str], column: Column) -> Iterator[str]:
    """After the first object, one that lacks the key gives an empty text."""
    checked = False
    for number, line in enumerate(lines, 1):
        where = f", line {number}"
        try:
            fields = dict(_fields(json.loads(line), "")) if line.strip() else None
            text = (fields or {}).get(column.name)
            if isinstance(text, str):
                text.encode()  # half a surrogate pair is valid JSON, but no text
        except ValueError, RecursionError:
            raise InputError(f"{column.file}{where}: this is not valid JSON. Give one object a line.") from None
        if fields is not None and not checked:
            if column.name not in fields:
                raise column.missing(fields, where)
            checked = True
        if not isinstance(text, str | None):
            raise InputError(f"{column.file}{where}: {column.name} is not a string. Name a column of text.")
        yield text or ""


def _fields(value: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Nested ones have names such as translation.de."""
    if not isinstance(value, dict):
        yield name, value
        return
    for key, inner in value.items():
        yield from _fields(inner, f"{name}.{key}" if name else key)


def parquet(file: BinaryIO, column: Column) -> Iterator[str]:
    def flat(table: pa.Table) -> pa.Table:
        return flat(table.flatten()) if any(map(pa.types.is_struct, table.schema.types)) else table

    try:
        stored = pq.ParquetFile(file)
        fields = flat(stored.schema_arrow.empty_table()).schema
        names = [field.name for field in fields if _TEXT_TYPE.match(str(field.type))]
        if column.name not in names:
            raise column.missing(names)
        for batch in stored.iter_batches(_PARQUET_ROWS, columns=[column.name], use_threads=False):
            yield from (text or "" for text in flat(pa.Table.from_batches([batch]))[column.name].to_pylist())
    except (pa.ArrowException, OSError, UnicodeError, KeyError) as error:
        raise InputError(f"{column.file} is not Parquet, or is damaged ({error}). Copy it again.") from None
