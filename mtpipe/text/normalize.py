"""One spelling for text that looks or means the same. Nothing here adds or removes white space."""

import unicodedata
from functools import cache

import regex

Table = dict[int, str]

_CONTROLS = [*range(0x01, 0x09), *range(0x0E, 0x1C), *range(0x7F, 0x85), *range(0x86, 0xA0)]
_DIRECTION_MARKS = [0x061C, 0x200E, 0x200F, *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_ZERO_WIDTH = [0x00AD, 0x200B, 0x2060, 0xFEFF]
_PRESENTATION_FORMS = [*range(0xFB00, 0xFE00), *range(0xFE70, 0xFEFD)]

_LETTERS = {  # what Arabic keyboards type for the language's own letters
    "ur": {"ي": "ی", "ى": "ی", "ك": "ک", "ه": "ہ", "ة": "ۃ", "ۀ": "ۂ", "ی\u0654": "ئ", "ہ\u0654": "ۂ"},
    "fa": {"ي": "ی", "ى": "ی", "ك": "ک", "ی\u0654": "ئ"},
}
_PUNCTUATION = {"“": '"', "”": '"', "„": '"', "‘": "'", "’": "'", "‚": "'", "…": "...", "‐": "-", "‑": "-", "ـ": ""}
_NUMBER_SIGNS = {"\u066a": "%", "\u066b": ".", "\u066c": ","}  # Arabic
_URDU_SPELLINGS = str.maketrans({"ۓ": "ئے", "ۂ": "ہ", "ۃ": "ہ", "أ": "ا", "إ": "ا"})
_LOOSE_ASPIRATE = regex.compile(r"(?<![بپتٹجچدڈرڑکگلمن])ھ")  # after no consonant that can be aspirated, it means ہ
_QUOTES = regex.compile(r"""(?:``|''|")+""")  # text that has been through CSV has them doubled
_DIGIT_ZEROS = [0x0660, 0x06F0]  # Arabic and Urdu
_FULL_WIDTH = [*range(0xFF10, 0xFF1A), *range(0xFF21, 0xFF3B), *range(0xFF41, 0xFF5B)]  # digits and Latin letters
_VOWEL_MARKS = [*range(0x0610, 0x061B), *range(0x064B, 0x0653), *range(0x0656, 0x0660), 0x0670]
_UNVOWELLED = ("ur", "ar")  # where writers put a vowel mark now and then, and mostly do not
_PILED_MARKS = regex.compile(r"\P{ccc=0}{30}(?=\P{ccc=0})")  # NFC sorts these in quadratic time; UAX 15 parts them
_LOOSE_JOINERS = regex.compile(r"(?<!\S)[\u200c\u200d]+|(?<!\u200c)\u200c++(?!\S)")


def normalize(text: str, language: str) -> str:
    """Undoes differences that a reader cannot see: NFD, invisible marks, presentation forms, look-alike letters."""
    text = unicodedata.normalize("NFC", _PILED_MARKS.sub("\\g<0>\u034f", text.translate(_invisible())))
    for variant, letter in _LETTERS.get(language, {}).items():
        text = text.replace(variant, letter)
    return _LOOSE_JOINERS.sub("", text) if "\u200c" in text or "\u200d" in text else text


def simplify(text: str, language: str) -> str:
    """Undoes differences of typography in normalised text: kinds of quote and digit, optional vowel marks."""
    text = _QUOTES.sub('"', text.translate(_typography(language in _UNVOWELLED)))
    return _LOOSE_ASPIRATE.sub("ہ", text.translate(_URDU_SPELLINGS)) if language == "ur" else text


@cache
def _invisible() -> Table:
    plain = {code: unicodedata.normalize("NFKC", chr(code)).lstrip() for code in _PRESENTATION_FORMS}
    forms = {code: letters for code, letters in plain.items() if " " not in letters}  # some stand for a whole phrase
    return forms | dict.fromkeys(_CONTROLS + _DIRECTION_MARKS + _ZERO_WIDTH, "")


@cache
def _typography(unvowelled: bool) -> Table:
    table = {ord(mark): plain for mark, plain in (_PUNCTUATION | _NUMBER_SIGNS).items()}
    table |= {zero + digit: str(digit) for zero in _DIGIT_ZEROS for digit in range(10)}
    table |= {code: unicodedata.normalize("NFKC", chr(code)) for code in _FULL_WIDTH}
    return table | dict.fromkeys(_VOWEL_MARKS if unvowelled else [], "")
