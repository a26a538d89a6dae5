"""Spelling a word in the target's letters, with a system whose words are letters (Irvine et al. 2010)."""

import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.settings.decode import Search
from mtpipe.decode.decoder import Decoder
from mtpipe.decode.lattice import Lattice
from mtpipe.grammar.packed import Grammar
from mtpipe.lm.model import LanguageModel
from mtpipe.text.vocabulary import read_words
from mtpipe.unknown.mining import LENGTHS, letters_of

_SPELLINGS = 60
_SEARCH = Search(pop_limit=40, max_span=4, max_chain=0, search="single-pass")
_FIT = "given_target"
_WEIGHTS = {
    "lm": 0.5,
    "given_source": 0.4,
    _FIT: 0.4,
    "lex_given_source": 0.1,
    "lex_given_target": 0.2,
    "rareness": -1.0,
    "word_count": 1.0,
    "rule_count": -0.3,
    "pass_through": -10.0,
}


class Spelling(NamedTuple):
    text: str  # in lower case
    score: float  # 0 for the best
    fit: float  # the log probability of the source letters, given these


class Speller:
    """Threads can share one."""

    def __init__(self, folder: Path) -> None:
        letters = read_words(folder / "target.parquet")
        self._grammar, self._lm = Grammar.open(folder), LanguageModel(folder / "lm.binary", letters)
        self._letters = np.array([*letters.to_pylist(), " "])  # a letter with no rule is copied as the last
        self._ids = {letter: at for at, letter in enumerate(read_words(folder / "source.parquet").to_pylist())}
        self._own = threading.local()

    def spell(self, word: str) -> list[Spelling]:
        """Best first. None if the word is too long for a name, or has a letter that no name had."""
        letters = letters_of(pa.array([word]))[0].as_py()
        if not 0 < len(letters) < LENGTHS.stop or not self._ids.keys() >= set(letters):
            return []
        if not hasattr(self._own, "decoder"):
            self._own.decoder = Decoder(self._grammar, self._lm, _SEARCH)
            self._own.decoder.weigh(_WEIGHTS)
        decoder: Decoder = self._own.decoder
        source = np.array([self._ids[letter] for letter in letters], np.int32)
        copies = np.full_like(source, len(self._letters) - 1)
        found = decoder.decode(Lattice.straight(source, copies, np.zeros_like(source)), _SPELLINGS)
        ended = np.insert(self._letters[found.words.values], found.words.offsets[1:-1], "\n")
        texts = ended.tobytes().decode("utf-32-le").replace(" ", "").split("\n")
        fits = found.features[:, decoder.feature_names.index(_FIT)]
        spellings = map(Spelling, texts, (found.score - found.score[0]).tolist(), fits.tolist())
        return [spelling for spelling in spellings if spelling.text]
