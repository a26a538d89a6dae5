"""Where each stage of a run goes in the picture of their graph."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple


class Box(NamedTuple):
    column: int
    row: int
    parents: list[str]  # without those that it also reaches through another


def lay_out(needs: Mapping[str, Sequence[str]]) -> dict[str, Box]:
    """`needs` is in topological order. A stage goes just after its last parent, in the highest free row of theirs."""
    boxes, ancestors = dict[str, Box](), dict[str, set[str]]()
    for stage, needed in needs.items():
        known = [name for name in needed if name in boxes]
        indirect = {name for parent in known for name in ancestors[parent]}
        ancestors[stage], parents = indirect.union(known), [name for name in known if name not in indirect]
        column = max((boxes[name].column + 1 for name in parents), default=0)
        row = min((boxes[name].row for name in parents), default=0)
        while any(box[:2] == (column, row) for box in boxes.values()):
            row += 1
        boxes[stage] = Box(column, row, parents)
    return boxes
