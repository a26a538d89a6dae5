"""The spans of a lattice that have translations, and the future scores of what is not yet translated.

A span is one path, so it has one number of words; that of an offer is the fewest between its nodes. A future score is
the best sum of estimates over spans that lie end to end (Koehn 2004), for each number of words where that matters.
"""

import numpy as np

from mtpipe.core.arrays import Record, as_int
from mtpipe.core.jit import bare_helper, bare_inline
from mtpipe.decode.chart import IMPOSSIBLE
from mtpipe.decode.loading import match_at, options_of
from mtpipe.decode.options import Source, Translations, copy_match, offered_match
from mtpipe.decode.phrase.stacks import TAIL, Choices, Stacks
from mtpipe.decode.ranking import NONE
from mtpipe.grammar.packed import NO_NODE, ROOT, Packed, word_child
from mtpipe.grammar.phrase.reordering import NEXT, PREVIOUS, WIDTH

_KEY_SCALE = np.float32(1 << 24)  # keeps a log probability of -100 or more within an int32


@bare_inline
def reordering(grammar: Packed, rule: int, column: int) -> np.float32:
    """A log probability. As in Moses it is 0 where there is none, as for a copied word."""
    return np.float32(grammar.unscored[rule * WIDTH + column] if rule >= 0 else 0)


@bare_helper
def _add_choices(known: Translations, kept: Choices, limits: Record) -> None:
    """For the options that were ranked since the last call."""
    for place in range(len(kept.choices), len(known.rankings.ranked)):
        ranked, choice = known.rankings.ranked[place], kept.choices[kept.choices.new(1)]
        option = known.loaded.options[ranked.payload]
        rule = known.loaded.rules[option.first_rule]
        for index in range(option.first_rule + 1, option.end_rule):
            rule = known.loaded.rules[index] if known.loaded.rules[index].score > rule.score else rule
        choice.option, choice.rule = ranked.payload, rule.id
        score = rule.score + option.score
        for way in range(NEXT):
            previous, following = (
                reordering(known.grammar, rule.id, PREVIOUS + way),
                reordering(known.grammar, rule.id, NEXT + way),
            )
            choice.score[way] = score + limits.reordering[PREVIOUS + way] * previous
            choice.onward[way], choice.keys[way] = limits.reordering[NEXT + way] * following, following * _KEY_SCALE
        choice.promise = ranked.score - score + max(choice.onward[0], choice.onward[1], choice.onward[2])


@bare_helper
def _give_choices(known: Translations, kept: Choices, stacks: Stacks, limits: Record, match: int) -> None:
    """To the newest span."""
    span = stacks.spans[len(stacks.spans) - 1]
    options = known.rankings.lists[known.rankings.directories[options_of(known, match)].first_list]
    _add_choices(known, kept, limits)
    span.first_choice, span.end_choice, best = options.first, options.end, IMPOSSIBLE
    for place in range(options.first, options.end):
        choice = kept.choices[place]
        best = max(best, max(choice.score[0], choice.score[1], choice.score[2]) + choice.promise)
    span.best = span.score + best
    span.next, stacks.nodes[span.start].spans = stacks.nodes[span.start].spans, len(stacks.spans) - 1


@bare_inline
def _new_span(stacks: Stacks, trie: int, start: int, end: int, words: int) -> Record:
    span = stacks.spans[stacks.spans.new(1)]
    span.trie, span.start, span.end, span.words = trie, start, end, words
    span.word, span.shorter, span.score = NONE, NONE, 0
    return span


@bare_helper
def _find_span(stacks: Stacks, trie: int, start: int, end: int) -> int:
    for index in range(stacks.nodes[end].ending, len(stacks.spans)):
        if stacks.spans[index].start == start and stacks.spans[index].trie == trie:
            return index
    return NONE


@bare_inline
def _fewest_words(stacks: Stacks, source: Source, start: int, end: int) -> int:
    stacks.nodes[start].listed = 0
    for node in range(start + 1, end + 1):
        fewest = as_int(TAIL)
        for at in range(source.first_word[node - 1], source.first_word[node]):
            if source.words[at].start >= start:
                fewest = min(fewest, stacks.nodes[source.words[at].start].listed + 1)
        stacks.nodes[node].listed = fewest
    return min(as_int(stacks.nodes[end].listed), end - start)


@bare_helper
def _extend(
    known: Translations, kept: Choices, stacks: Stacks, limits: Record, source: Source, at: int, end: int, shorter: int
) -> bool:
    """Adds the span that a word makes after a shorter one, if any, and says whether it has rules."""
    word = source.words[at]
    trie, start, words, score = as_int(ROOT), as_int(word.start), 1, known.model.search[0].path_weight * word.score
    if shorter != NONE:
        before = stacks.spans[shorter]
        trie, start, words, score = before.trie, as_int(before.start), before.words + 1, score + before.score
    trie = NO_NODE if trie < 0 else word_child(known.grammar, trie, word.source)
    if trie == NO_NODE:
        return False
    has_rules, rival = known.grammar.nodes[trie].rules > 0, _find_span(stacks, trie, start, end)
    span = _new_span(stacks, trie, start, end, words) if rival == NONE else stacks.spans[rival]
    if rival == NONE or score > span.score:  # of paths with the same words, only the best matters
        span.best += score - span.score
        span.word, span.shorter, span.score = at, shorter, score
    if rival == NONE and has_rules:
        _give_choices(known, kept, stacks, limits, match_at(known, trie))
    return bool(has_rules)


@bare_helper
def find_spans(known: Translations, kept: Choices, stacks: Stacks, limits: Record, source: Source) -> None:
    nodes, offered = stacks.nodes, as_int(NO_NODE - 1)  # that stands for an offer's place in the trie
    for end in range(len(source.first_word)):
        node = nodes[nodes.new(1)]
        node.spans, node.ending, node.moves, node.best = NONE, len(stacks.spans), NONE, IMPOSSIBLE
        for index in range(len(source.offers)):
            start = as_int(source.offers[index].start)
            if source.offers[index].end == end and _find_span(stacks, offered, start, end) == NONE:
                _new_span(stacks, offered, start, end, _fewest_words(stacks, source, start, end))
                _give_choices(known, kept, stacks, limits, offered_match(known, source, start, end))
        for at in range(source.first_word[max(0, end - 1)], source.first_word[end]):
            word = source.words[at]
            for shorter in range(nodes[word.start].ending, nodes[word.start + 1].ending):
                _extend(known, kept, stacks, limits, source, at, end, as_int(shorter))
            has_rules = _extend(known, kept, stacks, limits, source, at, end, as_int(NONE))
            if not has_rules and word.is_offered == 0:
                span = _new_span(stacks, NO_NODE, word.start, end, 1)
                span.word, span.score = at, known.model.search[0].path_weight * word.score
                _give_choices(known, kept, stacks, limits, copy_match(known, word))


@bare_inline
def reach_of(stacks: Stacks, limits: Record, node: int, words: int) -> Record:
    return stacks.reach[node * (limits.max_jump + 1) + words]


@bare_inline
def future_between(stacks: Stacks, limits: Record, start: int, end: int, words: int) -> np.float32:
    """IMPOSSIBLE unless a path of so many words joins the nodes."""
    reach = reach_of(stacks, limits, start, words)
    for place in range(reach.first, reach.end):
        if stacks.stretches[place].end == end:
            return np.float32(stacks.stretches[place].future)
    return IMPOSSIBLE


@bare_inline
def _note_stretch(stacks: Stacks, first: int, end: int, future: np.float32) -> None:
    """In the list that starts at `first`, which has each end once."""
    node = stacks.nodes[end]
    if node.listed < first:
        node.listed = stacks.stretches.new(1)
        stacks.stretches[node.listed].end, stacks.stretches[node.listed].future = end, IMPOSSIBLE
    stacks.stretches[node.listed].future = max(stacks.stretches[node.listed].future, future)


@bare_helper
def find_futures(stacks: Stacks, limits: Record) -> None:
    last = len(stacks.nodes) - 1
    stacks.reach.new(len(stacks.nodes) * (limits.max_jump + 1))
    for start in range(last, -1, -1):
        node = stacks.nodes[start]
        node.rest, node.listed = 0 if start == last else IMPOSSIBLE, NONE
        for words in range(limits.max_jump + 1):
            reach, index = reach_of(stacks, limits, start, words), node.spans
            reach.first = len(stacks.stretches)
            if words == 0:
                _note_stretch(stacks, reach.first, start, np.float32(0))
            while index != NONE:
                span = stacks.spans[index]
                node.rest, index = max(node.rest, span.best + stacks.nodes[span.end].rest), span.next
                if span.words <= words:
                    onward = reach_of(stacks, limits, span.end, words - span.words)
                    for place in range(onward.first, onward.end):
                        stretch = stacks.stretches[place]
                        _note_stretch(stacks, reach.first, stretch.end, span.best + stretch.future)
            reach.end = len(stacks.stretches)
