"""Terms that must come out as the user gives them.

A term is matched on *units*: tokens, but single letters in the scripts that are written without spaces, where the
term's edges need not be those of tokens. A match becomes one token with a translation of its own. That is hidden behind
a stand-in while the sentence is capitalised and joined, so that nothing in it can change.
"""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import regex

from mtpipe.core.errors import InputError
from mtpipe.text.reading import read_lines
from mtpipe.text.tables import unquoted
from mtpipe.text.tokens import Tokenizer

_MOST_UNITS = 200  # in a source term
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_UNIT = regex.compile(rf"[{_UNSPACED}]\p{{M}}*|[^{_UNSPACED}]+")
_MARK = "\x01"  # which normalisation takes out of all text
_STAND_IN = regex.compile(f".{_MARK}.")


class Entry(NamedTuple):
    source: str
    target: str


class Token(NamedTuple):
    text: str
    terms: tuple[str, ...] = ()  # one of these must be its translation


class Match(NamedTuple):
    start: int  # in units
    end: int
    entries: list[Entry]


def read_glossary(given: str | os.PathLike[str] | Mapping[str, str], encoding: str = "utf-8") -> list[Entry]:
    if isinstance(given, Mapping):
        return [_entry([source, target], f"The glossary's term {source!r}") for source, target in given.items()]
    entries = []
    for number, line in enumerate(read_lines(os.fspath(given), encoding), 1):
        if line.strip() and ("\t" in line or not line.lstrip().startswith("#")):
            entries.append(_entry(unquoted(line.split("\t")), f"{os.fspath(given)}, line {number}"))
    return entries


def _entry(fields: list[str], where: str) -> Entry:
    terms = [unicodedata.normalize("NFC", field.strip()) for field in fields if field.strip()]
    if len(terms) != len(Entry._fields):
        found = f"{len(terms)} columns" if len(terms) > 1 else "no pair of terms"
        raise InputError(f"{where}: found {found}. Give a source term, a tab and a target term.")
    if regex.search(r"[\p{Cc}\u2028\u2029]", terms[1]):
        raise InputError(f"{where}: the target term has a line break or a control character. Take it out.")
    return Entry(*terms)


class Glossary:
    def __init__(self, entries: Iterable[Entry], tokenizer: Tokenizer) -> None:
        entries = list(dict.fromkeys(entries))
        self._tokenizer = tokenizer
        self._terms: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        self._lengths: dict[str, set[int]] = defaultdict(set)  # of the terms that start with a unit, in lower case
        for entry, tokens in zip(entries, tokenizer.tokens([e.source for e in entries]).to_pylist(), strict=True):
            units = tuple(unit for _, unit in _units(tokens))
            if not 0 < len(units) <= _MOST_UNITS:
                raise InputError(f"The glossary's term {entry.source[:40]!r} must have 1 to {_MOST_UNITS} words.")
            self._terms[units].append(entry)
            self._lengths[_lower(units[0])].add(len(units))

    def for_lines(self, lines: Sequence[str]) -> Glossary:
        """A glossary that does the same to these lines, and is small enough to travel with them."""
        sentences = self._tokenizer.tokens(lines).to_pylist()
        matches = (match for tokens in sentences for match in self._matches([unit for _, unit in _units(tokens)]))
        return Glossary((entry for match in matches for entry in match.entries), self._tokenizer)

    def apply(self, lines: Sequence[str], sentences: list[list[str]]) -> Iterator[list[Token]]:
        """Cuts anew the model's tokens of each line. A term is one token, and only it comes with translations."""
        for written, tokens in zip(self._tokenizer.tokens(lines).to_pylist(), sentences, strict=True):
            units = _units(written)
            matches = {match.start: match for match in self._matches([unit for _, unit in units])}
            cut: list[Token] = []
            at = 0
            while at < len(units):
                start, owner = at, units[at][0]
                if match := matches.get(at):
                    at = match.end
                    terms = tuple(dict.fromkeys(entry.target for entry in match.entries))
                    cut.append(Token(match.entries[0].source, terms))
                    continue
                while at < len(units) and units[at][0] == owner and at not in matches:
                    at += 1
                rest = "".join(unit for _, unit in units[start:at])
                cut.append(Token(tokens[owner] if rest == written[owner] else rest))
            yield cut

    def _matches(self, units: list[str]) -> list[Match]:
        """Of terms that overlap, the longest wins, and then the first. A term without capitals matches in any case."""
        found, lower = [], list(map(_lower, units))
        for start, unit in enumerate(lower):
            for end in (start + length for length in self._lengths.get(unit, ()) if start + length <= len(units)):
                if entries := self._terms.get(tuple(units[start:end])) or self._terms.get(tuple(lower[start:end])):
                    found.append(Match(start, end, entries))
        chosen, taken = [], set[int]()
        for match in sorted(found, key=lambda match: (match.start - match.end, match.start)):
            if taken.isdisjoint(range(match.start, match.end)):
                chosen.append(match)
                taken.update(range(match.start, match.end))
        return chosen


def _lower(unit: str) -> str:
    return unit.replace("İ", "i").lower()  # for which Python would give two characters


def _units(tokens: list[str]) -> list[tuple[int, str]]:
    """Each with the place of its token."""
    return [(at, unit) for at, token in enumerate(tokens) for unit in _UNIT.findall(token)]


def stand_in(term: str) -> str:
    """A token that is spaced as the term should be, and that neither takes a capital nor passes one on."""
    if len(term) == 1 and not term.isalnum():
        return term
    return _MARK.join(edge if regex.match(f"[{_UNSPACED}]", edge) else "X" for edge in (term[0], term[-1]))


def restored(text: str, terms: list[str]) -> str:
    """The text with the terms, in order, in place of their stand-ins."""
    upcoming = (term for term in terms if stand_in(term) != term)
    return _STAND_IN.sub(lambda found: next(upcoming, found[0]), text) if terms else text
