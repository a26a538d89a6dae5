"""A language model's words are spelled as its toolkit's grammar spells them, and a binary cannot be rewritten."""

import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import to_numpy
from mtpipe.core.files import read_json, write_json
from mtpipe.grammar.formats.columns import as_bytes, joined, line_blocks
from mtpipe.grammar.formats.spelling import Toolkit, may_change, read_word, respelled, write_word
from mtpipe.lm.model import LanguageModel

MORE = "more"  # the folder of further models, beside the main one
_FILE = "spelling.json"  # beside the vocabularies of a model that came from another toolkit
_SYMBOL = re.compile(r"(\\*)<(s|/s|unk|UNK)>")  # see lm.bridge.spell


def save_spelling(vocab: Path, toolkit: Toolkit, irregular: dict[str, str]) -> None:
    """`irregular` has the target words that the grammar does not write as mtpipe would write them for the toolkit."""
    write_json(vocab / _FILE, {"toolkit": toolkit, "irregular": irregular})


def lm_spelling(vocab: Path) -> Callable[[str], str] | None:
    """From a word to the LM's word, unless they are the same."""
    if not (vocab / _FILE).exists():
        return None
    saved = read_json(vocab / _FILE)
    return lambda word: saved["irregular"].get(word) or write_word(word, saved["toolkit"])


class _RespellingModel(LanguageModel):
    def __init__(self, path: Path, words: pa.Array, respell: Callable[[str], str]) -> None:
        super().__init__(path, respelled(words, respell))
        self._respell = respell

    def indices(self, words: list[str]) -> np.ndarray:
        return super().indices(list(map(self._respell, words)))


def open_lm(path: Path, vocab: Path, words: pa.Array, further: bool = True) -> LanguageModel:
    respell = lm_spelling(vocab)
    if respell:
        return _RespellingModel(path, words, respell)
    return LanguageModel(path, words, sorted((path.parent / MORE).glob("*.binary")) if further else ())


def arpa_for(toolkit: Toolkit, arpa: Path, vocab: Path) -> Iterator[bytes]:
    """An ARPA file with its words as the toolkit's grammar has them. No spelling changes a number or a heading."""
    origin = read_json(vocab / _FILE)["toolkit"] if (vocab / _FILE).exists() else None

    def respell(written: str) -> str:
        symbol = _SYMBOL.fullmatch(written)
        if symbol and not symbol[1]:
            return written
        return write_word(read_word(written, origin) if origin else written[bool(symbol) :], toolkit)

    for lines in line_blocks(arpa):
        special = may_change(lines)
        fields = pc.split_pattern(lines.filter(special), "\t")
        words = pc.split_pattern(fields.flatten(), " ")
        changed = joined(to_numpy(words.offsets, np.int64), respelled(words.flatten(), respell))
        yield as_bytes(pc.replace_with_mask(lines, special, joined(to_numpy(fields.offsets, np.int64), changed, "\t")))
