"""From a user's lines to a model's tokens, and from its tokens back to lines."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mtpipe.core.arrays import Bools, offsets_of
from mtpipe.core.files import made, read_json, read_table, write_json
from mtpipe.text.case import first_words, recase
from mtpipe.text.detokenize import detokenize
from mtpipe.text.speech import Move, marks_first, marks_last
from mtpipe.text.tokens import Lines, Tokenizer, as_lists, lengths_of
from mtpipe.text.truecaser import Truecaser

SIDES = ("source", "target")
_OPTIONS = "text.json"


@dataclass(frozen=True)
class TextOptions:
    source: str  # language codes
    target: str
    tokenized: bool = False
    case: str = "smart"
    chinese: str = "characters"
    speech: bool = False

    def tokenizer(self, side: str) -> Tokenizer:
        if side == "source":
            return Tokenizer(self.source, self.tokenized, self.chinese, self.speech)
        return Tokenizer(self.target, self.tokenized, self.chinese)

    def tokens(self, lines: Lines, side: str) -> pa.ListArray:
        """In the model's order, but not yet in its case."""
        sentences = self.tokenizer(side).tokens(lines)
        return marks_first(sentences) if self.speech and side == "target" else sentences

    def casing(self, side: str) -> str:
        if self.tokenized:
            return "true"
        return "lower" if self.speech and side == "source" else self.case


@dataclass(frozen=True)
class TextPipeline:
    """Holds nothing that changes, so threads can share one."""

    options: TextOptions
    forms: dict[str, pa.Table] = field(default_factory=dict)  # under smart case, each side's case.usual_forms
    truecaser: Truecaser | None = None  # under lower case

    @staticmethod
    def load(folder: Path) -> TextPipeline:
        options = TextOptions(**read_json(folder / _OPTIONS))
        sides = [side for side in SIDES if options.casing(side) == "smart"]
        forms = {side: read_table(folder / f"{side}.parquet") for side in sides}
        return TextPipeline(options, forms, Truecaser.load(folder))

    def save_options(self, folder: Path) -> None:
        write_json(folder / _OPTIONS, asdict(self.options))

    def save_forms(self, folder: Path) -> None:
        for side, forms in self.forms.items():
            pq.write_table(forms, made(folder / f"{side}.parquet"))

    def source_tokens(self, lines: Lines) -> pa.ListArray:
        """Lines normalised, tokenised and cased as the source side of the training pairs was."""
        return self._tokens(lines, "source")

    def target_tokens(self, lines: Lines) -> pa.ListArray:
        """The same for the target side."""
        return self._tokens(lines, "target")

    def reference_tokens(self, lines: Lines) -> pa.ListArray:
        """The same, in the order in which they were written."""
        tokens = self.target_tokens(lines)
        return Move.back(tokens).tokens(tokens) if self.options.speech else tokens

    def as_read(self, translations: pa.ListArray) -> pa.ListArray:
        """The decoder's tokens, in the order in which the user reads them."""
        return marks_last(translations) if self.options.speech else translations

    def output(self, sentences: Sequence[Sequence[str]]) -> list[str]:
        """Translations as the user reads them."""
        if self.truecaser or self.options.speech:
            lists = pa.array(sentences, pa.list_(pa.string()))
            lists = self.truecaser.restore(lists) if self.truecaser else lists
            sentences = self.as_read(lists).to_pylist()
        if self.options.tokenized:
            return [" ".join(sentence) for sentence in sentences]
        capitalize = self.options.case == "smart" or self.truecaser is not None
        return detokenize(sentences, self.options.target, capitalize)

    def cased(self, words: pa.Array, first: Bools, side: str) -> pa.Array:
        """Tokens in the model's case. `first` marks those that start a sentence."""
        if self.options.casing(side) == "smart":
            return recase(words, first, self.forms[side])
        return pc.utf8_lower(words) if self.options.casing(side) == "lower" else words

    def _tokens(self, lines: Lines, side: str) -> pa.ListArray:
        sentences = self.options.tokens(lines, side)
        words = self.cased(sentences.flatten(), first_words(sentences), side)
        return as_lists(offsets_of(lengths_of(sentences)), words)
