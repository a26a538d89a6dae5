"""Translating an unknown word as the known words that it is a variant, an inflection or a compound of."""

import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

from mtpipe.core.files import read_table
from mtpipe.unknown.edits import LONGEST_WORD, START, cuts
from mtpipe.unknown.features import Offer
from mtpipe.unknown.known import Known, Seen, Sense
from mtpipe.unknown.scripts import has_logograms


class Ending(NamedTuple):
    old: str
    new: str
    probability: float
    step: int  # -1 if words are read backwards


_UNCHANGED = [Ending("", "", 1, 1)]
_COMMON = 50  # one of two words that were run together was seen this often, or most names would fall apart
_SHORT, _SURE = 5, 0.05  # a word this short has many neighbours by chance, so it takes an edit this likely
_SENSES_OF_PART = 2
_MOST_PARTS = 4


class Relatives:
    def __init__(self, edits: Path, known: Known) -> None:
        self._known = known
        self._edits: dict[tuple[str, str], dict[str, list[Ending]]] = defaultdict(lambda: defaultdict(list))
        for place, piece, other, old, new, probability in zip(*read_table(edits).to_pydict().values(), strict=True):
            self._edits[place, piece][other].append(Ending(old, new, probability, -1 if place == START else 1))

    def offers(self, word: str) -> Iterator[Offer]:
        if len(word) > LONGEST_WORD:
            return
        for relative, change, endings in self._relatives(word):
            for sense, ending in product(self._known.senses(relative), endings):
                if seen := self._inflected(sense.target, ending):
                    features = {"relative": 1, "relative_edit": math.log(ending.probability), "relative_change": change}
                    yield Offer((seen.form,), features | _lexical(sense))
        for parts in self._splits(word):
            for senses in product(*(self._known.senses(part)[:_SENSES_OF_PART] for part in parts)):
                yield Offer(tuple(sense.target for sense in senses), {"split": 1} | _lexical(*senses))

    def _relatives(self, word: str) -> Iterator[tuple[str, float, list[Ending]]]:
        yield word, 0, _UNCHANGED  # it may have links, and yet no rule of its own
        for place, start, end in cuts(len(word)):
            for piece, endings in self._edits.get((place, word[start:end]), {}).items():
                relative = word[:start] + piece + word[end:]
                if self._known.count(relative):
                    likely = [ending for ending in endings if len(word) > _SHORT or ending.probability >= _SURE]
                    yield relative, max(end - start, len(piece)) / (len(word) - end + start), likely

    def _inflected(self, target: str, ending: Ending) -> Seen | None:
        """Only to a word that the target text has."""
        turned = target.lower()[:: ending.step]
        if not turned.endswith(ending.old):
            return None
        return self._known.seen((turned.removesuffix(ending.old) + ending.new)[:: ending.step])

    def _splits(self, word: str) -> list[list[str]]:
        count = self._known.count
        if not has_logograms(word):
            halves = ([word[:at], word[at:]] for at in range(2, len(word) - 1))
            return [parts for parts in halves if max(map(count, parts)) >= _COMMON]
        parts, start = [], 0
        while start < len(word):  # the longest known word first; a character that starts none is passed over
            ends = (end for end in range(len(word), start, -1) if end - start < len(word) and count(word[start:end]))
            end = next(ends, start)
            parts += [word[start:end]] if end > start else []
            start = max(end, start + 1)
        return [parts] if 0 < len(parts) <= _MOST_PARTS else []


def _lexical(*senses: Sense) -> dict[str, float]:
    return {
        "relative_given_source": sum(sense.given_source for sense in senses),
        "relative_given_target": sum(sense.given_target for sense in senses),
    }
