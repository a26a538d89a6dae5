"""The input that a grammar is filtered to: sentences or lattices, as the model's tokens."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I64, offsets_of, rows_of
from mtpipe.core.settings.decode import Search
from mtpipe.grammar.matching import IndexedText
from mtpipe.model.lattices import segmentations, token_lattices
from mtpipe.text.graphs import WordGraph
from mtpipe.text.pipeline import TextPipeline
from mtpipe.text.plf import is_plf, read_plf
from mtpipe.text.reading import read_sentences
from mtpipe.text.tokens import lengths_of
from mtpipe.text.vocabulary import encode
from mtpipe.unknown.glossary import Token


class Filter(NamedTuple):
    words: pa.ListArray  # of each line's arcs
    start: I64  # each arc's nodes in its line
    end: I64
    lattices: list[WordGraph] | None = None  # if the input is not text

    @staticmethod
    def read(path: str, encoding: str, text: TextPipeline, search: Search, for_peer: bool = False) -> Filter:
        """Unless it is for another toolkit, Chinese words become a lattice of all the ways to cut them."""
        lines = list(read_sentences(path, encoding))
        if is_plf(path):
            graphs = list(map(WordGraph.chained, token_lattices(list(read_plf(lines, path)), text, search)))
        elif text.options.chinese == "jieba" and not for_peer:
            sentences = filter(None, text.source_tokens(lines).to_pylist())
            graphs = [segmentations(list(map(Token, words)), None)[0] for words in sentences]
        else:
            words = text.source_tokens(lines)
            offsets = offsets_of(lengths_of(words))
            start = np.arange(offsets[-1]) - offsets[rows_of(offsets)]
            return Filter(words, start, start + 1)
        start, end = (_end_to_end([getattr(graph, name) for graph in graphs]) for name in ("start", "end"))
        return Filter(pa.array([graph.words for graph in graphs], pa.list_(pa.string())), start, end, graphs)

    @staticmethod
    def joined(parts: Sequence[Filter]) -> Filter:
        words, starts, ends, _ = zip(*parts, strict=True)
        same = [some.cast(pa.list_(pa.string())) for some in words]
        return Filter(pa.concat_arrays(same), _end_to_end(starts), _end_to_end(ends))

    def indexed(self, vocabulary: pa.Array) -> IndexedText:
        return IndexedText.of(encode(self.words, vocabulary), self.start, self.end, len(vocabulary))


def _end_to_end(arrays: Sequence[I64]) -> I64:
    return np.concatenate([np.zeros(0, np.int64), *arrays])
