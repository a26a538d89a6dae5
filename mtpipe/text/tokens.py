"""Lines to tokens.

Arrow splits lines on white space into chunks. A chunk's tokens depend on nothing around it, so only the distinct
chunks are normalised and cut, all in one string and by one pattern, and Arrow puts the results back in place.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import regex

from mtpipe.core.arrays import I64, Bools, offsets_of, one_chunk, to_numpy
from mtpipe.core.errors import InputError
from mtpipe.text import unspaced
from mtpipe.text.normalize import normalize, simplify

type Lines = Sequence[str] | pa.Array | pa.ChunkedArray

CLITIC = r"(?i:'(?:s|t|d|m|re|ve|ll))"  # English: doesn 't, John 's
ELISIONS = {  # l' homme
    "fr": r"(?i:[cdjlmnst]|qu|jusqu|lorsqu|puisqu|quoiqu)'",
    "it": r"(?i:[cdlmnstv]|un|all|dall|dell|nell|sull|quest|quell)'",
    "ca": r"(?i:[dlmnst])'",
}
_ABBREVIATIONS = {  # only those that are not also words: a full stop after any other word is a token
    "en": "Mr Mrs Ms Messrs Dr Prof Rev Hon St Mt Jr Sr Gen Col Lt Sgt Capt Gov Sen Rep Inc Ltd Corp Co Bros Dept Ave "
    "Feb Apr Aug Sep Sept Oct Nov Dec Rs vs etc approx cf pp mr mrs dr",
    "fr": "MM Mme Mlle Dr Pr St Ste etc cf env av apr",
    "de": "Dr Prof Hr Fr Nr St bzw ca usw vgl ggf evtl",
    "es": "Sr Sra Srta Dr Dra Ud Uds etc",
}
_ARABIC = r"[\p{L}&&[\u0620-\u06ff\u0750-\u077f]]"  # a letter of that script
_PART = rf"[[\p{{L}}\p{{M}}\p{{N}}_\u200c\u200d]--{_ARABIC}]"  # of a word in any other script
_URL_PART = r"""[^\s<>"()\[\]\u060c\u061b\u061f\u06d4\u3000-\u303f\uff00-\uffef]"""


@dataclass(frozen=True)
class Tokenizer:
    language: str = ""  # a code such as `ur`, `zh-TW` or `pt_BR`
    tokenized: bool = False  # split on white space only, and change nothing that can be seen
    chinese: str = "characters"
    spoken: bool = False  # `tokens` leaves punctuation out, as a speech recogniser does

    def tokens(self, lines: Lines) -> pa.ListArray:
        """Each line's tokens, normalised."""
        return self.heard(self._all_tokens(lines))

    def heard(self, sentences: pa.ListArray) -> pa.ListArray:
        """Without their punctuation, if the text is spoken."""
        return filter_tokens(sentences, ~are_punctuation(sentences.flatten())) if self.spoken else sentences

    def _all_tokens(self, lines: Lines) -> pa.ListArray:
        if self.tokenized:
            return self.chunks(lines)
        if base_language(self.language) in unspaced.LANGUAGES:
            cleaned = pc.binary_join(self.chunks(lines), " ")
            return _by_chunk(unspaced.add_spaces(cleaned, base_language(self.language), self.chinese), self._cut)
        return _by_chunk(lines, lambda text: self._cut(self._clean(text)))

    def chunks(self, lines: Lines) -> pa.ListArray:
        """Each line normalised and split on white space."""
        return _by_chunk(lines, self._clean)

    def given_tokens(self, lines: Lines) -> pa.ListArray:
        """One token for each that the line has, as links and trees need: one that would vanish stays as it is."""

        def clean(text: str) -> str:
            chunks = zip(self._clean(text).split("\n"), text.split("\n"), strict=True)
            return "\n".join([cleaned or chunk for cleaned, chunk in chunks])

        return _by_chunk(lines, clean)

    def _clean(self, text: str) -> str:
        language = base_language(self.language)
        text = normalize(text, language)
        return text if self.tokenized else simplify(text, language)

    def _cut(self, text: str) -> str:
        return " ".join(_token_pattern(base_language(self.language)).findall(text))


def tokenize(lines: Lines, language: str) -> pa.ListArray:
    """Each line's tokens, normalised, in the case that they have."""
    return Tokenizer(language).tokens(lines)


def split(lines: Lines) -> pa.ListArray:
    """Each line normalised and split on white space. No token is lost."""
    return Tokenizer(tokenized=True).given_tokens(lines)


def base_language(code: str) -> str:
    return code.lower().replace("_", "-").partition("-")[0]


def lengths_of(sentences: pa.Array) -> I64:
    return to_numpy(pc.list_value_length(sentences), np.int64)


def as_lists(offsets: I64, values: pa.Array) -> pa.ListArray:
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), values)


def filter_tokens(sentences: pa.Array, kept: Bools) -> pa.ListArray:
    return as_lists(offsets_of(kept)[offsets_of(lengths_of(sentences))], sentences.flatten().filter(pa.array(kept)))


def are_punctuation(tokens: pa.Array) -> Bools:
    """Signs that are read aloud, such as % and &, are not."""
    encoded = tokens.dictionary_encode()
    silent = pc.match_substring_regex(encoded.dictionary, r"^(?:`|[^\PP%‰&#@§％＆])+$")
    return to_numpy(silent.take(encoded.indices), np.bool_)


def sentence_keys(sentences: pa.Array) -> pa.Array:
    """Strings that are equal for sentences that differ only in case or in where their tokens are cut."""
    return pc.utf8_lower(pc.binary_join(sentences, ""))


def chunks_of(lines: Lines) -> pa.ListArray:
    """The runs of characters between white space or NUL, as they are."""
    try:
        strings = one_chunk(lines) if isinstance(lines, pa.Array | pa.ChunkedArray) else pa.array(lines, pa.string())
    except UnicodeEncodeError as error:  # Python keeps an argument's undecodable bytes as surrogates
        raise InputError(f"{error.object[:60]!a} is not Unicode text. Give it in UTF-8, in a UTF-8 locale.") from None
    pieces = pc.utf8_split_whitespace(pc.replace_substring(strings, "\0", " "))
    filled = pc.not_equal(pieces.flatten(), "")  # white space at either end leaves an empty piece
    return filter_tokens(pieces, to_numpy(filled, np.bool_))


def _by_chunk(lines: Lines, rewrite: Callable[[str], str]) -> pa.ListArray:
    """`rewrite` is given the distinct chunks, one a line, and puts spaces between the tokens of each."""
    chunks = chunks_of(lines)
    encoded = chunks.flatten().dictionary_encode()
    rewritten = rewrite("\n".join(encoded.dictionary.to_pylist())).split("\n")
    tokens = chunks_of(rewritten).take(encoded.indices)
    return as_lists(offsets_of(lengths_of(tokens))[offsets_of(lengths_of(chunks))], tokens.flatten())


@cache
def _token_pattern(language: str) -> regex.Pattern:
    """Matches one token, or a line end. The first alternative that fits wins."""
    clitic = rf"{CLITIC}(?![\w-])" if language == "en" else "(?!)"
    abbreviations = "|".join(_ABBREVIATIONS.get(language, "(?!)").split())
    unended = "(?<![ےں])" if language == "ur" else ""  # these letters end a word, so writers leave out the space
    inside_word = [
        r"[-&](?=[\p{L}\p{N}])|(?<=\p{Lu})\.-(?=\p{L})",  # U.S.-led
        rf"(?!{clitic})'(?=\p{{L}})",
        r"(?<=\d)[.,:/](?=\d)",
        r"(?<=\p{L})\.(?=\p{L})(?!(?<=\p{Ll}\.)\p{Lu}(?:\p{Ll}|\s|$))",  # example.org, but not end.Next
    ]
    alternatives = [
        r"\n|[A-Za-z]++(?!\S)",  # most chunks, quickly
        rf"{_ARABIC}(?:{unended}{_ARABIC}|[\p{{M}}\u200c\u200d])*",
        rf"(?i:[a-z]{{2,8}}://|www\.)(?:{_URL_PART}|\({_URL_PART}*+\))+(?<![.,;:!?'])",
        r"(?:[a-z\d-]{1,63}+\.){1,5}[a-z]{2,6}/" + rf"{_URL_PART}*(?<![.,;:!?'])",
        r"[A-Za-z\d][A-Za-z\d._+-]{0,63}+@[A-Za-z\d-]++(?:\.[A-Za-z\d-]++)+",
        r"&#?\w{1,10};|</?\w{1,20}>|\[(?:[A-Z]{1,10}(?:,\d)?)?\]",  # &amp; <s> [X,1]
        r"(?:\p{L}\.|\p{Lu}\p{Ll}\.){2,8}(?![\w.]|-\p{L})",  # U.S. e.g. Ph.D.
        rf"(?:{abbreviations}|(?!I)\p{{Lu}})\.(?![\w.]|-\p{{L}})",
        rf"{clitic}|(?<!\S)n't(?!\w)" if language == "en" else "(?!)",
        ELISIONS.get(language, "(?!)") + r"(?=\p{L}|\s|$)",
        rf"(?:(?<![^\s(\[\p{{Sc}}\x22])(?:[-+.](?=\d)|[#@](?=\p{{L}})))?{_PART}++(?:(?:{'|'.join(inside_word)}){_PART}++)*",
        r"°[CF](?!\w)|\.+|-+|\|+|\*+|=+",
        r"[^\s][\p{M}\U0001F3FB-\U0001F3FF]*(?:\u200d\S\p{M}*)*",  # any other sign, or a compound emoji
    ]
    return regex.compile("|".join(alternatives), regex.V1)
