"""From users' lattices, or from the segmentations of a sentence, to lattices of tokens that the decoders can afford."""

import math
from collections.abc import Container, Iterator, Sequence
from itertools import accumulate, chain, pairwise

import numpy as np
import pyarrow as pa
import regex

from mtpipe.core.settings.decode import Search
from mtpipe.model.encoding import pieces
from mtpipe.text.case import first_words
from mtpipe.text.graphs import WordGraph
from mtpipe.text.pipeline import TextPipeline
from mtpipe.unknown.glossary import Token

MOST_ARCS = 2000  # in a piece
MOST_WALKS = 50_000  # sequences of nodes that `_HOPS` arcs join: the matches of rules grow as these do
_HOPS = 4
_LONGEST_WORD = 8  # characters, in another segmentation
_OTHER_WORD = -1.0  # the score of a word that the tokenizer did not give
_HAN = regex.compile(r"\p{Han}+")


def token_lattices(graphs: Sequence[WordGraph], text: TextPipeline, search: Search) -> Iterator[list[WordGraph]]:
    """The pieces of each lattice, with no empty arcs."""
    words = list(dict.fromkeys(chain.from_iterable(graph.words for graph in graphs)))
    cut = text.options.tokenizer("source").tokens(words).to_pylist()
    spellings = {word: tokens or [""] for word, tokens in zip(words, cut, strict=True)}
    casing = _Casing(list(dict.fromkeys(chain.from_iterable(spellings.values()))), text)
    for graph in graphs:
        if search.min_posterior and graph.words:
            graph = graph.keeping(graph.log_posteriors() >= math.log(search.min_posterior))
        graph = casing.apply(graph.respelt(list(map(spellings.__getitem__, graph.words))))
        parts = _pieces(graph, search.max_length) if any(graph.words) else []
        yield [_affordable(_affordable(part).without_empty_arcs().distinct()) for part in parts]


class _Casing:
    """A word is the first of its sentence if it is so on some path."""

    def __init__(self, tokens: list[str], text: TextPipeline) -> None:
        words, lists = pa.array(tokens, pa.string()), pa.list_(pa.string())
        forms = [text.cased(words, np.full(len(tokens), first), "source").to_pylist() for first in (False, True)]
        self._numbers, self._forms = {token: at for at, token in enumerate(tokens)}, np.array(forms, object)
        self._is_word = first_words(pa.array([[token] for token in tokens], lists))
        self._is_stop = first_words(pa.array([["a", token, "a"] for token in tokens], lists))[2::3]

    def apply(self, graph: WordGraph) -> WordGraph:
        numbers = np.array(list(map(self._numbers.__getitem__, graph.words)), np.int64)
        first = graph.after(self._is_stop[numbers], self._is_word[numbers]) & self._is_word[numbers]
        return graph._replace(words=self._forms[first.astype(np.int64), numbers].tolist())


def _pieces(graph: WordGraph, limit: int) -> list[WordGraph]:
    """Cut where the sentence on its best path would be. Arcs that pass a cut are lost."""
    if len(graph.words) <= limit:
        return [graph]
    path = graph.best_path()
    spoken = [arc for arc in path.tolist() if graph.words[arc]]
    starts = list(accumulate(map(len, pieces([Token(graph.words[arc]) for arc in spoken], limit))))[:-1]
    cuts = pairwise([0, *np.searchsorted(path, [spoken[at] for at in starts]).tolist(), len(path)])
    nodes = [int(graph.start[path[at]]) for first, end in cuts for at in range(first, end, MOST_ARCS)]
    return [graph.between(first, last) for first, last in pairwise([*nodes, graph.last])]


def _affordable(graph: WordGraph) -> WordGraph:
    """Halves the arcs beside the best path, by posterior, until it is within the limits."""
    while len(graph.words) > graph.last and (len(graph.words) > MOST_ARCS or _walks(graph) > MOST_WALKS):
        posteriors, path = graph.log_posteriors(), graph.best_path()
        posteriors[path] = -np.inf
        kept = np.zeros(len(posteriors), np.bool_)
        kept[np.argsort(-posteriors, kind="stable")[: (len(kept) - len(path)) // 2]] = True
        graph = graph.keeping(kept)
    return graph


def _walks(graph: WordGraph) -> float:
    if math.comb(graph.last + 1, _HOPS + 1) <= MOST_WALKS:
        return 0
    start, end = np.divmod(np.unique(graph.start * (graph.last + 1) + graph.end), graph.last + 1)
    walks = np.ones(graph.last + 1)
    for _ in range(_HOPS):
        walks = np.bincount(end, walks[start], graph.last + 1).astype(float)
    return float(walks.sum())


def segmentations(tokens: list[Token], known: Container[str] | None) -> tuple[WordGraph, list[Token]]:
    """A sentence's tokens, with its Chinese characters and the known words that they spell. Also each arc's token.

    With no words `known`, any run of characters may be one.
    """
    units = [list(token.text) if _HAN.fullmatch(token.text) and not token.terms else [" "] for token in tokens]
    text, nodes = "".join(chain.from_iterable(units)), [0, *accumulate(map(len, units))]
    arcs = {(end, start): (token, 0.0) for (start, end), token in zip(pairwise(nodes), tokens, strict=True)}
    for run in _HAN.finditer(text):
        for start in range(*run.span()):
            for end in range(start + 1, min(start + _LONGEST_WORD, run.end()) + 1):
                if end == start + 1 or known is None or text[start:end] in known:
                    arcs.setdefault((end, start), (Token(text[start:end]), _OTHER_WORD))
    spans = sorted(arcs)
    found, scores = [arcs[span][0] for span in spans], np.array([arcs[span][1] for span in spans])
    ends, starts = np.array(spans, np.int64).T.copy()
    return WordGraph([token.text for token in found], starts, ends, scores), found
