"""The packed grammar: a trie of unlabelled source sides and the rules' columns, in flat files that are mapped.

- Rules are sorted by source side, so those of a trie node lie together.
- Nodes are numbered level by level, and in order of their sides within a level. So a node's children lie together,
  sorted by symbol with the gap first, and end where the next node's begin. Node 0 is the root.
- Each group of files is written in one streaming pass over the sorted table, and needs nothing of the other groups.
- Nothing here depends on the weights or on the language model.
"""

import shutil
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow.parquet as pq

from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import I32, I64, Records
from mtpipe.core.errors import InputError
from mtpipe.core.files import read_json, write_json
from mtpipe.core.jit import bare_inline, kernel
from mtpipe.core.ragged import Ragged
from mtpipe.grammar.rules import UNSCORED, has_fragments, read_row_groups

ROOT, NO_NODE = 0, -1
NODE = np.dtype([("first_child", np.int64), ("first_rule", np.int64), ("rules", np.int32), ("gaps", np.int32)])
_BLOCK = 1 << 20
_TILE = 8192  # rules whose features can be transposed in the cache


class Packed(Arenas):
    symbols = Arena(np.int32)  # the symbol that leads to each node
    nodes = Arena(NODE)  # one more closes the last range of children
    label_offsets = Arena(np.int64)
    labels = Arena(np.int32)
    target_offsets = Arena(np.int64)
    target = Arena(np.int32)
    features = Arena(np.float32)  # rule by rule: the first features, which are real numbers
    tallies = Arena(np.uint8)  # the rest, which are small counts
    unscored = Arena(np.float32)  # rule by rule: the columns that are no features, in the table's order
    fragment_offsets = Arena(np.int64)  # empty if the rules have no fragments
    fragment = Arena(np.int32)


class Grammar(NamedTuple):
    packed: Packed
    feature_names: list[str]
    labelled: bool  # else every label is X
    unknown_labels: list[int]  # what an unknown word is likely to be
    kind: str = ""  # `grammar.kind`, if it is known
    goal: int = -1  # the label that a whole translation should have, or -1 for any

    @staticmethod
    def open(folder: Path) -> "Grammar":
        header = read_json(folder / "grammar.json")
        arrays = {}
        for name, size in header["bytes"].items():
            path, dtype = folder / f"{name}.bin", getattr(Packed, name).dtype
            if not path.is_file() or path.stat().st_size != size:
                raise InputError(f"{path} is missing or cut short. Run the workflow again to rebuild it.")
            arrays[name] = np.memmap(path, dtype, "r") if size else np.zeros(0, dtype)
        known = header.get("unknown_labels", [0]), header.get("kind", ""), header.get("goal", -1)
        return Grammar(Packed(**arrays), header["features"], header["labelled"], *known)

    @property
    def rules(self) -> int:
        return len(self.packed.view("label_offsets")) - 1

    @property
    def real_features(self) -> int:
        return len(self.packed.view("features")) // self.rules if self.rules else len(self.feature_names)

    def features(self, rules: I64) -> np.ndarray:
        widths = {"features": self.real_features, "tallies": len(self.feature_names) - self.real_features}
        return np.hstack([self.packed.view(name).reshape(self.rules, width)[rules] for name, width in widths.items()])


@bare_inline
def word_child(grammar: Packed, node: int, word: int) -> int:
    low, end = grammar.nodes[node].first_child, grammar.nodes[node + 1].first_child
    count = end - low
    while count > 1:  # written so that it compiles to no branch
        half = count >> 1
        low = low + half if grammar.symbols[low + half] <= word else low
        count -= half
    return int(low) if count and word >= 0 and grammar.symbols[low] == word else NO_NODE


@bare_inline
def gap_child(grammar: Packed, node: int) -> int:
    first = grammar.nodes[node].first_child
    return int(first) if first < grammar.nodes[node + 1].first_child and grammar.symbols[first] < 0 else NO_NODE


def _pack_sides(folder: Path, tables: list[Path], features: list[str]) -> None:
    parts = {"labels": "label_offsets", "target": "target_offsets"}
    if tables and has_fragments(pq.read_schema(tables[0])):
        parts["fragment"] = "fragment_offsets"
    for column, offsets_name in parts.items():
        with (folder / f"{column}.bin").open("wb") as values, (folder / f"{offsets_name}.bin").open("wb") as offsets:
            offsets.write(np.zeros(1, np.int64).data)
            for table in read_row_groups(tables, [column]):
                rows = Ragged.from_bytes(table[column])
                offsets.write((rows.offsets[1:] + values.tell() // 4).data)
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
        made = np.pad(made, (0, max(0, sides.lengths().max() + 1 - len(made))))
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
