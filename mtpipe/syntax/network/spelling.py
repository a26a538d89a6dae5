"""What the network sees of a word: the word itself, its beginnings, its endings and its shape."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import F64, I32, to_numpy

ABSENT = -1  # a feature that the model does not know
WORD, SHAPE = 0, 1  # columns of the features; only the shape shows case
_PREFIXES, _SUFFIXES = (1, 2, 3, 4), (1, 2, 3, 4, 5)
TELLING = [WORD, *(2 + at for at, letters in enumerate(_PREFIXES + _SUFFIXES) if letters > 2)]  # which word it is
_MIN_WORD_COUNT, _MIN_PART_COUNT = 2, 5
_SAME = {
    "``|''|[“”„«»]|&quot;": '"',
    "[`‘’]|&apos;": "'",
    "&amp;": "&",
    r"^(\pL+)n't$": r"\1",  # a negation left on its verb: the verb decides the syntax
    "^([Cc]an)not$": r"\1",
    "^@-@$": "-",
    "^(--+|[–—])$": "--",
    "…": "...",
    r"\p{Nd}": "0",
}
_SHAPES = {r"\p{Lu}{2,}": "AA", r"\p{Lu}": "A", r"[\p{Ll}\p{Lo}\p{M}]+": "a", "0+": "0"}


def _replaced(words: pa.Array, patterns: dict[str, str]) -> pa.Array:
    for pattern, replacement in patterns.items():
        words = pc.replace_substring_regex(words, pattern, replacement)
    return words


def _forms(sentences: pa.ListArray) -> pa.DictionaryArray:
    """All tokens, with the differences between tokenisers evened out. `doesn 't` becomes `does n't`."""
    written = sentences.flatten().dictionary_encode()
    words = _replaced(written.dictionary, _SAME).take(written.indices)
    lower = pc.utf8_lower(words)
    ends_in_n, is_t = to_numpy(pc.ends_with(lower, "n"), np.bool_), to_numpy(pc.equal(lower, "'t"), np.bool_)
    sentence = to_numpy(pc.list_parent_indices(sentences), np.int64)
    verb = np.zeros(len(words), np.bool_)
    verb[:-1] = ends_in_n[:-1] & is_t[1:] & (sentence[:-1] == sentence[1:])
    words = pc.if_else(verb, pc.utf8_slice_codeunits(words, 0, -1), words)
    return pc.if_else(np.roll(verb, 1), "n't", words).dictionary_encode()


def _describe(words: pa.Array) -> list[pa.Array]:
    """Each word's features by name, a column for each kind."""
    lower = pc.utf8_lower(words)
    parts = {"word": lower, "shape": _replaced(words, _SHAPES)}
    parts |= {f"first{n}": pc.utf8_slice_codeunits(lower, 0, n) for n in _PREFIXES}
    parts |= {f"last{n}": pc.utf8_slice_codeunits(lower, -n) for n in _SUFFIXES}
    return [pc.binary_join_element_wise(kind, part, " ") for kind, part in parts.items()]


class Spelling(NamedTuple):
    names: pa.Array  # of the known features; each has a row of the embedding

    @staticmethod
    def learn(sentences: pa.ListArray, weights: F64) -> Spelling:
        """Keeps the features that recur, counting each sentence by its weight. Rare words stand for unknown ones."""
        forms = _forms(sentences)
        counts = np.bincount(forms.indices, np.repeat(weights, pc.list_value_length(sentences)))
        kept = []
        for column, names in enumerate(_describe(forms.dictionary)):
            distinct = names.dictionary_encode()
            least = _MIN_WORD_COUNT if column == WORD else _MIN_PART_COUNT
            kept.append(distinct.dictionary.filter(np.bincount(distinct.indices, counts) >= least))
        return Spelling(pa.concat_arrays(kept))

    def features(self, sentences: pa.ListArray, hints: Sequence[pa.Array] = ()) -> I32:
        """[token, kind]: a row of the embedding, or ABSENT. Each of `hints` names one more feature of every token."""
        forms = _forms(sentences)
        spelt = self._rows(_describe(forms.dictionary))[to_numpy(forms.indices, np.int64)]
        return np.hstack([spelt, self._rows(hints)]) if hints else spelt

    def _rows(self, columns: Sequence[pa.Array]) -> I32:
        rows = pc.fill_null(pc.index_in(pa.concat_arrays(columns), value_set=self.names), ABSENT)
        return to_numpy(rows, np.int32).reshape(len(columns), -1).T
