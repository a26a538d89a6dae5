"""Rule extraction (Chiang 2007), with a label on every target span.

- A phrase pair is a source span and a target span with a link between them, and no link from inside to outside.
- A rule is a phrase pair in which smaller ones, which overlap on neither side, have become gaps.
- Every way to choose the phrase pair and its gaps is one occurrence.
Labels play no part in which rules exist, so every labeller covers just what Hiero covers.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import I32, Record
from mtpipe.core.jit import bare_helper, bare_inline, bare_kernel
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.grammar import Extraction
from mtpipe.grammar.bitext import Bitext
from mtpipe.grammar.compact import Compact, header
from mtpipe.grammar.found import BATCH, Found, batches, begin_batch, count_rule
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT, Pairs

_PHRASE = np.dtype(
    [
        ("start", np.int32),  # its source span
        ("end", np.int32),
        ("target_start", np.int32),
        ("target_end", np.int32),
        ("label", np.int32),
        ("links", np.int32),  # how many it has
        ("tight", np.int32),  # the words at its four edges are linked
    ]
)
_WORD = np.dtype(
    [
        ("id", np.int32),
        ("low", np.int32),  # the lowest and highest positions that it is linked to
        ("high", np.int32),
        ("first_link", np.int32),  # of a source word
        ("first_phrase", np.int32),
        ("symbol", np.int32),  # of a target word: its id or, while a rule is written, a gap that starts at it
        ("following", np.int32),  # the word after that symbol
        ("position", np.int32),  # its place in that rule
    ]
)
_UNLINKED = 1 << 30  # as `low`, with -1 as `high`


class Limits(NamedTuple):
    """`Extraction`, for kernels."""

    max_span: int
    max_gaps: int
    max_source_symbols: int
    max_target_symbols: int
    max_phrase_words: int
    adjacent_gaps: bool
    require_link: bool
    abstract_rules: bool
    target_only_rules: bool
    loose_phrases: bool  # rules without gaps may have unaligned edges
    loose_rules: bool  # so may gaps, and rules with gaps

    @staticmethod
    def of(settings: Extraction) -> Limits:
        shared, edges = {name: getattr(settings, name) for name in Limits._fields[:-2]}, settings.unaligned_edges
        return Limits(**shared, loose_phrases=edges != "none", loose_rules=edges == "all")


class Text(Bitext):
    span_labels = Arena(np.int32)  # SpanLabels.table, flat


class Sentence(Arenas):
    source = Arena(_WORD)  # one more entry closes the ranges
    target = Arena(_WORD)
    phrases = Arena(_PHRASE)  # by source start
    gaps = Arena(np.int64)  # the phrases that are now gaps, in source order
    inner = Arena(np.int64)  # the phrases that may become gaps of the present one
    tried = Arena(np.int64)  # for each gap, its place among those


def extract(pairs: Pairs, links: Ragged, span_labels: I32, settings: Extraction) -> Iterator[Compact]:
    """The shard's rules in batches, with a `count`, a `line` and a `corpus`. A rule may come more than once."""
    shard, limits, sentence = Text.of(pairs, links, span_labels.ravel()), Limits.of(settings), Sentence()
    return batches(pairs, lambda row, found: _extract(shard, row, limits, sentence, found), sentence)


@bare_inline
def _read_words(words: Arena, ids: Arena, first: int, last: int) -> None:
    words.truncate(last - first + 1)
    for position in range(last - first + 1):
        word = words[position]
        word.id = word.symbol = ids[first + position] if first + position < last else 0
        word.low, word.high, word.following = _UNLINKED, -1, position + 1


@bare_helper
def read_pair(shard: Text, row: int, pair: Sentence) -> None:
    _read_words(pair.source, shard.source, shard.source_offsets[row], shard.source_offsets[row + 1])
    _read_words(pair.target, shard.target, shard.target_offsets[row], shard.target_offsets[row + 1])
    at = shard.link_offsets[row]
    for i in range(len(pair.source)):
        word = pair.source[i]
        word.first_link = at
        while at < shard.link_offsets[row + 1] and shard.links[at] >> LINK_SHIFT == i:
            j = shard.links[at] & LINK_MASK
            word.low, word.high = min(word.low, j), max(word.high, j)
            pair.target[j].low, pair.target[j].high = min(pair.target[j].low, i), max(pair.target[j].high, i)
            at += 1


@bare_helper
def find_phrases(shard: Text, row: int, pair: Sentence, limits: Limits) -> None:
    """Each source span is paired with the span of its links, and with that grown over unaligned words at its ends."""
    source, target, phrases = pair.source, pair.target, pair.phrases
    phrases.truncate(0)
    for start in range(len(source)):
        source[start].first_phrase = len(phrases)
        low, high = _UNLINKED, -1
        for end in range(start + 1, min(len(source) - 1, start + limits.max_span) + 1):
            low, high = min(low, source[end - 1].low), max(high, source[end - 1].high)
            consistent = 0 <= high < low + limits.max_span
            for j in range(low, high + 1 if consistent else 0):
                consistent &= start <= target[j].low and target[j].high < end
            first = low
            while consistent and first >= 0 and (first == low or target[first].high < 0):
                last = high
                while last < min(len(target) - 1, first + limits.max_span) and (last == high or target[last].high < 0):
                    tight = first == low and last == high and source[start].high >= 0 and source[end - 1].high >= 0
                    if tight or limits.loose_rules or (limits.loose_phrases and end - start <= limits.max_phrase_words):
                        phrase = phrases[phrases.new(1)]
                        phrase.start, phrase.end, phrase.target_start, phrase.target_end = start, end, first, last + 1
                        token = shard.target_offsets[row] + first
                        phrase.label = shard.span_labels[token * limits.max_span + last - first]
                        phrase.links = source[end].first_link - source[start].first_link
                        phrase.tight = tight
                    last += 1
                first -= 1


@bare_helper
def write_rule(shard: Text, row: int, pair: Sentence, whole: Record, found: Found) -> int:
    """Counts the phrase pair with the present gaps, and returns the rule's place in `found`."""
    phrases, gaps, values = pair.phrases, pair.gaps, found.values
    source_length, target_length = whole.end - whole.start, whole.target_end - whole.target_start
    for k in range(len(gaps)):
        gap = phrases[gaps[k]]
        source_length -= gap.end - gap.start - 1
        target_length -= gap.target_end - gap.target_start - 1
        pair.target[gap.target_start].symbol, pair.target[gap.target_start].following = ~k, gap.target_end
    first = values.new(2 + source_length + target_length + len(gaps) + whole.links)
    values[first] = header(source_length, target_length, 1 + len(gaps), 0)
    source, target = first + 1, first + 1 + source_length
    labels = target + target_length
    links = labels + 1 + len(gaps)

    j = np.int64(whole.target_start)
    for position in range(target_length):
        word = pair.target[j]
        values[target + position], following = word.symbol, word.following
        word.position, word.symbol, word.following = position, word.id, j + 1
        j = following
    values[labels] = whole.label
    start, position = np.int64(whole.start), 0
    for k in range(len(gaps) + 1):
        for i in range(start, phrases[gaps[k]].start if k < len(gaps) else whole.end):
            values[source + position] = pair.source[i].id
            for at in range(pair.source[i].first_link, pair.source[i + 1].first_link):
                values[links] = position << LINK_SHIFT | pair.target[shard.links[at] & LINK_MASK].position
                links += 1
            position += 1
        if k < len(gaps):
            values[source + position], values[labels + 1 + k] = ~k, phrases[gaps[k]].label
            start, position = np.int64(phrases[gaps[k]].end), position + 1
    return count_rule(found, first, links, row)


@bare_inline
def _is_rule(pair: Sentence, whole: Record, limits: Limits) -> bool:
    """Whether the phrase pair, with the present gaps, keeps to the limits."""
    source_words, target_words = whole.end - whole.start, whole.target_end - whole.target_start
    links, touching, gaps = np.int64(whole.links), False, len(pair.gaps)
    for k in range(gaps):
        gap = pair.phrases[pair.gaps[k]]
        source_words -= gap.end - gap.start
        target_words -= gap.target_end - gap.target_start
        links -= gap.links
        touching |= k > 0 and pair.phrases[pair.gaps[k - 1]].end == gap.start
    if source_words + gaps > limits.max_source_symbols or target_words + gaps > limits.max_target_symbols:
        return False
    if source_words:
        return (links > 0 or not limits.require_link) and (limits.adjacent_gaps or not touching)
    return limits.target_only_rules if target_words else limits.abstract_rules and gaps > 1


@bare_inline
def _find_inner(pair: Sentence, whole: Record, limits: Limits) -> None:
    first, end = pair.source[whole.start].first_phrase, pair.source[whole.end].first_phrase
    pair.inner.truncate(end - first)
    count = 0
    for index in range(first, end):  # written so that it compiles to no branch
        gap = pair.phrases[index]
        inside = (
            (gap.end <= whole.end) & (whole.target_start <= gap.target_start) & (gap.target_end <= whole.target_end)
        )
        pair.inner[count] = index
        count += inside & ((gap.tight != 0) | limits.loose_rules)
    pair.inner.truncate(count)


@bare_inline
def _is_clear(pair: Sentence, gap: Record) -> bool:
    """Whether a phrase pair overlaps none of the present gaps on the target side."""
    clear = True
    for k in range(len(pair.gaps)):
        other = pair.phrases[pair.gaps[k]]
        clear &= (gap.target_end <= other.target_start) | (other.target_end <= gap.target_start)
    return bool(clear)


@bare_helper
def _write_rules_with_gaps(shard: Text, row: int, pair: Sentence, whole: Record, limits: Limits, found: Found) -> None:
    """Tries each choice of gaps, depth first. `excess` counts the source symbols that further gaps have to save."""
    phrases, gaps, inner = pair.phrases, pair.gaps, pair.inner
    space = 0 if limits.adjacent_gaps or limits.abstract_rules or limits.target_only_rules else 1
    _find_inner(pair, whole, limits)
    place, excess = 0, whole.end - whole.start - limits.max_source_symbols
    while True:
        # A gap that starts from `end - excess` on would be one source symbol too many.
        if place < len(inner) and phrases[inner[place]].start < whole.end - excess:
            gap, is_last = phrases[inner[place]], len(gaps) == limits.max_gaps - 1
            saved = gap.end - gap.start - 1
            place += 1
            if (saved >= excess or not is_last) and _is_clear(pair, gap):
                gaps.append(inner[place - 1])
                if saved >= excess and _is_rule(pair, whole, limits):
                    write_rule(shard, row, pair, whole, found)
                if is_last:
                    gaps.truncate(len(gaps) - 1)
                    continue
                pair.tried.append(place)
                excess -= saved
                while place < len(inner) and phrases[inner[place]].start < gap.end + space:
                    place += 1
        elif len(gaps):
            last = phrases[gaps[len(gaps) - 1]]
            place, excess = pair.tried[len(gaps) - 1], excess + last.end - last.start - 1
            gaps.truncate(len(gaps) - 1)
            pair.tried.truncate(len(gaps))
        else:
            return


@bare_kernel
def _extract(shard: Text, row: int, limits: Limits, pair: Sentence, found: Found) -> int:
    """Extracts from this row on until a batch is full, and returns the next row."""
    begin_batch(found)
    while row < len(shard.source_offsets) - 1 and len(found.count) < BATCH:
        read_pair(shard, row, pair)
        find_phrases(shard, row, pair, limits)
        for index in range(len(pair.phrases)):
            whole = pair.phrases[index]
            if whole.end - whole.start <= limits.max_phrase_words:
                write_rule(shard, row, pair, whole, found)
            if limits.max_gaps and (whole.tight or limits.loose_rules):
                _write_rules_with_gaps(shard, row, pair, whole, limits, found)
        row += 1
    return row
