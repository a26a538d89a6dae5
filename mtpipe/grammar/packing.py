"""Writing a packed grammar (see packed.py) from a sorted rule table.

Each of PARTS is one streaming pass over the table, and needs nothing of the others.
"""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from mtpipe.core.arrays import I32, I64, Records
from mtpipe.core.files import write_json
from mtpipe.core.jit import kernel
from mtpipe.core.ragged import Ragged
from mtpipe.grammar.packed import NODE, OFFSETS
from mtpipe.grammar.rules import UNSCORED, has_fragments, read_row_groups

_BLOCK = 1 << 20  # nodes that are copied at a time
_TILE = 8192  # rules whose features can be transposed in the cache


def _pack_sides(folder: Path, tables: list[Path], features: list[str]) -> None:
    with_fragments = bool(tables) and has_fragments(pq.read_schema(tables[0]))
    for column, offsets_name in OFFSETS.items():
        if column == "fragment" and not with_fragments:
            continue
        with (folder / f"{column}.bin").open("wb") as values, (folder / f"{offsets_name}.bin").open("wb") as offsets:
            offsets.write(np.zeros(1, np.int64).data)
            for table in read_row_groups(tables, [column]):
                rows = Ragged.from_bytes(table[column])
                offsets.write((rows.offsets[1:] + values.tell() // rows.values.itemsize).data)
                values.write(rows.values.data)


def _pack_features(folder: Path, tables: list[Path], features: list[str]) -> None:
    with (folder / "features.bin").open("wb") as reals, (folder / "tallies.bin").open("wb") as tallies:
        for table in read_row_groups(tables, features):
            columns = [column.to_numpy() for column in table.columns]
            split = max((k + 1 for k, column in enumerate(columns) if column.dtype not in (bool, np.uint8)), default=0)
            for file, dtype, some in ((reals, np.float32, columns[:split]), (tallies, np.uint8, columns[split:])):
                for start in range(0, len(table) if some else 0, _TILE):
                    file.write(np.stack([column[start : start + _TILE] for column in some], axis=1, dtype=dtype).data)
    if unscored := [name for path in tables[:1] for name in pq.read_schema(path).names if name.startswith(UNSCORED)]:
        with (folder / "unscored.bin").open("wb") as file:
            for table in read_row_groups(tables, unscored):
                file.write(np.stack([column.to_numpy() for column in table.columns], axis=1, dtype=np.float32).data)


@kernel
def _new_nodes(sides: Ragged, previous: I32, first_rule: int, made: I64) -> tuple[I32, I32, Records, int]:
    """The nodes that sorted sides add after `previous`: each one's level and symbol, the node, and how
    many more rules `previous` has.

    `made` counts the nodes of each level so far, and `first_child` counts from the start of the next level.
    """
    levels, symbols = np.empty(len(sides.values), np.int32), np.empty(len(sides.values), np.int32)
    nodes = np.empty(len(sides.values), NODE)
    count = continued = 0
    for row in range(len(sides.offsets) - 1):
        side = sides.values[sides.offsets[row] : sides.offsets[row + 1]]
        shared, gaps = True, 0
        for level, symbol in enumerate(side):
            shared &= level < len(previous) and previous[level] == symbol
            gaps += symbol < 0
            if not shared:
                levels[count], symbols[count] = level, symbol
                node = nodes[count]
                node.first_child, node.first_rule, node.rules, node.gaps = made[level + 1], first_rule + row, 0, gaps
                made[level] += 1
                count += 1
        if count:
            nodes[count - 1].rules += 1
        else:
            continued += 1
        previous = side
    return levels[:count], symbols[:count], nodes[:count], continued


def _pack_trie(folder: Path, tables: list[Path], features: list[str]) -> None:
    """Spools each level to files of its own, then joins them."""
    made, previous, first_rule = np.zeros(1, np.int64), np.zeros(0, np.int32), 0
    spool = folder / "levels"
    spool.mkdir()
    for table in read_row_groups(tables, ["source"]):
        sides = Ragged.from_bytes(table["source"])
        if not sides.rows:
            continue
        made = np.pad(made, (0, max(0, int(sides.lengths().max()) + 1 - len(made))))
        levels, symbols, nodes, continued = _new_nodes(sides, previous, first_rule, made)
        if continued:
            np.memmap(spool / f"nodes-{len(previous) - 1}", NODE, "r+")["rules"][-1] += continued
        for level in range(len(made) - 1):
            rows = np.flatnonzero(levels == level)
            for name, array in (("symbols", symbols), ("nodes", nodes)):
                with (spool / f"{name}-{level}").open("ab") as file:
                    file.write(array.take(rows).data)
        previous, first_rule = sides.row(sides.rows - 1), first_rule + sides.rows

    starts = 1 + np.cumsum(made)  # where the level after each one starts
    with ExitStack() as files:
        all_symbols, all_nodes = (files.enter_context((folder / f"{n}.bin").open("wb")) for n in ("symbols", "nodes"))
        all_symbols.write(np.zeros(1, np.int32).data)
        all_nodes.write(np.array([(1, 0, 0, 0)], NODE).data)
        for level in range(len(made) - 1):
            shutil.copyfileobj(files.enter_context((spool / f"symbols-{level}").open("rb")), all_symbols)
            spooled = files.enter_context((spool / f"nodes-{level}").open("rb"))
            while len(block := np.fromfile(spooled, NODE, _BLOCK)):
                block["first_child"] += starts[level]
                all_nodes.write(block.data)
        all_nodes.write(np.array([(starts[-1], 0, 0, 0)], NODE).data)
    shutil.rmtree(spool)


PARTS: dict[str, Callable[[Path, list[Path], list[str]], None]] = {
    "features": _pack_features,
    "trie": _pack_trie,
    "sides": _pack_sides,
}


def write_header(folder: Path, packed: Path, description: dict[str, Any]) -> None:
    """Adds the sizes of the files in `packed`, once all PARTS are written, to `features` and `labelled`."""
    sizes = {path.stem: path.stat().st_size for path in sorted(packed.glob("*.bin"))}
    write_json(folder / "grammar.json", description | {"bytes": sizes})
