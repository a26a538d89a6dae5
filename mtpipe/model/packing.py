"""Packing a sorted rule table, in one process or as the tasks of the pack stage."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from mtpipe.core.files import read_json, shard_name
from mtpipe.grammar.packing import PARTS, write_header
from mtpipe.grammar.rules import RuleTable


def write_tables(folder: Path, buckets: Iterable[RuleTable]) -> list[Path]:
    """As the estimate stage writes them."""
    paths = []
    for index, table in enumerate(buckets):
        paths.append(folder / shard_name(index))
        table.write(paths[-1])
    return paths


def pack_part(out: Path, part: str, estimated: Path, tables: list[Path]) -> None:
    PARTS[part](out, tables, read_json(estimated / "grammar.json")["features"])


def describe(out: Path, packed: Path, estimated: Path) -> None:
    write_header(out, packed, read_json(estimated / "grammar.json"))
    shutil.copy(estimated / "labels.parquet", out)


def pack(out: Path, estimated: Path, tables: list[Path]) -> None:
    out.mkdir()
    for part in PARTS:
        pack_part(out, part, estimated, tables)
    describe(out, out, estimated)
