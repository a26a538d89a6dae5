"""All that is offered for a source word. It depends on the word alone, so it is kept from sentence to sentence."""

import math
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import Bools, to_numpy
from mtpipe.core.files import read_table
from mtpipe.grammar.packed import ROOT, Grammar
from mtpipe.text.pipeline import TextOptions
from mtpipe.unknown.features import WEIGHTS, Offer
from mtpipe.unknown.known import Known
from mtpipe.unknown.learning import EDITS, LETTERS, WORDS
from mtpipe.unknown.mining import LENGTHS
from mtpipe.unknown.relatives import Relatives
from mtpipe.unknown.scripts import Scripts, are_latin, has_logograms, is_left_alone, is_spelt
from mtpipe.unknown.speller import Speller

_RARE = 50  # a word seen more often than this is left to its rules
_SPELLINGS, _SPELLINGS_OF_KNOWN = 60, 8  # that are looked for in the target text
_LOAN = 5  # letters; a shorter known word that sounds like a common word of the target mostly does so by chance
_NEAR = 3  # to the best spelling's score, for a common word; else the LM would put one in place of many a name
_UNSEEN, _SEEN, _RELATIVES = 2, 6, 8  # the most offers of each kind
_CACHED = 1 << 16


class Offering:
    """Threads can share one. `folder` may be missing, and its parts are opened when they are first needed."""

    def __init__(
        self,
        folder: Path,
        vocabulary: Path,
        source_ids: Mapping[str, int],
        target_words: pa.Array,
        grammar: Grammar,
        options: TextOptions,
    ) -> None:
        self._caseless = options.speech
        self._hides_names = options.casing("source") == "lower" and not options.speech  # whose capitals were there
        self._folder, self._source_ids, self._target_words = folder, source_ids, target_words
        self._source = read_table(vocabulary)
        self._scripts = Scripts(self._source["word"], target_words)
        self._has_rule = _words_with_rules(grammar, len(source_ids))
        self.offers = lru_cache(_CACHED)(self._offers)

    def readable_words(self) -> dict[int, str]:
        """By id, a romanisation of each foreign word that a noisy corpus left in the target vocabulary."""
        ids = np.flatnonzero(~are_latin(self._target_words)).tolist()
        words = zip(ids, self._target_words.take(pa.array(ids, pa.int64())).to_pylist(), strict=True)
        return {at: self._romanized(word) or "?" for at, word in words if self._is_foreign(word)}

    def _is_foreign(self, word: str) -> bool:
        return self._scripts.is_foreign(word) and not is_left_alone(word)

    def _offers(self, word: str) -> list[Offer]:
        has_rule = word in self._source_ids and self._has_rule[self._source_ids[word]]
        if is_left_alone(word):
            is_common = self._scripts.source_is_latin and word.isalpha() and word.islower()
            return self._in_latin(word) if is_common and not (has_rule or self._hides_names) else []
        if has_rule:
            count = self._known.count(word) if self._known else 0
            return list(self._spellings(word, count)) if 0 < count <= _RARE and len(word) in LENGTHS else []
        offers = list(self._spellings(word, 0))
        if not offers:
            romanized = self._romanized(word)
            offers += [Offer((romanized,), {"romanized": 1})] if romanized else []
            if not romanized or (has_logograms(word) and self._is_foreign(word)):
                offers.append(Offer((), {"dropped": 1}))
        is_number = any(map(str.isdecimal, word)) and not any(map(str.isalpha, word))  # its like has another value
        return offers if is_number else offers + self._related(word)

    def _in_latin(self, word: str) -> list[Offer]:
        """Its relatives compete with a copy, which gets the case that a recogniser did not give it."""
        copy, related = word, self._related(word)
        if self._caseless:
            seen = self._known.seen(word) if self._known else None
            copy = seen.form if seen else self._as_name(word)
        return [Offer((copy,), {"romanized": 1}), *related] if related or copy != word else []

    def _spellings(self, word: str, count: int) -> Iterator[Offer]:
        """A word that has rules, and so a `count`, is offered only spellings that the target text has."""
        if not (self._scripts.is_foreign(word) and is_spelt(word) and self._speller and self._known):
            return
        room = {True: _SEEN, False: 0 if count else _UNSEEN}
        for text, score, fit in self._speller.spell(word, _SPELLINGS_OF_KNOWN if count else _SPELLINGS):
            text = unicodedata.normalize("NFC", text)
            seen = self._known.seen(text)
            is_common = seen and seen.form == text
            if not room[bool(seen)] or (is_common and (score < -_NEAR or (count and len(word) < _LOAN))):
                continue
            room[bool(seen)] -= 1
            features = {
                "spelling": 1,
                "spelling_score": score,
                "spelling_fit": fit,
                "spelling_length": math.log(len(word)),
            }
            if seen:
                features |= {"spelling_seen": 1, "spelling_frequency": math.log(max(1, seen.times))}
                features["spelling_is_name"] = seen.form != text
            if count:
                features |= {"spelling_of_known": 1, "spelling_known_count": math.log(count)}
            yield Offer((seen.form if seen else self._as_name(text),), features)

    def _related(self, word: str) -> list[Offer]:
        """The best way to each readable translation by a relative, best first by the starting weights."""
        offers = self._relatives.offers(word) if self._relatives else ()
        best: dict[tuple[str, ...], Offer] = {}
        for offer in sorted(offers, key=lambda offer: -sum(WEIGHTS[name] * x for name, x in offer.features.items())):
            best.setdefault(offer.words, offer)
        return [offer for words, offer in best.items() if not any(map(self._is_foreign, words))][:_RELATIVES]

    def _romanized(self, word: str) -> str:
        romanized = self._scripts.romanize(word)
        return self._as_name(romanized) if romanized[:1] != word[:1] else romanized

    def _as_name(self, text: str) -> str:
        return text[:1].title() + text[1:] if self._has_capitals else text

    @cached_property
    def _has_capitals(self) -> bool:
        return bool(pc.any(pc.utf8_is_title(self._target_words)).as_py())

    @cached_property
    def _known(self) -> Known | None:
        if not (self._folder / WORDS).exists():
            return None
        return Known(self._folder, self._source_ids, to_numpy(self._source["count"], np.int64))

    @cached_property
    def _speller(self) -> Speller | None:
        return Speller(self._folder / LETTERS) if (self._folder / LETTERS).exists() else None

    @cached_property
    def _relatives(self) -> Relatives | None:
        return Relatives(self._folder / EDITS, self._known) if self._known and (self._folder / EDITS).exists() else None


def _words_with_rules(grammar: Grammar, words: int) -> Bools:
    """For each source word, whether some rule translates it alone."""
    nodes, has_rule = grammar.packed.view("nodes"), np.zeros(words, np.bool_)
    children = slice(*nodes["first_child"][ROOT : ROOT + 2])
    symbols = grammar.packed.view("symbols")[children]
    has_rule[symbols[(symbols >= 0) & (nodes["rules"][children] > 0)]] = True
    return has_rule
