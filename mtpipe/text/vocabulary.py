"""Words and their int32 ids."""

from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import offsets_of, one_chunk, to_numpy
from mtpipe.core.files import read_table
from mtpipe.core.ragged import Ragged

UNKNOWN = -1


def read_words(path: Path) -> pa.Array:
    """A vocabulary file's words. A word's id is its position."""
    return one_chunk(read_table(path, ["word"])["word"])


def encode(sentences: pa.Array, words: pa.Array) -> Ragged:
    """Lists of tokens to rows of ids, with UNKNOWN for a token that is not among `words`."""
    ids = pc.fill_null(pc.index_in(sentences.flatten(), value_set=words), UNKNOWN)
    return Ragged(offsets_of(to_numpy(pc.list_value_length(sentences), np.int64)), to_numpy(ids, np.int32))


def decode(sentences: Ragged, words: pa.Array) -> pa.ListArray:
    """Rows of ids to lists of tokens."""
    return pa.ListArray.from_arrays(pa.array(sentences.offsets, pa.int32()), words.take(sentences.values))
