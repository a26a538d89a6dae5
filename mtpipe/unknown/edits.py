"""Learning how source words that are spelt nearly alike are translated.

An *edit* replaces one piece of a source word: a prefix, a suffix, or a letter inside. An *ending* replaces the last
letters of a target word (the first, if the edit is of a prefix), and may change nothing. Among all pairs of known words
that an edit leads between, we count those with translations that an ending leads between. So one count finds spelling
variants and clitics (no change) and inflections (the plural's suffix, with `-s`), and knows nothing of either language.
"""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import to_numpy

LONGEST_WORD = 20
START = "start"  # the place of a prefix, for which target words and their endings are read backwards
_STEM, _AFFIX = 3, 3  # the fewest letters that an edit or an ending leaves, and the most that an edit replaces
_LEAST_PAIRS, _LEAST_PROBABILITY = 3, 0.02
_PRIOR_PAIRS = 10  # unrelated pairs that each edit is taken to lead between as well
_EDIT = ["place", "piece", "piece_known"]
_SHARED_START = re.compile(r"^(.*)(.*)\t\1", re.MULTILINE)


def cuts(length: int) -> Iterator[tuple[str, int, int]]:
    """The place, start and end of each piece that an edit can replace in a word of this length."""
    for size in range(min(_AFFIX, length - _STEM) + 1):
        yield START, 0, size
        yield "end", length - size, length
    for size in range(min(1, length - _STEM) + 1):
        yield from (("inside", start, start + size) for start in range(1, length - size))


def learn_edits(words: pa.Array, translations: pa.Table) -> pa.Table:
    """`translations` has a `word`, by its place in `words`, and a `target`.

    A row of the result says: a word with `piece` at `place` is translated as the word with `piece_known` there is, but
    with `ending` for `ending_known`, with this `probability`.
    """
    pieces = _pieces(words)
    tried = _count(_pairs(pieces, ["stem", "place"]), _EDIT, "tried")
    targets = pieces.join(translations.select(["word", "target"]), "word", join_type="inner", use_threads=False)
    lower = pc.utf8_lower(targets["target"])
    turned = pc.if_else(pc.equal(targets["place"], START), pc.utf8_reverse(lower), lower)
    targets = targets.drop_columns("target").append_column("target", turned)
    alike = _pairs(targets.append_column("root", pc.utf8_slice_codeunits(turned, 0, _STEM)), ["stem", "place", "root"])
    both = pc.binary_join_element_wise(alike["target_known"], alike["target"], "\t").to_pylist()
    endings = pa.array(_SHARED_START.sub(r"\2\t", "\n".join(both)).split("\n")[: len(both)], pa.string())
    for side, name in enumerate(("ending_known", "ending")):
        alike = alike.append_column(name, pc.list_element(pc.split_pattern(endings, "\t"), side))
    keys = [*_EDIT, "ending_known", "ending"]
    found = _count(alike.group_by([*keys, "stem"], use_threads=False).aggregate([]), keys, "pairs")
    found = found.filter(pc.field("pairs") >= _LEAST_PAIRS).join(tried, _EDIT, use_threads=False)
    probability = to_numpy(found["pairs"], None) / (to_numpy(found["tried"], None) + _PRIOR_PAIRS)
    found = found.select(keys).append_column("probability", pa.array(probability))
    found = found.filter(probability >= _LEAST_PROBABILITY)
    # A prefix that mostly answers to a prefix, as "non-" does, must not just be lost.
    best = found.group_by(_EDIT, use_threads=False).aggregate([("probability", "max")])
    loses = (pc.field("place") == START) & (pc.field("ending") == pc.field("ending_known"))
    found = found.join(best, _EDIT, use_threads=False).filter(
        ~loses | (pc.field("probability") == pc.field("probability_max"))
    )
    return found.select([*keys, "probability"]).sort_by([(key, "ascending") for key in keys])


def _pieces(words: pa.Array) -> pa.Table:
    """Each cut of each word that leaves a stem which some other cut leaves too."""
    lengths, tables = to_numpy(pc.utf8_length(words), None), []
    for length in range(_STEM, LONGEST_WORD + 1):
        rows = np.flatnonzero(lengths == length)
        some = words.take(rows)
        for place, start, end in cuts(length):
            before, piece, after = (pc.utf8_slice_codeunits(some, *part) for part in ((0, start), (start, end), (end,)))
            stem = pc.binary_join_element_wise(before, after, "\t")
            tables.append(pa.table({"word": rows, "stem": stem, "place": pa.repeat(place, len(rows)), "piece": piece}))
    table = pa.concat_tables(tables).combine_chunks()
    stems = to_numpy(table["stem"].combine_chunks().dictionary_encode().indices, None)
    return table.set_column(1, "stem", pa.array(stems)).filter(np.bincount(stems)[stems] > 1)


def _pairs(table: pa.Table, keys: list[str]) -> pa.Table:
    pairs = table.join(table, keys, join_type="inner", right_suffix="_known", use_threads=False)
    return pairs.filter(pc.field("word") != pc.field("word_known"))


def _count(table: pa.Table, keys: list[str], name: str) -> pa.Table:
    return table.group_by(keys, use_threads=False).aggregate([([], "count_all")]).rename_columns({"count_all": name})
