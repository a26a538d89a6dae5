"""Rules as lines of text, a table at a time."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from mtpipe.core.arrays import I64, offsets_of, rows_of
from mtpipe.core.ragged import Ragged
from mtpipe.grammar.formats.columns import concatenated, joined, link_text
from mtpipe.grammar.formats.spelling import Toolkit, write_label, write_words
from mtpipe.grammar.rules import Rules, labelled
from mtpipe.text.pairs import LINK_SHIFT

_SEPARATOR = " ||| "
_LARGEST_LOG = 88.0  # Moses reads a score as a float32, and takes its logarithm


class RuleWriter:
    def __init__(self, toolkit: Toolkit, source: pa.Array, target: pa.Array, labels: list[str]) -> None:
        """Takes the vocabularies as they are, and the labels as they are to be written."""
        self._toolkit, self._labels = toolkit, pa.array(labels, pa.string())
        self._symbols = {"source": write_words(source, toolkit), "target": write_words(target, toolkit)}
        self._words, self._gaps = {"source": len(source), "target": len(target)}, 0

    @staticmethod
    def escaping(toolkit: Toolkit, source: pa.Array, target: pa.Array, labels: list[str]) -> RuleWriter:
        return RuleWriter(toolkit, source, target, list(map(write_label, labels)))

    def side(self, rules: Rules, name: str) -> pa.Array:
        side: Ragged = getattr(rules, name)
        while self._gaps <= ~int(side.values.min(initial=0)):  # after the words come all labels of gap 1, of gap 2...
            self._gaps += 1
            around = ("[X][", "]") if self._toolkit == "moses" else ("[", f",{self._gaps}]")
            gaps = concatenated(around[0], self._labels, around[1])
            self._symbols = {key: pa.concat_arrays([symbols, gaps]) for key, symbols in self._symbols.items()}
        as_gap = self._words[name] + ~side.values * len(self._labels) + ~labelled(side, rules.labels).values
        return joined(side.offsets, self._symbols[name].take(np.where(side.values < 0, as_gap, side.values)))

    def lines(
        self, rules: Rules, features: Mapping[str, NDArray[Any]], count: I64 | None = None, zeros: bool = True
    ) -> pa.Array:
        """Features that have names may be left out where they are 0. Moses gets them in order, as exponentials."""
        lhs = concatenated("[", self._labels, "]").take(rules.lhs())
        source, target = self.side(rules, "source"), self.side(rules, "target")
        if self._toolkit == "moses":
            scores = exponentials(features.values())
            links = link_text(_with_gap_links(rules))
            counts = [] if count is None else [numbers(" ||| 0 0 ", count)]
            return concatenated(source, " [X] ||| ", target, " ", lhs, " |||", *scores, _SEPARATOR, links, *counts)
        named = dict(features) | ({} if count is None else {"Count": count})
        scores = [numbers(f" {name}=", values, zeros) for name, values in named.items()]
        links = link_text(rules.links)
        if self._toolkit == "joshua":  # which cannot read an empty field of links
            last = concatenated(_SEPARATOR, links).take(pa.array(np.arange(len(lhs)), mask=rules.links.lengths() == 0))
            return concatenated(lhs, _SEPARATOR, source, _SEPARATOR, target, " |||", *scores, last)
        return concatenated(lhs, _SEPARATOR, source, _SEPARATOR, target, " |||", *scores, _SEPARATOR, links)


def exponentials(columns: Iterable[NDArray[Any]]) -> list[pa.Array]:
    """Scores as Moses has them, each after a space."""
    return [numbers(" ", np.exp(np.minimum(values, _LARGEST_LOG))) for values in columns]


def numbers(prefix: str, values: NDArray[Any], zeros: bool = True) -> pa.Array:
    """Each value in the fewest digits that give it back. Most columns have few distinct values."""
    encoded = pa.array(values + 0, mask=None if zeros else values == 0).dictionary_encode()  # adding 0 turns -0 into 0
    return concatenated(prefix, encoded.dictionary.cast(pa.string())).take(encoded.indices)


def _with_gap_links(rules: Rules) -> Ragged:
    """The links between words and those between gaps, which are all that pairs gaps in Moses."""
    source, target = rules.source, rules.target
    in_source, in_target = np.flatnonzero(source.values < 0), np.flatnonzero(target.values < 0)
    gaps = rules.labels.lengths() - 1
    first_gap = offsets_of(gaps)
    row = rows_of(first_gap)
    partner = in_source[first_gap[row] + ~target.values[in_target]]
    gap_links = (partner - source.offsets[row]) << LINK_SHIFT | in_target - target.offsets[row]
    links = np.sort(np.concatenate([row << 32 | gap_links, rows_of(rules.links.offsets) << 32 | rules.links.values]))
    return Ragged(first_gap + rules.links.offsets, links.astype(np.int32))
