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
from mtpipe.grammar.rules import Rules
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT, Pairs

_BATCH = 1 << 21  # about how many occurrences are held at a time
_PHRASE = np.dtype(
    [(name, np.int32) for name in ("start", "end", "target_start", "target_end", "label", "links", "tight")]
)
_WORD = np.dtype([(name, np.int32) for name in ("id", "low", "high", "first_link", "first_phrase", "position")])
_UNLINKED = 1 << 30  # as `low`, with -1 as `high`


class _Limits(NamedTuple):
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


class _Shard(Arenas):
    source_offsets = Arena(np.int64)
    source = Arena(np.int32)
    target_offsets = Arena(np.int64)
    target = Arena(np.int32)
    link_offsets = Arena(np.int64)
    links = Arena(np.int32)
    span_labels = Arena(np.int32)  # SpanLabels.table, flat


class _Sentence(Arenas):
    source = Arena(_WORD)  # each word's lowest and highest linked position; one more entry closes the ranges
    target = Arena(_WORD)  # `position` is the word's place in the rule being written
    phrases = Arena(_PHRASE)  # by source start
    gaps = Arena(np.int64)  # the phrases that are now gaps, in source order


class _Found(Arenas):
    source = Arena(np.int32, 8 * _BATCH)
    target = Arena(np.int32, 16 * _BATCH)
    labels = Arena(np.int32, 4 * _BATCH)
    links = Arena(np.int32, 8 * _BATCH)
    ends = Arena([(name, np.int64) for name in (*Rules._fields, "sentence")], 2 * _BATCH)


def extract(pairs: Pairs, links: Ragged, span_labels: I32, settings: Extraction) -> Iterator[tuple[Rules, I32]]:
    """Every occurrence of a rule, in batches, with the row of `pairs` that it is in."""
    edges = settings.unaligned_edges
    limits = _Limits(*(getattr(settings, name) for name in _Limits._fields[:-2]), edges != "none", edges == "all")
    shard = _Shard(
        source_offsets=pairs.source.offsets,
        source=pairs.source.values,
        target_offsets=pairs.target.offsets,
        target=pairs.target.values,
        link_offsets=links.offsets,
        links=links.values,
        span_labels=span_labels.ravel(),
    )
    sentence, done = _Sentence(), 0
    while done < pairs.source.rows:
        found = _Found()
        done = Arenas.retry(lambda: _extract(shard, done, limits, sentence, found), sentence, found)  # noqa: B023
        ends = found.view("ends")
        sides = (Ragged(np.append(0, ends[name]), found.view(name)) for name in Rules._fields)
        yield Rules(*sides), ends["sentence"].astype(np.int32)


@bare_inline
def _read_words(words: Arena, ids: Arena, first: int, last: int) -> None:
    words.truncate(last - first + 1)
    for position in range(last - first + 1):
        word = words[position]
        word.id = ids[first + position] if first + position < last else 0
        word.low, word.high = _UNLINKED, -1


@bare_helper
def _read_pair(shard: _Shard, row: int, pair: _Sentence) -> None:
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
def _find_phrases(shard: _Shard, row: int, pair: _Sentence, limits: _Limits) -> None:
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
def _write_rule(shard: _Shard, row: int, pair: _Sentence, whole: Record, found: _Found) -> None:
    phrases, gaps = pair.phrases, pair.gaps
    first, j = len(found.target), np.int64(whole.target_start)
    while j < whole.target_end:
        symbol, following = np.int64(pair.target[j].id), j + 1
        for k in range(len(gaps)):
            if phrases[gaps[k]].target_start == j:
                symbol, following = ~k, np.int64(phrases[gaps[k]].target_end)
        pair.target[j].position = len(found.target) - first
        found.target.append(symbol)
        j = following

    found.labels.append(whole.label)
    first, i, k = len(found.source), np.int64(whole.start), 0
    while i < whole.end:
        if k < len(gaps) and phrases[gaps[k]].start == i:
            found.source.append(~k)
            found.labels.append(phrases[gaps[k]].label)
            i, k = np.int64(phrases[gaps[k]].end), k + 1
            continue
        for at in range(pair.source[i].first_link, pair.source[i + 1].first_link):
            linked = pair.target[shard.links[at] & LINK_MASK].position
            found.links.append((len(found.source) - first) << LINK_SHIFT | linked)
        found.source.append(pair.source[i].id)
        i += 1

    ends = found.ends[found.ends.new(1)]
    ends.source, ends.target, ends.labels = len(found.source), len(found.target), len(found.labels)
    ends.links, ends.sentence = len(found.links), row


@bare_inline
def _is_rule(pair: _Sentence, whole: Record, limits: _Limits) -> bool:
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
def _fits(pair: _Sentence, whole: Record, gap: Record) -> bool:
    """Whether a phrase pair that starts after the present gaps can be the next one."""
    fits = gap.end <= whole.end and whole.target_start <= gap.target_start and gap.target_end <= whole.target_end
    for k in range(len(pair.gaps) if fits else 0):
        other = pair.phrases[pair.gaps[k]]
        fits &= gap.target_end <= other.target_start or other.target_end <= gap.target_start
    return bool(fits)


@bare_helper
def _write_rules_with_gaps(
    shard: _Shard, row: int, pair: _Sentence, whole: Record, limits: _Limits, found: _Found
) -> None:
    """Tries each choice of gaps, depth first. `hidden` counts the source symbols that the present gaps save."""
    phrases, gaps = pair.phrases, pair.gaps
    candidate, hidden = np.int64(pair.source[whole.start].first_phrase), 0
    while True:
        # A gap that starts here or later would be one source symbol too many.
        beyond = pair.source[min(whole.end, whole.start + hidden + limits.max_source_symbols)].first_phrase
        if candidate < beyond and len(gaps) < limits.max_gaps:
            gap = phrases[candidate]
            if (gap.tight or limits.loose_rules) and _fits(pair, whole, gap):
                gaps.append(candidate)
                if _is_rule(pair, whole, limits):
                    _write_rule(shard, row, pair, whole, found)
                candidate, hidden = np.int64(pair.source[gap.end].first_phrase), hidden + gap.end - gap.start - 1
            else:
                candidate += 1
        elif len(gaps):
            last = gaps[len(gaps) - 1]
            gaps.truncate(len(gaps) - 1)
            candidate, hidden = last + 1, hidden - (phrases[last].end - phrases[last].start - 1)
        else:
            return


@bare_kernel
def _extract(shard: _Shard, row: int, limits: _Limits, pair: _Sentence, found: _Found) -> int:
    """Extracts from this row on until a batch is full, and returns the next row."""
    while row < len(shard.source_offsets) - 1 and len(found.ends) < _BATCH:
        _read_pair(shard, row, pair)
        _find_phrases(shard, row, pair, limits)
        for index in range(len(pair.phrases)):
            whole = pair.phrases[index]
            if whole.end - whole.start <= limits.max_phrase_words:
                _write_rule(shard, row, pair, whole, found)
            if whole.tight or limits.loose_rules:
                _write_rules_with_gaps(shard, row, pair, whole, limits, found)
        row += 1
    return row
