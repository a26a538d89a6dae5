"""Phrase pairs (Koehn, Och and Marcu 2003), which are the rules without gaps, and their orientations.

An orientation is read from the links at the pair's corners. The corners of the sentence pair count as linked.
"""

from collections.abc import Iterator

import numpy as np

from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import as_int
from mtpipe.core.jit import bare_helper, bare_inline, bare_kernel
from mtpipe.core.settings.grammar import Extraction, Grammar
from mtpipe.grammar.compact import Compact
from mtpipe.grammar.extract import Limits, Sentence, Text, find_phrases, read_pair, write_rule
from mtpipe.grammar.features import X_LABEL
from mtpipe.grammar.found import BATCH, Found, batches, begin_batch
from mtpipe.grammar.kinds import Shard
from mtpipe.grammar.phrase.reordering import COUNTS, DISCONTINUOUS, MONOTONE, NEXT, PREVIOUS, SWAP, WIDTH
from mtpipe.text.pairs import LINK_MASK


class _Seen(Arenas):
    counts = Arena(np.int32, 2 * WIDTH * BATCH)  # for each rule that was found, a row of COUNTS


def extract(shard: Shard, settings: Grammar) -> Iterator[Compact]:
    words, edges = settings.phrase.max_words, settings.unaligned_edges
    limits = Limits.of(Extraction(max_span=words, max_phrase_words=words, unaligned_edges=edges))
    labels = np.full(len(shard.pairs.target.values) * words, X_LABEL, np.int32)
    text, pair, seen = Text.of(shard.pairs, shard.links, labels), Sentence(), _Seen()
    for batch in batches(shard.pairs, lambda row, found: _extract(text, row, limits, pair, found, seen), pair, seen):
        batch.columns.update(zip(COUNTS, seen.view("counts").reshape(-1, WIDTH).T.copy(), strict=True))
        yield batch


@bare_helper
def _linked(text: Text, pair: Sentence, i: int, j: int) -> bool:
    source_words, target_words = len(pair.source) - 1, len(pair.target) - 1
    linked = (i == -1 and j == -1) or (i == source_words and j == target_words)
    if 0 <= i < source_words:
        for at in range(pair.source[i].first_link, pair.source[i + 1].first_link):
            linked |= text.links[at] & LINK_MASK == j
    return linked


@bare_inline
def _orientation(text: Text, pair: Sentence, straight: int, crossed: int, j: int) -> int:
    """Towards the target word j, given the source words that it would be linked to if monotone and if swapped."""
    monotone, swap = _linked(text, pair, straight, j), _linked(text, pair, crossed, j)
    return DISCONTINUOUS if monotone == swap else MONOTONE if monotone else SWAP


@bare_kernel
def _extract(text: Text, row: int, limits: Limits, pair: Sentence, found: Found, seen: _Seen) -> int:
    """Extracts from this row on until a batch is full, and returns the next row."""
    begin_batch(found)
    seen.counts.truncate(0)
    while row < len(text.source_offsets) - 1 and len(found.count) < BATCH:
        read_pair(text, row, pair)
        find_phrases(text, row, pair, limits)
        for index in range(len(pair.phrases)):
            phrase = pair.phrases[index]
            first = WIDTH * write_rule(text, row, pair, phrase, found)
            while len(seen.counts) < first + WIDTH:
                seen.counts.append(0)
            left, right = phrase.start - 1, as_int(phrase.end)
            seen.counts[first + PREVIOUS + _orientation(text, pair, left, right, phrase.target_start - 1)] += 1
            seen.counts[first + NEXT + _orientation(text, pair, right, left, as_int(phrase.target_end))] += 1
        row += 1
    return row
