"""The k best distinct yields of a forest, lazily (Huang and Chiang 2005, algorithm 3).

- A node lists the derivations that it has given so far, best first, each the best for its yield. Dropping repeats at
  every node loses nothing, and keeps spurious ambiguity from multiplying.
- Its candidates wait in a skew heap. A candidate's successors each take the next derivation of one tail, and only of
  the tail that made the candidate or a later one, so that each combination is made once.
- A yield is known by a 64-bit polynomial hash, which is put together from those of the tails.
- There is no recursion: a node that needs more from a tail waits on a stack.
- A forest may have cycles, if each node's best edge has only earlier nodes for tails and no two derivations have the
  same yield. A node then only waits for the successor of a part of its last derivation (Jiménez and Marzal 2000).
"""

import threading
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import F64, Record, as_int
from mtpipe.core.hashing import mix
from mtpipe.core.jit import bare_helper, bare_inline, search_kernel
from mtpipe.core.ragged import Ragged
from mtpipe.forest.forest import Forest

_NONE = -1
_BASE = np.uint64(0xD6E8FEB86659FD95)  # any odd number
_DERIVATION = np.dtype(
    [
        ("score", np.float64),
        ("hash", np.uint64),  # of its yield
        ("power", np.uint64),  # _BASE to the yield's length
        ("node", np.int32),
        ("edge", np.int32),
        ("first_child", np.int32),
        ("turn", np.int32),  # the next tail to make a successor from
        ("next", np.int32),  # in its node's list
        ("left", np.int32),  # in its node's heap
        ("right", np.int32),
        ("same_bucket", np.int32),
    ]
)
_NODE = np.dtype([(name, np.int32) for name in ("first", "last", "heap", "popped")])


class Derivations(NamedTuple):
    """Best first."""

    score: F64
    words: Ragged
    edges: Ragged  # in pre-order, with an edge's children in the order of its yield


class _Lists(Arenas):
    nodes = Arena(_NODE)  # `popped` is the last derivation taken, until all its successors are made
    derivations = Arena(_DERIVATION)
    children = Arena(np.int32)
    buckets = Arena(np.int32)  # of the listed derivations, by node and yield
    stack = Arena(np.int32)
    words = Arena(np.int32)
    edges = Arena(np.int32)
    found = Arena([("score", np.float64), ("words", np.int64), ("edges", np.int64)])


@lru_cache(64)
def _workspace(thread: int) -> _Lists:
    return _Lists()


def kbest(forest: Forest, k: int, root: int = -1, retry: Callable[..., None] = Arenas.retry) -> Derivations:
    """The root is the last node, unless it is given. `retry` may put a limit on memory."""
    lists = _workspace(threading.get_ident())
    lists.clear()
    retry(lambda: _kbest(forest, k, root, lists), lists)
    found = lists.view("found")
    rows = (Ragged(np.append(0, found[name]), lists.view(name).copy()) for name in ("words", "edges"))
    return Derivations(found["score"].copy(), *rows)


@bare_helper
def _meld(lists: _Lists, one: int, other: int) -> int:
    root = parent = _NONE
    while one != _NONE or other != _NONE:
        if one == _NONE or (other != _NONE and lists.derivations[other].score > lists.derivations[one].score):
            one, other = other, one
        if parent == _NONE:
            root = one
        else:
            lists.derivations[parent].left = one
        if other == _NONE:
            break
        top = lists.derivations[one]
        parent, one = one, as_int(top.right)
        top.right = top.left
    return root


@bare_inline
def _arity(forest: Forest, edge: int) -> int:
    return int(forest.first_tail[edge + 1] - forest.first_tail[edge])


@bare_helper
def _offer(forest: Forest, lists: _Lists, node: int, edge: int, turn: int) -> None:
    """Adds a candidate whose children are the last ones in `lists.children`."""
    index = lists.derivations.new(1)
    made = lists.derivations[index]
    made.node, made.edge, made.turn, made.first_child = node, edge, turn, len(lists.children) - _arity(forest, edge)
    made.next = made.left = made.right = _NONE
    made.score = forest.score[edge]
    for at in range(made.first_child, len(lists.children)):
        made.score += lists.derivations[lists.children[at]].score
    lists.nodes[node].heap = _meld(lists, as_int(lists.nodes[node].heap), index)


@bare_inline
def _hash_yield(forest: Forest, lists: _Lists, made: Record) -> None:
    made.hash, made.power = 0, 1
    for at in range(forest.first_symbol[made.edge], forest.first_symbol[made.edge + 1]):
        symbol = forest.symbols[at]
        if symbol < 0:
            child = lists.derivations[lists.children[made.first_child + ~symbol]]
            part, power = child.hash, child.power
        else:
            part, power = mix(mix(0, symbol), 0), _BASE
        made.hash, made.power = made.hash * power + part, made.power * power


@bare_helper
def _take(forest: Forest, lists: _Lists, node: Record) -> bool:
    """Pops a node's best candidate, and lists it if its yield is new."""
    index = node.popped = node.heap
    made = lists.derivations[index]
    node.heap = _meld(lists, as_int(made.left), as_int(made.right))
    _hash_yield(forest, lists, made)
    bucket = as_int(mix(made.hash, made.node)) & (len(lists.buckets) - 1)
    rival = lists.buckets[bucket]
    while rival != _NONE:
        if lists.derivations[rival].hash == made.hash and lists.derivations[rival].node == made.node:
            return False
        rival = lists.derivations[rival].same_bucket
    made.same_bucket, lists.buckets[bucket] = lists.buckets[bucket], index
    if node.last == _NONE:
        node.first = index
    else:
        lists.derivations[node.last].next = index
    node.last = index
    return True


@bare_inline
def _has_more(node: Record) -> bool:
    return bool(node.heap != _NONE or node.popped != _NONE)


@bare_helper
def _extend(forest: Forest, lists: _Lists, wanted: int) -> None:
    """Lists one more derivation at a node, if there is one."""
    lists.stack.fill(1, wanted)
    while len(lists.stack):
        node = lists.nodes[lists.stack[len(lists.stack) - 1]]
        if node.popped == _NONE:
            if node.heap == _NONE or _take(forest, lists, node):
                lists.stack.truncate(len(lists.stack) - 1)
            continue
        popped = lists.derivations[node.popped]
        arity = _arity(forest, popped.edge)
        if popped.turn == arity:
            node.popped = _NONE
            continue
        child = lists.derivations[lists.children[popped.first_child + popped.turn]]
        if child.next == _NONE and _has_more(lists.nodes[child.node]):
            lists.stack.append(child.node)
            continue
        if child.next != _NONE:
            for k in range(arity):
                lists.children.append(child.next if k == popped.turn else lists.children[popped.first_child + k])
            _offer(forest, lists, as_int(popped.node), as_int(popped.edge), as_int(popped.turn))
        popped.turn += 1


@bare_helper
def _write(forest: Forest, lists: _Lists, index: int) -> None:
    """The stack holds what is still to write, last first: words, and ~derivation."""
    lists.stack.fill(1, ~index)
    while len(lists.stack):
        top = lists.stack[len(lists.stack) - 1]
        lists.stack.truncate(len(lists.stack) - 1)
        if top >= 0:
            lists.words.append(top)
            continue
        made = lists.derivations[~top]
        lists.edges.append(made.edge)
        for at in range(forest.first_symbol[made.edge + 1] - 1, forest.first_symbol[made.edge] - 1, -1):
            symbol = forest.symbols[at]
            lists.stack.append(symbol if symbol >= 0 else ~lists.children[made.first_child + ~symbol])
    found = lists.found[lists.found.new(1)]
    found.score, found.words, found.edges = lists.derivations[index].score, len(lists.words), len(lists.edges)


@bare_helper
def _offer_edges(forest: Forest, lists: _Lists, node: int, late: bool | np.bool_) -> bool:
    """Offers the edges whose tails all come before the node or, if `late`, the others. Says whether it left any."""
    left = False
    for edge in range(forest.first_edge[node], forest.first_edge[node + 1]):
        is_late = False
        for at in range(forest.first_tail[edge], forest.first_tail[edge + 1]):
            is_late |= forest.tails[at] >= node
        if is_late != late:
            left = True
            continue
        for at in range(forest.first_tail[edge], forest.first_tail[edge + 1]):
            lists.children.append(lists.nodes[forest.tails[at]].first)
        _offer(forest, lists, node, edge, as_int(0))
    return left


@search_kernel
def _kbest(forest: Forest, k: int, root: int, lists: _Lists) -> None:
    nodes, buckets = len(forest.first_edge) - 1, 16
    while buckets < nodes + 16 * min(k, 1 << 14):
        buckets *= 2
    lists.buckets.fill(buckets, _NONE)
    any_late = False
    for index in range(nodes):
        node = lists.nodes[lists.nodes.new(1)]
        node.first = node.last = node.heap = node.popped = _NONE
        any_late |= _offer_edges(forest, lists, index, np.bool_(False))
        _take(forest, lists, node)
    for index in range(nodes * any_late):
        _offer_edges(forest, lists, index, any_late)
    root = root if root >= 0 else nodes - 1
    derivation = as_int(lists.nodes[root].first)
    while derivation != _NONE:
        _write(forest, lists, derivation)
        if len(lists.found) == k:
            return
        _extend(forest, lists, root)
        derivation = as_int(lists.derivations[derivation].next)
