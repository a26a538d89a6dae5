"""One column of a table: tab-separated, parted by `|||`, JSON Lines or Parquet. Each row gives one text."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

from mtpipe.core.columns import Column
from mtpipe.core.errors import InputError

_SEPARATORS = {"tsv": re.compile("\t"), "bars": re.compile(r"(?<!\S)\|\|\|(?!\S)")}
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_TEXT_TYPE = re.compile(r"(dictionary<values=)?(large_)?string")
_PARQUET_ROWS = 1024


def separated(lines: Iterable[str], column: Column) -> Iterator[str]:
    """A column is a number from 1, or a name in the first row, which is then no text."""
    split, place, width, number, line = _SEPARATORS[column.format].split, 0, 0, 0, ""
    for number, line in enumerate(lines, 1):
        fields = [field.strip() for field in split(line)]
        fields = unquoted(fields) if column.format == "tsv" and '"' in line else fields
        if any(fields) and not width:
            numbers = [str(place + 1) for place in range(len(fields))]
            names, width = numbers if column.name.isdecimal() else fields, len(fields)
            if column.name not in names:
                raise column.missing(dict.fromkeys(numbers + names), f", line {number}")
            place = names.index(column.name)
            if names is fields:
                continue
        if any(fields[width:]):
            raise InputError(
                f"{column.file}, line {number}: {len(fields)} columns, but the first row has {width}. "
                "Take the separator out of the text."
            )
        yield fields[place] if place < len(fields) else ""
    if number == 1 and "\r" in line.strip():
        raise InputError(f"{column.file} has one line. End lines with LF, not with CR alone.")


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
        except (ValueError, RecursionError):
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
    import pyarrow as pa
    import pyarrow.parquet as pq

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
