r"""The CCG span labellers.

- `supertag`: the category that the span's supertags combine to (chart.py), or X.
- `contextual`: the outermost `\` argument of its first supertag and the outermost `/` argument of its last, as
  `NP_NP`, with X for one that is missing (Almaghout, Jiang and Way 2011).
"""

from typing import Literal

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I32, I64, one_chunk, to_numpy
from mtpipe.syntax.ccg.categories import BACKWARD, FORWARD, bracketed, canonical, outermost, plain
from mtpipe.syntax.ccg.chart import best_categories
from mtpipe.syntax.ccg.table import NONE, Categories
from mtpipe.syntax.spans import SpanLabels, X

Scheme = Literal["supertag", "contextual"]
FIRST_CAPACITY = 1 << 16


def label_spans(supertags: pa.ListArray, offsets: I64, max_span: int, scheme: Scheme, features: bool) -> SpanLabels:
    """Labels for the sentences whose tokens start at `offsets`.

    All are X in a sentence that lacks a well-formed supertag for each token. Features are removed last, so they
    still decide what combines.
    """
    offsets = np.array(offsets, np.int64)
    tags, names = _intern(one_chunk(supertags), offsets)
    table, labels = (_combined if scheme == "supertag" else _contextual)(tags, names, offsets, max_span)
    shown = {label: name if features else plain(name) for label, name in labels.items()}
    names = [X, *sorted(set(shown.values()) - {X})]
    index = {name: i for i, name in enumerate(names)}
    renumbered = np.zeros(max(shown, default=0) + 2, np.int32)  # the spare last one is where NONE points
    renumbered[list(shown)] = [index[name] for name in shown.values()]
    return SpanLabels(renumbered[table], names)


def _intern(supertags: pa.ListArray, offsets: I64) -> tuple[I32, list[str]]:
    """Each token's index into a list of categories, or NONE."""
    encoded = supertags.flatten().dictionary_encode()
    names = [canonical(text) for text in encoded.dictionary.to_pylist()]
    given, counts = to_numpy(encoded.indices, np.int32), to_numpy(supertags.value_lengths().fill_null(0), np.int64)
    sentence = np.repeat(np.arange(len(counts)), counts)
    usable = counts == np.diff(offsets)
    usable[sentence[np.array([name is None for name in names], np.bool_)[given]]] = False
    tags = np.full(offsets[-1], NONE, np.int32)
    tags[np.repeat(usable, np.diff(offsets))] = given[usable[sentence]]
    return tags, [name or X for name in names]


def _used(table: I32) -> list[int]:
    return np.flatnonzero(np.bincount(table.ravel() + 1)[1:]).tolist()


def _combined(tags: I32, names: list[str], offsets: I64, max_span: int) -> tuple[I32, dict[int, str]]:
    capacity = FIRST_CAPACITY
    while True:
        known = Categories(capacity)
        ids = np.array([*map(known.add, names), NONE], np.int64)
        table = best_categories(known.table, ids[tags], offsets, max_span)
        if not known.full:
            return table, {category: known.name(category) for category in _used(table)}
        capacity *= 4


def _contextual(tags: I32, names: list[str], offsets: I64, max_span: int) -> tuple[I32, dict[int, str]]:
    (lefts, left), (rights, right) = (
        np.unique([*(bracketed(outermost(name, slash) or X) for name in names), X], return_inverse=True)
        for slash in (BACKWARD, FORWARD)
    )
    room = np.where(tags == NONE, 0, np.repeat(offsets[1:], np.diff(offsets)) - np.arange(len(tags)))
    first, last = left[tags] * len(rights), right[tags]
    table = np.empty((len(tags), max_span), np.int32)
    for extra in range(max_span):
        table[:, extra] = np.where(extra < room, first + np.roll(last, -extra), NONE)
    return table, {pair: f"{lefts[pair // len(rights)]}_{rights[pair % len(rights)]}" for pair in _used(table)}
