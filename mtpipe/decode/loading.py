"""From a trie node to its options, in two steps, each kept for later sentences.

- When parsing first reaches a node, just its first translations are scored. They are its commonest, and the best of
  them stands for the node in the first pass.
- All its options are loaded and ranked only if the second pass asks for them, which for most nodes it never does.
"""

import numpy as np

from mtpipe.core.arenas import Arena
from mtpipe.core.arrays import Record, as_int
from mtpipe.core.hashing import mix
from mtpipe.core.jit import bare_helper, bare_inline
from mtpipe.decode import ranking
from mtpipe.decode.opening import ANYWHERE
from mtpipe.decode.options import (
    ANY,
    BUCKETS,
    Translations,
    add_rule,
    add_symbol,
    end_run,
    new_match,
    new_option,
    promise,
)
from mtpipe.decode.ranking import NONE
from mtpipe.grammar.packed import Packed

_GLANCE = 3  # translations that the first pass looks at
_JOIN_GAIN = np.float32(0.43)  # about what the language model gains, in base 10, where a good option meets a gap


@bare_inline
def repeats_target(grammar: Packed, rule: int) -> bool:
    """Whether a rule has the target side of the one before it."""
    offsets = grammar.target_offsets
    length = offsets[rule + 1] - offsets[rule]
    same = length == offsets[rule] - offsets[rule - 1]
    for at in range(offsets[rule], offsets[rule + 1] if same else 0):
        same &= grammar.target[at] == grammar.target[at - length]
    return bool(same)


@bare_inline
def _dot(weights: Arena, table: Arena, row: int) -> np.float32:
    """Four sums side by side, in an order that is the same on every processor."""
    first = row * len(weights)
    a = b = c = d = np.float32(0)
    for k in range(0, len(weights) - 3, 4):
        a += weights[k] * np.float32(table[first + k])
        b += weights[k + 1] * np.float32(table[first + k + 1])
        c += weights[k + 2] * np.float32(table[first + k + 2])
        d += weights[k + 3] * np.float32(table[first + k + 3])
    for k in range(len(weights) & ~3, len(weights)):
        a += weights[k] * np.float32(table[first + k])
    return (a + b) + (c + d)


@bare_helper
def _rule_score(known: Translations, rule: int) -> np.float32:
    grammar, model = known.grammar, known.model
    score = _dot(model.weights, grammar.features, rule) + _dot(model.tally_weights, grammar.tallies, rule)
    lhs = grammar.labels[grammar.label_offsets[rule]] if len(model.label_weights) else 0
    if lhs < len(model.label_weights):
        score += model.label_weights[lhs]
    return score


@bare_helper
def _load_target(known: Translations, rule: int) -> np.float32:
    """Adds an option with a rule's target side and no rules, and returns an estimate of what that side will score."""
    grammar, loaded = known.grammar, known.loaded
    option, expected = new_option(loaded), ~0
    for at in range(grammar.target_offsets[rule], grammar.target_offsets[rule + 1]):
        symbol = as_int(grammar.target[at])
        add_symbol(known, option, symbol, as_int(known.lm.index_of[max(symbol, 0)]))
        if symbol < 0:
            option.reorders, expected = option.reorders | (symbol != expected), expected - 1
    end_run(known, option)
    option.mismatch = known.model.mismatch[option.reorders]
    joins = np.float32(max(0, option.end_piece - option.first_piece - 1))
    estimate = option.score + known.model.search[0].lm_weight * _JOIN_GAIN * joins
    if option.end_piece > option.first_piece and loaded.pieces[option.first_piece] >= 0:
        estimate += promise(known, loaded.states[loaded.pieces[option.first_piece]], ANYWHERE)
    return np.float32(estimate)


@bare_inline
def _end_of_translation(known: Translations, rule: int, limit: int) -> int:
    rule += 1
    while rule < limit and repeats_target(known.grammar, rule):
        rule += 1
    return rule


@bare_helper
def _glance(known: Translations, stored: Record) -> np.float32:
    loaded, best = known.loaded, np.float32(-np.inf)
    first, limit = stored.first_rule, stored.first_rule + stored.rules
    for _ in range(_GLANCE):
        if first < limit:
            end, words = _end_of_translation(known, first, limit), _load_target(known, first)
            for rule in range(first, end):
                best = max(best, words + _rule_score(known, rule))
            first, option = end, loaded.options[len(loaded.options) - 1]
            loaded.pieces.truncate(option.first_piece)
            loaded.symbols.truncate(option.first_symbol)
            loaded.options.truncate(len(loaded.options) - 1)
    return best


@bare_helper
def match_at(known: Translations, node: int) -> int:
    """The match of a trie node that has rules."""
    loaded, bucket = known.loaded, as_int(mix(0, node)) & (BUCKETS - 1)
    at = as_int(loaded.buckets[bucket])
    while at != NONE:
        if loaded.matches[at].node == node:
            return at
        at = as_int(loaded.matches[at].next)
    at = new_match(loaded, node, _glance(known, known.grammar.nodes[node]), NONE)
    loaded.matches[at].next, loaded.buckets[bucket] = loaded.buckets[bucket], at
    return at


@bare_helper
def load_option(known: Translations, first: int, end: int) -> None:
    """Adds rules that have one target side to the open directory."""
    grammar, loaded, labelled = known.grammar, known.loaded, known.model.search[0].labelled
    words, best = _load_target(known, first), np.float32(-np.inf)
    for rule in range(first, end):
        score = _rule_score(known, rule)
        add_rule(loaded, loaded.options[len(loaded.options) - 1], rule, score)
        for at in range(grammar.label_offsets[rule], grammar.label_offsets[rule + 1]):
            loaded.labels.append(grammar.labels[at] if labelled else ANY)
        best = max(best, score)
    ranking.add(known.rankings, as_int(ANY), words + best, len(loaded.options) - 1)


@bare_helper
def options_of(known: Translations, index: int) -> int:
    """The directory of a match's options, which has one list."""
    match = known.loaded.matches[index]
    if match.directory == NONE:
        stored = known.grammar.nodes[match.node]
        match.directory = ranking.begin(known.rankings, as_int(1))
        first, limit = stored.first_rule, stored.first_rule + stored.rules
        while first < limit:
            end = _end_of_translation(known, first, limit)
            load_option(known, first, end)
            first = end
        ranking.finish(known.rankings)
    return as_int(match.directory)
