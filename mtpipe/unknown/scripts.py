"""Which letters a reader of the target language cannot read, and a plain romanisation of them."""

import unicodedata
from collections import Counter
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
import regex
lazy from anyascii import anyascii

from mtpipe.core.arrays import Bools, to_numpy

_SAMPLE = 1000  # words, to tell a side's scripts by
_LEAST_SHARE = 0.05  # of the sample's letters, for a script to count as one of the side's
_NOT_LATIN = r"[^\P{L}\p{Latin}\p{Common}]"
_NOT_LATIN_LETTER = regex.compile(_NOT_LATIN)
_SPELT = "^(?:[^\\P{L}\\p{Han}]|[\\p{M}\u200c\u200d])+$"  # for Arrow too
_ADDRESS = regex.compile(r"://|^www\.|\w@\w|\.[a-z]{2,6}/")
_LETTERS = regex.compile(r"(?:[^\P{L}\p{Latin}][\p{M}\u200c\u200d]*)+")
_SIGN = regex.compile(r"[^\P{P}\x00-\u052f\u2000-\u2e7f]")  # punctuation that Latin text does not have
_DIGIT = regex.compile(r"[^\D0-9]")
_LOGOGRAM = regex.compile(r"\p{Han}")
# anyascii gives each letter one reading, and reads the Arabic script's long vowels as consonants or as nothing.
_VOWELS = [
    (regex.compile(letter), vowel)
    for letter, vowel in (("(?<=.)و(?![اآ])", "o"), ("(?<=.)[یي](?![اآ])", "i"), ("[اآأعة]", "a"), ("إ", "i"))
]


@cache
def _script(character: str) -> str:
    return unicodedata.name(character, "?").split()[0]


def _main_scripts(words: pa.Array) -> set[str]:
    """Those besides Latin."""
    sample = "".join(words[:: max(1, len(words) // _SAMPLE)].to_pylist())
    counts = Counter(map(_script, _NOT_LATIN_LETTER.findall(sample)))
    return {script for script, count in counts.items() if count >= _LEAST_SHARE * len(sample)}


def is_mainly_latin(words: pa.Array) -> bool:
    return not _main_scripts(words)


def are_latin(words: pa.Array) -> Bools:
    """Whether each word has no letter of another script."""
    return ~to_numpy(pc.match_substring_regex(words, _NOT_LATIN), None)


def are_spelt(words: pa.Array) -> Bools:
    """Whether each word is nothing but letters that stand for sounds."""
    return to_numpy(pc.match_substring_regex(words, _SPELT), None)


def is_spelt(word: str) -> bool:
    return bool(regex.match(_SPELT, word))


def has_logograms(word: str) -> bool:
    return bool(_LOGOGRAM.search(word))


def is_left_alone(word: str) -> bool:
    """Words in the Latin script, and addresses in any."""
    plain = word.isascii() or not any(kind.search(word) for kind in (_NOT_LATIN_LETTER, _SIGN, _DIGIT))
    return plain or bool(_ADDRESS.search(word))


class Scripts:
    def __init__(self, source_words: pa.Array, target_words: pa.Array) -> None:
        source, self._target = _main_scripts(source_words), _main_scripts(target_words)
        self._readable = self._target | {"GREEK"} - source  # elsewhere its letters are symbols
        self.source_is_latin = not source

    def is_foreign(self, word: str) -> bool:
        return not word.isascii() and not self._readable.issuperset(map(_script, _NOT_LATIN_LETTER.findall(word)))

    def romanize(self, word: str) -> str:
        """The word with its foreign letters, digits and punctuation in ASCII. Nothing may be left of it."""

        def letters(run: regex.Match[str]) -> str:
            text = run[0]
            if not self.is_foreign(text):
                return text
            for letter, vowel in _VOWELS:
                text = letter.sub(vowel, text)
            return "".join(filter(str.isalnum, anyascii(text))).lower()

        def digit(found: regex.Match[str]) -> str:
            """The regex package knows newer digits than Python does, and those stay."""
            return found[0] if _script(found[0]) in self._target else str(unicodedata.decimal(found[0], found[0]))

        word = _DIGIT.sub(digit, _LETTERS.sub(letters, word))
        return word if self._target else _SIGN.sub(lambda sign: anyascii(sign[0]).replace(" ", ""), word)
