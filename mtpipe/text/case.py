"""Smart case: a sentence's first word takes the case that it most often has elsewhere."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import Bools, offsets_of, one_chunk, to_numpy
from mtpipe.text.tokens import lengths_of

_STOPS = [".", "?", "!"]


def are_stops(tokens: pa.Array) -> Bools:
    """Whether each token is a mark that closes a sentence."""
    return to_numpy(pc.is_in(tokens, pa.array(_STOPS)), np.bool_)


def first_words(sentences: pa.Array) -> Bools:
    """For each token, whether it is the first with a letter or digit in its line, or after a full stop in it."""
    encoded = sentences.flatten().dictionary_encode()
    ids = to_numpy(encoded.indices, np.int32)
    is_word = to_numpy(pc.match_substring_regex(encoded.dictionary, r"[\pL\pN]"), np.bool_)
    starts = np.append(are_stops(encoded.dictionary)[ids], False)
    starts[offsets_of(lengths_of(sentences))] = True
    words = np.flatnonzero(is_word[ids])
    first = np.zeros(len(ids), np.bool_)
    first[words] = np.diff(np.cumsum(starts)[words], prepend=0) > 0
    return first


def ranked_forms(counts: pa.Table) -> pa.Table:
    """From columns word, first and count: each word in `lower` case with each `form` and its `count`, commonest first.

    A first word says nothing about case, unless it has no capital: then it breaks ties, as does lower case itself.
    """
    lower = pc.utf8_lower(counts["word"])
    votes = pa.table({"lower": lower, "form": counts["word"], "count": pc.if_else(counts["first"], 0, counts["count"])})
    votes = votes.filter(pc.or_(pc.invert(counts["first"]), pc.equal(lower, counts["word"])))
    votes = votes.sort_by([("lower", "ascending"), ("count", "descending"), ("form", "descending")])
    return _first_rows(votes, "form")


def usual_forms(counts: pa.Table) -> pa.Table:
    """Each word in `lower` case, and its commonest `form`."""
    return _first_rows(ranked_forms(counts), "lower").select(["lower", "form"])


def _first_rows(table: pa.Table, key: str) -> pa.Table:
    keys = one_chunk(table[key])
    return table.take(pc.index_in(keys.unique(), value_set=keys))


def recase(words: pa.Array, first: Bools, forms: pa.Table) -> pa.Array:
    """The words, with each first one in its usual form, if it has one."""
    mask = pa.array(first)
    starters = words.filter(mask)
    lower = pc.utf8_lower(starters)
    forms = forms.filter(pc.is_in(forms["lower"], value_set=lower))  # spares hashing all the forms for one line
    usual = forms["form"].take(pc.index_in(lower, value_set=one_chunk(forms["lower"])))
    return pc.replace_with_mask(words, mask, pc.coalesce(one_chunk(usual), starters))
