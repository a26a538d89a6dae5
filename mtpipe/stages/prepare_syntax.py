"""Prepare, for a corpus that brings trees, supertags or entity tags: they are read and held against its sentences."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import Bools, one_chunk, to_numpy
from mtpipe.syntax.ccg.reading import read_supertags
from mtpipe.syntax.moving import moved_trees
from mtpipe.syntax.penn import read_trees, unescape
from mtpipe.syntax.semantics.bio import are_wordless, read_tags
from mtpipe.syntax.trees import Trees
from mtpipe.text.speech import Move
from mtpipe.text.tokens import Tokenizer, lengths_of


def _trees(texts: Sequence[str]) -> tuple[pa.Table, pa.Array]:
    trees, leaves = read_trees(texts)
    return trees.to_arrow(), leaves


def _supertags(texts: Sequence[str]) -> tuple[pa.Table, pa.Array]:
    supertags, words = read_supertags(texts)
    return pa.table({"supertags": supertags}), words


def _entities(texts: Sequence[str]) -> tuple[pa.Table, pa.Array]:
    tags, words = read_tags(texts)
    return pa.table({"entities": tags}), words


# Each gives a table of lists, and the words that they are over.
SYNTAX = {"trees": _trees, "supertags": _supertags, "entities": _entities}


def read_syntax(key: str, texts: pa.ChunkedArray, sentences: pa.Array, language: str) -> tuple[pa.Table, Bools]:
    """A row for each sentence, and which of them are empty because the analysis failed or is of other words."""
    table, leaves = SYNTAX[key](texts.to_pylist())
    as_long = lengths_of(leaves) == lengths_of(sentences)
    good = as_long & (_equal(leaves, sentences) | to_numpy(are_wordless(leaves), np.bool_))
    if len(doubtful := np.flatnonzero(as_long & ~good)):
        good[doubtful] = _equal(*(_as_leaves(words.take(doubtful), language) for words in (leaves, sentences)))
    columns = [pc.if_else(good, one_chunk(column), pa.scalar([], column.type)) for column in table.columns]
    return pa.table(columns, names=table.column_names), ~good


def moved_syntax(key: str, table: pa.Table, move: Move) -> pa.Table:
    if key == "trees":
        return moved_trees(Trees.from_arrow(table), move).to_arrow()
    return pa.table({key: move.tokens(one_chunk(table[key]))})


def _equal(these: pa.Array, those: pa.Array) -> Bools:
    return to_numpy(pc.equal(pc.binary_join(these, " "), pc.binary_join(those, " ")), np.bool_)


def _as_leaves(sentences: pa.Array, language: str) -> pa.Array:
    """Sentences without the differences that a parser may make: case, escapes and kinds of quote."""
    text = pc.utf8_lower(unescape(pc.utf8_upper(pc.binary_join(sentences, " "))))
    text = pc.replace_substring_regex(text, r"\\([/*])", r"\1")
    return Tokenizer(language).given_tokens(pc.replace_substring_regex(text, "``|''|[`'\"‘’“”]", "'"))
