"""A table that numbers sequences of integers as a kernel meets them. Keys are exact: a hash only picks the bucket."""

import numpy as np

from mtpipe.automata.limits import ROOM
from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import as_int
from mtpipe.core.hashing import mix
from mtpipe.core.jit import bare_helper, bare_inline

NONE = -1


class Table(Arenas):
    """To look a key up, append it to `values` and call `intern` or `find`. Call `reset` first."""

    values = Arena(np.int64, ROOM)
    keys = Arena([("start", np.int64), ("hash", np.int32), ("next", np.int32)], ROOM)  # and one to come
    buckets = Arena(np.int32, ROOM)


@bare_helper
def reset(table: Table) -> None:
    table.values.truncate(as_int(0))
    table.keys.truncate(as_int(1))
    table.keys[0].start = 0
    table.buckets.fill(as_int(16), as_int(NONE))


@bare_inline
def size(table: Table) -> int:
    return len(table.keys) - 1


@bare_inline
def _is_pending(table: Table, key: int) -> bool:
    """Whether a key has the values that were appended last."""
    at, own = table.keys[size(table)].start, table.keys[key].start
    if table.keys[key + 1].start - own != len(table.values) - at:
        return False
    while at < len(table.values) and table.values[at] == table.values[own]:
        at, own = at + 1, own + 1
    return bool(at == len(table.values))


@bare_inline
def _add_pending(table: Table, code: int) -> int:
    new = size(table)
    table.keys[new].hash = code
    table.keys[table.keys.new(as_int(1))].start = len(table.values)
    crowded = new == len(table.buckets)
    if crowded:
        table.buckets.fill(4 * new, as_int(NONE))
    for key in range(0 if crowded else new, new + 1):
        bucket = table.keys[key].hash & (len(table.buckets) - 1)
        table.keys[key].next, table.buckets[bucket] = table.buckets[bucket], key
    return new


@bare_helper
def _look_up(table: Table, add: np.bool_) -> int:
    start, end, state = table.keys[size(table)].start, len(table.values), np.uint64(0)
    for at in range(start, end):
        state = mix(state, table.values[at])
    code = as_int(mix(state, end - start) >> np.uint64(33))
    key = as_int(table.buckets[code & (len(table.buckets) - 1)])
    while key != NONE and not (table.keys[key].hash == code and _is_pending(table, key)):
        key = as_int(table.keys[key].next)
    if key == NONE and add:
        return _add_pending(table, code)
    table.values.truncate(start)
    return key


@bare_inline
def intern(table: Table) -> int:
    """The key's number. A new key's is what `size` was."""
    return _look_up(table, np.bool_(True))


@bare_inline
def find(table: Table) -> int:
    return _look_up(table, np.bool_(False))


@bare_inline
def pair(one: int, other: int) -> int:
    """Two 32-bit integers in one; the second is at least NONE."""
    return (as_int(one) << 32) + other + 1


@bare_inline
def unpair(both: int) -> tuple[int, int]:
    return both >> 32, (both & 0xFFFFFFFF) - 1
