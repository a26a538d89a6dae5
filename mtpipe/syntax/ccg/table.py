"""Categories as integers, in a table that kernels can add to.

Equal categories have equal ids. Each also knows its `plain` twin without features, so two categories match if their
twins are the same and no atom has two different features. Ids depend on what was added before, so nothing may be
decided by their order.
"""

from typing import NamedTuple, cast

import numpy as np

from mtpipe.core.arrays import I32, I64, Records
from mtpipe.core.hashing import EMPTY, find_slot
from mtpipe.core.jit import bare_helper, bare_kernel
from mtpipe.syntax.ccg import categories
from mtpipe.syntax.ccg.categories import MAX_ATOMS

# Numba would compile a helper anew for each plain integer constant that it is called with.
NONE, ATOM, FORWARD, BACKWARD = map(cast(type[int], np.int64), range(-1, 3))
_SLASHES = ("", categories.FORWARD, categories.BACKWARD)
# These atoms come first, so their ids are constants. Those from COMMA up to the last are punctuation.
_KNOWN = ("S", "NP", "N", "PP", "conj", ",", ";", ":", *sorted(categories.MARKS - {",", ";", ":"}))
S, NP, N, PP, CONJ, COMMA, SEMICOLON, COLON = map(cast(type[int], np.int64), range(8))
KNOWN = len(_KNOWN)

_CATEGORY = np.dtype([(name, np.int64) for name in ("slash", "result", "argument", "plain", "size")], align=True)


class Table(NamedTuple):
    entries: Records  # by id
    featured: I32  # [id, atom]: the id of each atom that has a feature, from the left; NONE for the others
    keys: I64  # a hash table of functors
    ids: I64  # the id in each slot of that table
    taken: I64  # one number: how many ids are taken


class Categories:
    """A table, and the text of its categories."""

    def __init__(self, capacity: int) -> None:
        """The capacity is a power of two. A table that has become full gives wrong answers: start a larger one."""
        featured, slots = np.empty((capacity, MAX_ATOMS), np.int32), np.full(2 * capacity, EMPTY, np.int64)
        entries, ids = np.empty(capacity, _CATEGORY), np.empty(2 * capacity, np.int64)
        self.table = Table(entries, featured, slots, ids, np.zeros(1, np.int64))
        self._ids: dict[str, int] = {}
        self._names: dict[int, str] = {}
        for name in _KNOWN:
            self.add(name)

    @property
    def full(self) -> bool:
        return bool(self.table.taken[0] == len(self.table.entries))

    def add(self, name: str) -> int:
        if name not in self._ids:
            result, slash, argument = categories.parts(name)
            if slash:
                parts = self.add(result), _SLASHES.index(slash), self.add(argument)
                self._ids[name] = NONE if self.full else functor(self.table, *parts)
            else:
                self._ids[name] = self._add_atom(name)
        return self._ids[name]

    def _add_atom(self, name: str) -> int:
        plain = NONE if categories.plain(name) == name else self.add(categories.plain(name))
        if self.full:
            return NONE
        new = int(self.table.taken[0])
        self.table.taken[0] += 1
        self.table.entries[new] = (ATOM, NONE, NONE, new if plain == NONE else plain, 1)
        self.table.featured[new, 0] = NONE if plain == NONE else new
        self._names[new] = name
        return new

    def name(self, category: int) -> str:
        if category not in self._names:
            slash, result, argument, _, _ = self.table.entries[category].item()
            self._names[category] = categories.functor(self.name(result), _SLASHES[slash], self.name(argument))
        return self._names[category]


@bare_helper
def _intern(table: Table, result: int, slash: int, argument: int, plain: int) -> int:
    """`plain` is NONE for a category that is its own twin."""
    key = (result << 32 | argument) << 2 | slash
    slot = find_slot(table.keys, key)
    if table.keys[slot] == EMPTY:
        new, left, right = table.taken[0], table.entries[result].size, table.entries[argument].size
        if new == len(table.entries):
            return NONE
        table.taken[0] += 1
        table.keys[slot], table.ids[slot] = key, new
        entry = table.entries[new]
        entry.slash, entry.result, entry.argument, entry.size = slash, result, argument, left + right
        entry.plain = new if plain == NONE else plain
        for atom in range(left):
            table.featured[new, atom] = table.featured[result, atom]
        for atom in range(right):
            table.featured[new, left + atom] = table.featured[argument, atom]
    return int(table.ids[slot])


@bare_kernel
def functor(table: Table, result: int, slash: int, argument: int) -> int:
    """NONE if a part is NONE, or the category would be too large."""
    if result == NONE or argument == NONE or table.entries[result].size + table.entries[argument].size > MAX_ATOMS:
        return NONE
    plain = _intern(table, table.entries[result].plain, slash, table.entries[argument].plain, NONE)
    return _intern(table, result, slash, argument, plain)


@bare_helper
def matches(table: Table, one: int, other: int) -> bool:
    if table.entries[one].plain != table.entries[other].plain:
        return False
    for atom in range(table.entries[one].size):
        a, b = table.featured[one, atom], table.featured[other, atom]
        if a != b and a != NONE and b != NONE:
            return False
    return True
