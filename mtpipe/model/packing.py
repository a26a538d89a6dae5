"""Packing a sorted rule table, in one process or as the tasks of the pack stage."""

import shutil
from collections.abc import Iterable
from pathlib import Path

import pyarrow.parquet as pq

from mtpipe.core.files import made, read_json, shard_name
from mtpipe.core.shuffle import FAST_PARQUET
from mtpipe.grammar.packed import PARTS, write_header
from mtpipe.grammar.rules import RuleTable


def write_tables(folder: Path, buckets: Iterable[RuleTable]) -> list[Path]:
    """As the estimate stage writes them."""
    paths = []
    for index, table in enumerate(buckets):
        paths.append(made(folder / shard_name(index)))
        pq.write_table(table.to_arrow(), paths[-1], row_group_size=max(1, table.rows), **FAST_PARQUET)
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
