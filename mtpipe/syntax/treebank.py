"""Treebank files, and what the parser is to learn from them."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import I32, I64, offsets_of, to_numpy
from mtpipe.core.errors import InputError
from mtpipe.syntax.chart import Spans, binarised
from mtpipe.syntax.layout import layout
from mtpipe.syntax.network.tape import IGNORED
from mtpipe.syntax.penn import read_trees, split_trees
from mtpipe.syntax.trees import Trees
from mtpipe.text.reading import read_lines

log = logging.getLogger(__name__)


class Treebank(NamedTuple):
    trees: Trees
    words: pa.ListArray
    file: I64  # of each tree

    @staticmethod
    def read(paths: Sequence[Path | str]) -> Treebank:
        """The well-formed trees of Penn-style files."""
        texts = [[text for _, text in split_trees(read_lines(path), str(path)) if text] for path in paths]
        trees, words = read_trees([text for some in texts for text in some])
        file, good = np.repeat(np.arange(len(paths)), [len(some) for some in texts]), np.diff(trees.nodes.offsets) > 0
        for path, some, kept in zip(paths, texts, np.bincount(file[good], minlength=len(paths)), strict=True):
            if 2 * kept <= len(some):
                raise InputError(f"{path} is not a treebank. Give trees such as (S (NP (NNS Cats)) (VP (VBP nap))).")
            if kept < len(some):
                log.info(f"{path}: left out {len(some) - kept:,} failed or malformed trees of {len(some):,}.")
        return Treebank(Trees.from_arrow(trees.to_arrow().filter(good)), words.filter(good), file[good])


class Answers(NamedTuple):
    """A treebank as the network's targets. What only the extra files have is IGNORED, or else no phrase at all."""

    offsets: I64  # each sentence's first token
    tags: list[str]
    tag: I32  # of each token
    chains: list[list[str]]
    spans: Spans  # as `binarised` lays them out


def answers(trees: Trees, main_trees: int) -> Answers:
    """The first `main_trees` decide which tags, phrases and chains of phrases there are."""
    where, names = layout(trees.nodes), pa.array(trees.labels, pa.string()).take(trees.nodes.label)
    main = where.tree < main_trees
    tags = names.filter(where.is_tag & main).unique()
    known = where.is_phrase & np.isin(trees.nodes.label, trees.nodes.label[where.is_phrase & main])
    start, end = where.start[known].astype(np.int32), where.end[known].astype(np.int32)
    outermost = np.flatnonzero((np.diff(start, prepend=-1) != 0) | (np.diff(end, prepend=-1) != 0))
    bounds = pa.array(offsets_of(np.diff(outermost, append=len(start))), pa.int32())
    chain = pc.binary_join(pa.ListArray.from_arrays(bounds, names.filter(known)), " ")
    chains = pa.concat_arrays([pa.array([""]), chain.filter(main[known][outermost]).unique()])
    spans = binarised(where.offsets, Spans(start[outermost], end[outermost], _numbered(chain, chains)))
    tag = _numbered(names.filter(where.is_tag), tags)
    return Answers(where.offsets, tags.to_pylist(), tag, [c.split(" ") if c else [] for c in chains.to_pylist()], spans)


def _numbered(names: pa.Array, known: pa.Array) -> I32:
    return to_numpy(pc.fill_null(pc.index_in(names, value_set=known), IGNORED), np.int32)
