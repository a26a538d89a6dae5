"""The packed grammar: a trie of unlabelled source sides and the rules' columns, in flat files that are mapped.

- Rules are sorted by source side, so those of a trie node lie together.
- Nodes are numbered level by level, and in order of their sides within a level. So a node's children lie together,
  sorted by symbol with the gap first, and end where the next node's begin. Node 0 is the root.
- Nothing here depends on the weights or on the language model.
"""

from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import I64
from mtpipe.core.errors import InputError
from mtpipe.core.files import read_json
from mtpipe.core.jit import bare_inline
from mtpipe.core.ragged import Ragged

ROOT, NO_NODE = 0, -1
NODE = np.dtype([("first_child", np.int64), ("first_rule", np.int64), ("rules", np.int32), ("gaps", np.int32)])
OFFSETS = {"labels": "label_offsets", "target": "target_offsets", "fragment": "fragment_offsets"}  # of each column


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
    def open(folder: Path) -> Grammar:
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

    def column(self, name: Literal["labels", "target", "fragment"]) -> Ragged:
        """A row for each rule, mapped and not copied. Without fragments, that column has no offsets."""
        return Ragged(self.packed.view(OFFSETS[name]), self.packed.view(name))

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
