"""Settings for the corpora, and for how their text becomes tokens."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, field_validator

from mtpipe.core.columns import column_of
from mtpipe.core.settings.base import InputFile, Section

# Other names for the languages that have rules of their own, for tokens or for scores.
_NAMES = {
    "ar": "ara arb arabic",
    "ca": "cat catalan",
    "de": "deu ger german",
    "en": "eng english",
    "es": "spa spanish",
    "fa": "fas per pes persian farsi",
    "fr": "fra fre french",
    "it": "ita italian",
    "ja": "jpn japanese",
    "km": "khm khmer",
    "lo": "lao",
    "my": "mya bur burmese",
    "th": "tha thai",
    "ur": "urd urdu",
    "zh": "zho chi cmn chinese",
}
_CODES = {name: code for code, names in _NAMES.items() for name in names.split()}


def _language(written: str) -> str:
    """A misspelt code would pass for a language with no rules, and give a worse model without a word."""
    if not (found := re.fullmatch(r"([A-Za-z0-9]+)([\w-]*)", written, re.ASCII)):
        raise ValueError("give a language code, such as ur, en or pt-BR")
    return _CODES.get(found[1].lower(), found[1]) + found[2]


def _readable(path: str) -> str:
    if re.search("[\0\ud800-\udfff]", path):
        raise ValueError("this path is not UTF-8 text; rename the file, or use a UTF-8 locale")
    with suppress(OSError):
        if Path(column_of(path).file).is_fifo():
            raise ValueError("this is a pipe, and a run reads its files more than once; save the text in a file")
    return path


def _one_column(path: str) -> str:
    """Whole rows would pass for sentences, and give a wrong model without a word."""
    column = column_of(path)
    if column.format not in ("", "nist") and not column.name and not path.startswith("manifest://"):
        raise ValueError("end this path in the column to read, such as #1, #text or #en")
    return path


Language = Annotated[str, AfterValidator(_language)]
TextFile = Annotated[InputFile, AfterValidator(_readable), AfterValidator(_one_column)]


class Corpus(Section):
    source: TextFile = Field(description="Source sentences, one a line.")
    target: TextFile = Field(description="Their translations.")
    alignments: TextFile | None = Field(None, description="Word links in Pharaoh format, instead of aligning.")
    links_from: int = Field(0, ge=0, le=1, description="The position of a sentence's first word in `alignments`.")
    links_swapped: bool = Field(False, description="Each link in `alignments` has its target position first.")
    trees: TextFile | None = Field(None, description="Penn-style trees of the target side, instead of parsing.")
    supertags: TextFile | None = Field(None, description="CCG supertags of the target side, instead of deriving them.")
    entities: TextFile | None = Field(None, description="BIO tags of the target side's entities, instead of tagging.")


class HeldOut(Section):
    source: TextFile = Field(description="Source sentences, one a line.")
    references: tuple[TextFile, ...] = Field(min_length=1, description="One file for each reference translation.")


class Data(Section):
    manifest: str | None = Field(
        None, description="A corpus from `mtpipe data list`, which gives train, dev and test unless they are given."
    )
    train: tuple[Corpus, ...] = Field(
        (), description="The parallel corpora to learn from; required without model.config."
    )
    dev: HeldOut | None = Field(None, description="The set to tune on. Without one, default weights are used.")
    test: HeldOut | None = Field(None, description="The set to translate and score.")
    monolingual: tuple[TextFile, ...] = Field((), description="More target text for the language model.")
    root: str = Field(".", description="Where relative paths start, if not beside the workflow file.")
    tokenized: bool = Field(False, description="Split on white space, keep case and tokens, and write tokens back so.")
    encoding: str = Field("utf-8", description="The encoding of every text file.")
    shard_words: int = Field(100_000, ge=1, description="About how many words, of both sides, make one shard.")
    max_length: int = Field(100, ge=1, le=10_000, description="Pairs with more tokens on either side are dropped.")
    max_ratio: float = Field(9.0, ge=1, description="Pairs with one side over so many times as long are dropped.")

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            "".encode(name)
        except LookupError:
            raise ValueError('not an encoding that Python knows, such as "utf-8", "utf-16" or "cp1252"') from None
        return name


class Text(Section):
    case: Literal["smart", "lower", "true"] = Field(
        "smart",
        description="Give first words their usual case, train in lower case and truecase the output, or change none.",
    )
    speech: bool = Field(
        False, description="The input is a recogniser's: learn to write punctuation for a source that has none."
    )
    chinese: Literal["characters", "jieba"] = Field(
        "characters", description="Cut Chinese into characters, or into words with the jieba package."
    )
