"""A head-lexicalised model of P(tree), after model 1 of Collins (1999) with the previous sibling for its distance.

- A phrase knows its head word and that word's tag. It chooses its head child's label, then its other children outwards
  on each side until it stops. Each of those chooses a label and a head tag, then a head word.
- Each such *event* has LEVELS contexts, each of which extends the one before. Their relative frequencies are
  interpolated by Witten and Bell's method, down to a uniform choice.
- A context, and an outcome in a context, is known only by a 63-bit hash, as in KenLM. A label is the hash of its name,
  so shards need no common numbering. A context and all its outcomes lie in one bucket, which is one hash table.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import xxhash
from numpy.typing import NDArray

from mtpipe.core.arrays import F32, F64, I64, Records, as_int, map_arrays, offsets_of, start_array, to_numpy
from mtpipe.core.files import read_json, write_json
from mtpipe.core.hashing import EMPTY, empty_slots, find_slot, mix
from mtpipe.core.jit import bare_helper, bare_inline, kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.shuffle import split_rows
from mtpipe.syntax.heads import head_children
from mtpipe.syntax.trees import Trees

FEATURE, FOLDER = "syntax_lm", "syntax-lm"
LEVELS = 4
DIVERSITY = 4.0  # how many unseen events each distinct outcome of a context stands for
_HEAD, _CHILD, _WORD = range(3)  # what an event chooses
_LEFT, _RIGHT, _NONE = range(3)  # a side; the last is also the sibling before the first, and the outcome "stop"
_EVENTS_A_NODE = 5  # at most: its head child and two stops, and as a child its label and its word
_EVENT = np.dtype([("node", np.int64), ("kind", np.int64), ("outcome", np.int64), ("contexts", np.int64, LEVELS)])


class _Lexicalised(NamedTuple):
    """Each node of some trees."""

    parent: I64
    head: I64  # its head child
    label: I64
    tag: I64  # of its head word
    word: I64


class _Tables(NamedTuple):
    offsets: I64  # of each bucket's slots
    keys: I64
    values: F32  # of a context: the weight of the level below it. Of an outcome: its own share
    uniform: F64  # for each kind of event


@lru_cache(4)
def _label_hashes(labels: tuple[str, ...]) -> I64:
    """Without what follows a hyphen, so that grafted labels are known too."""
    return np.array([xxhash.xxh3_64_intdigest((name.partition("-")[0] or name).encode()) >> 1 for name in labels])


def _events(trees: Trees, words: Ragged) -> Records:
    nodes = trees.nodes
    label = _label_hashes(tuple(trees.labels)).astype(np.int64)[nodes.label]
    first_word = words.values[np.repeat(words.offsets[:-1], np.diff(nodes.offsets)) + nodes.start].astype(np.int64)
    return _list_events(_Lexicalised(nodes.parents(), head_children(trees), label, label.copy(), first_word))


@bare_inline
def _key(context: int, value: int) -> int:
    return as_int(mix(mix(0, context), value) >> np.uint64(1))


@bare_helper
def _note(events: Records, at: int, node: int, kind: int, outcome: int, given: tuple[int, int, int, int]) -> int:
    event, context = events[at], kind
    event.node, event.kind, event.outcome = node, kind, outcome
    for level in range(LEVELS):
        context = event.contexts[level] = _key(_key(context, -1), given[level])  # no outcome has this key
    return at + 1


@bare_helper
def _note_child(events: Records, at: int, nodes: _Lexicalised, phrase: int, side: int, before: int, child: int) -> int:
    """A negative child is the stop, and a negative phrase is above the root."""
    label = head = tag = word = as_int(_NONE)
    if phrase >= 0:
        label, head = nodes.label[phrase], nodes.label[nodes.head[phrase]]
        tag, word = nodes.tag[phrase], nodes.word[phrase]
    place, owner = _key(label, side), max(phrase, child)
    outcome = _key(nodes.label[child], nodes.tag[child]) if child >= 0 else _NONE
    at = _note(events, at, owner, as_int(_CHILD), outcome, (place, _key(head, before), tag, word))
    if child >= 0:
        given = nodes.tag[child], _key(place, nodes.label[child]), _key(head, tag), word
        at = _note(events, at, owner, as_int(_WORD), nodes.word[child], given)
    return at


@kernel
def _list_events(nodes: _Lexicalised) -> Records:
    """`tag` and `word` come right for tags only, and are passed up."""
    count, none, stop = len(nodes.parent), as_int(_NONE), as_int(-1)
    events, at = np.empty(_EVENTS_A_NODE * count, _EVENT), as_int(0)
    beside, latest = np.full((2, count), -1), np.full(count, -1)  # each node's siblings, and its last child so far
    for node in range(count - 1, -1, -1):
        head, parent = nodes.head[node], nodes.parent[node]
        if head >= 0:
            nodes.tag[node], nodes.word[node] = nodes.tag[head], nodes.word[head]
            given = none, nodes.label[node], nodes.tag[node], nodes.word[node]
            at = _note(events, at, node, as_int(_HEAD), nodes.label[head], given)
            for side in range(2):
                before, child = none, beside[side, head]
                while child >= 0:
                    at = _note_child(events, at, nodes, node, side, before, child)
                    before, child = nodes.label[child], beside[side, child]
                at = _note_child(events, at, nodes, node, side, before, stop)
        if parent < 0:
            at = _note_child(events, at, nodes, stop, none, none, node)
        else:
            beside[_RIGHT, node], latest[parent] = latest[parent], node
            if beside[_RIGHT, node] >= 0:
                beside[_LEFT, beside[_RIGHT, node]] = node
    return events[:at]


def count_events(trees: Trees, words: Ragged, buckets: int) -> Iterator[pa.Table]:
    """For each bucket, how often a shard has each outcome in each context."""
    events = _events(trees, words)
    contexts, outcomes = events["contexts"].ravel(), np.repeat(events["outcome"], LEVELS)
    table = _summed(pa.table({"context": contexts, "outcome": outcomes, "count": np.ones(len(contexts), np.int64)}))
    return map(table.take, split_rows(to_numpy(table["context"], np.int64) % buckets, buckets))


def _summed(table: pa.Table) -> pa.Table:
    summed = table.group_by(["context", "outcome"], use_threads=False).aggregate([("count", "sum")])
    return summed.rename_columns({"count_sum": "count"})


def estimate_bucket(counted: pa.Table) -> tuple[I64, F32]:
    """The keys and values of one hash table."""
    table = _summed(counted)
    context, outcome, count = (to_numpy(table[name], np.int64) for name in ("context", "outcome", "count"))
    contexts, of_row, outcomes = np.unique(context, return_inverse=True, return_counts=True)
    total = np.bincount(of_row, count, len(contexts)) + DIVERSITY * outcomes
    return _hashed(contexts, DIVERSITY * outcomes / total, context, outcome, count / total[of_row])


@kernel
def _hashed(contexts: I64, weights: F64, context: I64, outcome: I64, shares: F64) -> tuple[I64, F32]:
    keys = empty_slots(len(contexts) + len(outcome))
    values = np.zeros(len(keys), np.float32)
    for row, key in enumerate(contexts):
        slot = find_slot(keys, key)
        keys[slot], values[slot] = key, weights[row]
    for row in range(len(outcome)):
        key = _key(context[row], outcome[row])
        slot = find_slot(keys, key)
        keys[slot], values[slot] = key, shares[row]
    return keys, values


def write_model(
    folder: Path, sizes: list[int], tables: Iterable[Sequence[NDArray[Any]]], labels: int, words: int
) -> None:
    """Joins the buckets' tables, one at a time. The numbers of labels and words are those of the training text."""
    offsets = offsets_of(np.array(sizes, np.int64))
    write_json(folder / "header.json", {"offsets": offsets.tolist(), "labels": labels, "words": words})
    # Written and not mapped, as a full disk would end a process that fills a map.
    with (folder / "keys.npy").open("wb") as keys, (folder / "values.npy").open("wb") as values:
        start_array(keys, np.int64, int(offsets[-1]))
        start_array(values, np.float32, int(offsets[-1]))
        for own_keys, own_values in tables:
            keys.write(own_keys.data)
            values.write(own_values.data)


class SyntaxModel:
    """Its files are mapped, and threads can share it."""

    def __init__(self, folder: Path) -> None:
        header = read_json(folder / "header.json")
        labels, words = header["labels"] + 1, header["words"] + 1  # with one for all that are unknown
        uniform = 1 / np.array([labels, labels**2 + 1, words])
        keys, values = map_arrays(folder, ("keys", "values"))
        self._tables = _Tables(np.array(header["offsets"]), keys, values, uniform)

    def score(self, trees: Trees, words: Ragged) -> F64:
        """The log probability of each tree with its words; 0 for a missing one."""
        events = _events(trees, words)
        tree = np.searchsorted(trees.nodes.offsets, events["node"], side="right") - 1
        return np.bincount(tree, _log_probabilities(self._tables, events), words.rows).astype(np.float64)


@kernel
def _log_probabilities(tables: _Tables, events: Records) -> F64:
    logs = np.empty(len(events))
    for index in range(len(events)):
        event = events[index]
        probability = tables.uniform[event.kind]
        for context in event.contexts:
            bucket = context % (len(tables.offsets) - 1)
            first = tables.offsets[bucket]
            keys = tables.keys[first : tables.offsets[bucket + 1]]
            slot = find_slot(keys, context)
            if keys[slot] == EMPTY:
                break
            own = tables.values[first + find_slot(keys, _key(context, event.outcome))]  # 0 in an empty slot
            probability = own + tables.values[first + slot] * probability
        logs[index] = np.log(probability)
    return logs
