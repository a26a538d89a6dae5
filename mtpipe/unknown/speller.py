"""Spelling a word in the target's letters, with a system whose words are letters."""

import threading
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mtpipe.core.settings.decode import Search
from mtpipe.decode.decoder import Decoder
from mtpipe.decode.lattice import Lattice
from mtpipe.grammar.packed import Grammar
from mtpipe.lm.model import LanguageModel
from mtpipe.text.vocabulary import read_words
from mtpipe.unknown.mining import END, LENGTHS, START, letters_of

_SEARCH = Search(pop_limit=40, max_span=4, max_chain=0, search="single-pass")
_WEIGHTS = {  # fitted to the unknown words of the Urdu dev set
    "lm": 0.5,
    "given_source": 0.2,
    "given_target": 0.35,
    "lex_given_source": 0.1,
    "lex_given_target": 0.35,
    "rareness": -1.2,
    "word_count": 0.15,
    "rule_count": -1.1,
    "unaligned_source": -0.7,
    "unaligned_target": -0.3,
    "pass_through": -10.0,
}


class Spelling(NamedTuple):
    text: str  # in lower case
    score: float  # less the best spelling's
    fit: float  # the best spelling's score for each source letter, which is high if the word reads like a name


class Speller:
    """Threads can share one."""

    def __init__(self, folder: Path) -> None:
        letters = read_words(folder / "target.parquet")
        self._grammar, self._lm = Grammar.open(folder), LanguageModel(folder / "lm.binary", letters)
        self._letters = np.array([*letters.to_pylist(), END])  # a letter with no rule is copied as the last
        self._ids = {letter: at for at, letter in enumerate(read_words(folder / "source.parquet").to_pylist())}
        self._own = threading.local()

    def spell(self, word: str, k: int) -> list[Spelling]:
        """The k best. None if the word is too long for a name, or has a letter that no name had."""
        (letters,) = letters_of([word])
        if not 0 < len(letters) < LENGTHS.stop or not self._ids.keys() >= set(letters):
            return []
        if not hasattr(self._own, "decoder"):
            self._own.decoder = Decoder(self._grammar, self._lm, _SEARCH)
            self._own.decoder.weigh(_WEIGHTS)
        decoder: Decoder = self._own.decoder
        source = np.array([self._ids[letter] for letter in START + letters + END], np.int32)
        copies = np.full_like(source, len(self._letters) - 1)
        found = decoder.best(Lattice.straight(source, copies, np.zeros_like(source)), k)
        ended = np.insert(self._letters[found.words.values], found.words.offsets[1:-1], "\n")
        texts = ended.tobytes().decode("utf-32-le").replace(START, "").replace(END, "").split("\n")
        best, *_ = scores = found.score.tolist()
        return [Spelling(text, x - best, best / len(source)) for text, x in zip(texts, scores, strict=True) if text]
