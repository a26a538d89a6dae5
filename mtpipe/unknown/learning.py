"""From the counts of links and of target words to the files that offers are made from.

words.parquet        each target word in `lower` case, with its commonest `form` and its `count` in all the text
translations.parquet the best few targets of each source `word` (an id, ascending)
edits.parquet        see edits.py
letters/             a whole system that translates letters; see speller.py
"""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mtpipe.core.arrays import I64, one_chunk, to_numpy
from mtpipe.core.files import made, read_table
from mtpipe.core.hashing import EMPTY
from mtpipe.grammar.lexicon import Lexicon, words_of
from mtpipe.unknown.edits import learn_edits
from mtpipe.unknown.mining import LENGTHS, letters_of, transliteration_odds
from mtpipe.unknown.scripts import are_latin, are_spelt, is_mainly_latin

WORDS, TRANSLATIONS, EDITS, LETTERS = "words.parquet", "translations.parquet", "edits.parquet", "letters"
_TRANSLATIONS = 6  # for each source word
_MOST_WORDS, _MOST_PAIRS = 100_000, 300_000  # that are learnt from, whatever the size of the corpus
_LEAST_ODDS = 4


def write_words(folder: Path, words: pa.Array, counts: I64) -> None:
    table = pa.table({"lower": pc.utf8_lower(words), "form": words, "count": counts})
    table = table.sort_by([("count", "descending"), ("form", "descending")])
    table = table.group_by("lower", use_threads=False).aggregate([("form", "first"), ("count", "sum")])
    table = table.rename_columns({"form_first": "form", "count_sum": "count"})
    pq.write_table(table.sort_by([("count", "descending"), ("lower", "ascending")]), made(folder / WORDS))


def write_translations(folder: Path, lexicon: Lexicon, source_words: pa.Array, target_words: pa.Array) -> None:
    slots = np.flatnonzero(lexicon.keys != EMPTY)
    source, target = words_of(lexicon.keys[slots])
    given_source, given_target = lexicon.probabilities[slots].T
    rows = np.lexsort((target, -given_source, source))  # ties go to the commoner target
    is_word = to_numpy(pc.match_substring_regex(target_words, r"[\pL\pN]"), None)
    is_own = ~are_latin(source_words) | is_mainly_latin(source_words)
    wanted = np.append(is_own, False)[source] & np.append(is_word, False)[target]  # -1 is no link
    rows = rows[wanted[rows]]
    rows = rows[np.arange(len(rows)) - np.searchsorted(source[rows], source[rows]) < _TRANSLATIONS]
    targets = target_words.take(target[rows])
    columns = {"given_source": given_source[rows], "given_target": given_target[rows]}
    pq.write_table(pa.table({"word": source[rows], "target": targets} | columns), made(folder / TRANSLATIONS))


def write_edits(out: Path, folder: Path, source_words: pa.Array) -> int:
    translations = read_table(folder / TRANSLATIONS)
    edits = learn_edits(source_words[:_MOST_WORDS], translations.filter(are_spelt(one_chunk(translations["target"]))))
    pq.write_table(edits, made(out / EDITS))
    return len(edits)


def mine_names(folder: Path, source_words: pa.Array) -> tuple[pa.Array, pa.Array]:
    """The letters of the linked pairs of words that are transliterations."""
    translations = read_table(folder / TRANSLATIONS)
    sides = source_words.take(one_chunk(translations["word"])), one_chunk(translations["target"])
    pairs = pa.table([_letters(side) for side in sides], names=["source", "target"])
    fit = [np.isin(to_numpy(pc.utf8_length(side), None), LENGTHS) for side in pairs.columns]
    pairs = pairs.filter(np.all([*fit, *map(are_spelt, sides)], axis=0))
    pairs = pairs.filter(pc.not_equal(*pairs.columns)).group_by(["source", "target"], use_threads=False).aggregate([])
    source, target = map(one_chunk, pairs[:: max(1, -(-len(pairs) // _MOST_PAIRS))].columns)
    if not len(source):
        return source, target
    chosen = transliteration_odds(source, target) >= _LEAST_ODDS
    return source.filter(chosen), target.filter(chosen)


def target_spellings(folder: Path) -> pa.Array:
    """The letters of the target text's words, for the letter model's LM."""
    words = one_chunk(read_table(folder / WORDS)["lower"])
    return _letters(words.filter(are_spelt(words))[:_MOST_WORDS])


def _letters(words: pa.Array) -> pa.Array:
    return pa.array(letters_of(words.to_pylist()), pa.string())
