"""Settings for the corpora, and for how their text becomes tokens."""

from typing import Literal

from pydantic import Field

from mtpipe.core.settings.base import InputFile, Section


class Corpus(Section):
    source: InputFile = Field(description="Source sentences, one a line.")
    target: InputFile = Field(description="Their translations.")
    alignments: InputFile | None = Field(None, description="Word links in Pharaoh format, instead of aligning.")
    trees: InputFile | None = Field(None, description="Penn-style trees of the target side, instead of parsing.")
    supertags: InputFile | None = Field(None, description="CCG supertags of the target side, instead of deriving them.")


class HeldOut(Section):
    source: InputFile = Field(description="Source sentences, one a line.")
    references: tuple[InputFile, ...] = Field(min_length=1, description="One file for each reference translation.")


class Data(Section):
    train: tuple[Corpus, ...] = Field(min_length=1, description="The parallel corpora to learn from.")
    dev: HeldOut | None = Field(None, description="The set to tune on. Without one, default weights are used.")
    test: HeldOut | None = Field(None, description="The set to translate and score.")
    monolingual: tuple[InputFile, ...] = Field((), description="More target text for the language model.")
    root: str = Field(".", description="Where relative paths start, if not beside the workflow file.")
    tokenized: bool = Field(False, description="Split on white space, keep case and tokens, and write tokens back so.")
    encoding: str = Field("utf-8", description="The encoding of every text file.")
    shard_words: int = Field(100_000, ge=1, description="About how many words, of both sides, make one shard.")


class Text(Section):
    case: Literal["smart", "lower", "true"] = Field("smart", description="How case is treated.")
