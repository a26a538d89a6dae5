"""English dates and numbers, by patterns. Each token becomes one letter, and the patterns run over those."""

import re
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import to_numpy
from mtpipe.syntax.network.batches import token_offsets
from mtpipe.syntax.semantics.marks import Marks

_UNITS = "two|three|four|five|six|seven|eight|nine"
_TEENS = "ten|eleven|twelve|(thir|four|fif|six|seven|eigh|nine)teen"
_SHORT = "jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec"
_TENS = "twenty|thirty|forty|fifty|sixty|seventy|eighty|ninety"
_LETTERS = {  # the first that fits a token in lower case
    "M": rf"january|february|april|june|july|august|september|october|november|december|({_SHORT})\.",
    "m": f"march|may|{_SHORT}",  # a month only beside a day or a year
    "W": r"(mon|tues|wednes|thurs|fri|satur|sun)day|\d\d?[/.-]\d\d?[/.-]\d\d(\d\d)?|\d{4}-\d\d(-\d\d|\d\d)?|\d{3}0s",
    "y": r"1\d{3}|20\d\d",
    "d": r"0?[1-9]|[12]\d|3[01]",
    "r": r"\d\d?(st|nd|rd|th)",
    "t": r"\d\d?:\d\d(:\d\d)?|\d\d?([:.]\d\d)?[ap]m",
    "n": rf"[-+]?\d+([.,]\d+)*|{_UNITS}|{_TEENS}|({_TENS})(-(one|{_UNITS}))?",
    "1": "one",  # mostly a pronoun
    "h": "hundred|thousand|lakh|million|crore|billion|trillion",
    "e": r"bce?|ce|ad|ah|b\.c\.|a\.d\.",
    "a": r"[ap]\.m\.?|pm",
    "c": "century|centuries",
    "%": "%|percent",
    "$": r"\p{Sc}|rs\.?",
    "u": "dollars?|rupees?|euros?|cents",
    "o": "of",
    ",": ",",
}
_NUMBER = "(?:[ndy]|1(?=h))(?:h[nd1]?)*|h+"
_DATES = {
    "DATE": "(?:W,?)?(?:(?:[dr]o?[Mm]|[Mm][dr])(?:,?y)?|[Mm],?y|M)e?|W|rc|[ndy]e|(?<![$])y(?![h%u])",
    "TIME": "ta?|da",
}
_AMOUNTS = {"MONEY": f"[$](?:{_NUMBER})|(?:{_NUMBER}|1)u", "PERCENT": f"(?:{_NUMBER}|1)%", "NUM": _NUMBER}


def find_numbers(sentences: pa.ListArray) -> tuple[Marks, Marks]:
    """Dates and times; and amounts, which may also be parts of names. Marks of different kinds may overlap."""
    words, offsets = sentences.flatten().dictionary_encode(), token_offsets(sentences)
    lower = pc.utf8_lower(words.dictionary)
    fits = [to_numpy(pc.match_substring_regex(lower, f"^(?:{form})$"), np.bool_) for form in _LETTERS.values()]
    letters = np.select(fits, list(map(ord, _LETTERS)), ord("_")).astype(np.uint8)[to_numpy(words.indices, np.int64)]
    text = np.insert(letters, offsets[1:], ord("\n")).tobytes()
    line_ends = offsets[1:] + np.arange(len(sentences))

    def matches(kind: str, pattern: str) -> Marks:
        bounds = np.fromiter(chain.from_iterable(map(re.Match.span, re.finditer(pattern.encode(), text))), np.int64)
        bounds -= np.searchsorted(line_ends, bounds)
        return Marks(bounds[::2], bounds[1::2], pa.repeat(kind, len(bounds) // 2))

    dates, amounts = (Marks.joined([matches(*entry) for entry in table.items()]) for table in (_DATES, _AMOUNTS))
    return dates, amounts
