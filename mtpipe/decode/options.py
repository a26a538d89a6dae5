"""Rules as the search uses them, made ready when a sentence first reaches their trie node and kept for later ones.

An *option* is one translation of a source side, with all the rules that differ from it only in their labels. The
language model scores each of its runs of words once, and the search joins states for the option, not for each rule.
With strict matching the rules of an option also share their gaps' labels, and options are filed under those labels.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import Record, as_int
from mtpipe.core.hashing import mix
from mtpipe.core.jit import bare_helper, bare_inline
from mtpipe.decode import ranking
from mtpipe.decode.opening import ANYWHERE, MEMO, MEMO_SIZE, opening_gain
from mtpipe.decode.ranking import NONE, Rankings
from mtpipe.grammar.packed import Packed
from mtpipe.lm.state import STATE, UNKNOWN_WORD, Scorer, clear, join, start

ANY = -1  # the label of a gap that takes anything, and of every rule in a grammar without labels
COPY, BEGIN, FIRST_GLUE, GLUE, END = range(-5, 0)  # the ids of the decoder's own rules
_BUCKETS, _RUNS = 1 << 18, 1 << 16
_JOIN_GAIN = np.float32(0.43)  # about what the language model gains, in base 10, where a good option meets a gap

SEARCH = np.dtype(
    [(name, np.float32) for name in ("lm_weight", "unknown_weight", "glue_score", "copy_score", "beam")]
    + [(name, np.int32) for name in ("pop_limit", "max_span", "max_chain")]
    + [(flag, np.int32) for flag in ("labelled", "strict", "copy_all", "multi_pass")]
    + [("begin", np.int32), ("end", np.int32)]  # the LM's indices of <s> and </s>
)
_OPTION = np.dtype(
    [
        ("lm", np.float32),  # of its own words
        ("unknown", np.int32),  # how many of those the LM lacks
        ("reorders", np.int32),  # whether its gaps change their order
        ("mismatch", np.float32),  # the score of a wrong label in one of its gaps
        *((f"{bound}_{what}", np.int32) for what in ("piece", "rule", "symbol") for bound in ("first", "end")),
    ]
)
_RUN = np.dtype([("key", np.uint64), ("state", np.int32), ("lm", np.float32), ("unknown", np.int64)])
_RULE = np.dtype([("id", np.int64), ("score", np.float32), ("first_label", np.int32)])


class Model(Arenas):
    search = Arena(SEARCH)  # one record; `lm_weight` is for base 10
    weights = Arena(np.float32)  # of the grammar's real features
    tally_weights = Arena(np.float32)
    mismatch = Arena(np.float32)  # its score, by whether the rule reorders; -inf if matching is strict
    copy_labels = Arena(np.int32)  # those that a copied word has


class Options(Arenas):
    options = Arena(_OPTION, 1 << 22)
    pieces = Arena(np.int32, 1 << 24)  # an option's target side: the state of a run of words, or ~k for a gap
    states = Arena(STATE, 1 << 20)
    run = Arena(np.int32)  # the LM indices of the run of words being read
    runs = Arena(_RUN, _RUNS)  # recent runs, by hash
    symbols = Arena(np.int32, 1 << 24)  # its target side, word by word
    rules = Arena(_RULE, 1 << 22)
    labels = Arena(np.int32, 1 << 24)  # a rule's left-hand side, then its gaps'
    buckets = Arena(np.int32, _BUCKETS)  # a chained hash table of `nodes`
    nodes = Arena([("node", np.int64), ("directory", np.int32), ("next", np.int32)], 1 << 19)
    openings = Arena(MEMO, MEMO_SIZE)
    own = Arena(np.int32)  # the directory of each of the decoder's own rules, by id - BEGIN


class Translations(NamedTuple):
    """All that the search knows of the model."""

    grammar: Packed
    lm: Scorer
    model: Model
    loaded: Options
    rankings: Rankings  # of options


@bare_inline
def local_score(search: Record, option: Record, gain: np.float32) -> np.float32:
    """What the language model adds for an option's own words, and the `gain` from joining them to its gaps."""
    return np.float32(search.lm_weight * (option.lm + gain) + search.unknown_weight * np.float32(option.unknown))


@bare_inline
def promise(known: Translations, state: Record, chance: np.float32) -> np.float32:
    gain = opening_gain(known.lm, known.loaded.openings, known.loaded.states[0], state, chance)
    return np.float32(known.model.search[0].lm_weight * gain)


@bare_helper
def _new_option(loaded: Options) -> Record:
    option = loaded.options[loaded.options.new(1)]
    option.lm = option.unknown = option.reorders = option.mismatch = 0
    option.first_piece = option.end_piece = len(loaded.pieces)
    option.first_rule = option.end_rule = len(loaded.rules)
    option.first_symbol = option.end_symbol = len(loaded.symbols)
    return option


@bare_helper
def _add_run(loaded: Options, lm: Scorer, option: Record) -> None:
    """Appends the words in `loaded.run`, if any, as one piece. Most runs are in many rules, and share one state."""
    key = np.uint64(len(loaded.run))
    for at in range(len(loaded.run)):
        key = mix(key, loaded.run[at])
    known = loaded.runs[as_int(mix(key, 0)) & (_RUNS - 1)]
    if len(loaded.run):
        if known.key != key:
            known.key, known.state, known.lm, known.unknown = key, loaded.states.new(2), 0, 0
            clear(loaded.states[known.state])
            for at in range(len(loaded.run)):
                known.lm += start(lm, loaded.states[known.state + 1], as_int(loaded.run[at]))
                known.lm += join(lm, loaded.states[known.state], loaded.states[known.state + 1])
                known.unknown += loaded.run[at] == UNKNOWN_WORD
            loaded.states.truncate(known.state + 1)
        loaded.pieces.append(known.state)
        option.lm, option.unknown = option.lm + known.lm, option.unknown + known.unknown
        loaded.run.truncate(0)
    option.end_piece = len(loaded.pieces)


@bare_inline
def _add_symbol(loaded: Options, lm: Scorer, option: Record, symbol: int, index: int) -> None:
    """Appends a gap, or a word that the language model knows by `index`. `_add_run` must follow the last one."""
    loaded.symbols.append(symbol)
    option.end_symbol += 1
    if symbol >= 0:
        loaded.run.append(index)
    else:
        _add_run(loaded, lm, option)
        loaded.pieces.append(symbol)


@bare_inline
def _add_rule(loaded: Options, option: Record, rule_id: int, score: np.float32) -> None:
    """The caller then appends the rule's labels."""
    rule = loaded.rules[loaded.rules.new(1)]
    rule.id, rule.score, rule.first_label = rule_id, score, len(loaded.labels)
    option.end_rule += 1


@bare_helper
def _finish_own(known: Translations, option: Record, rule_id: int, score: np.float32, gaps: int) -> int:
    """Gives the last option a rule of the decoder's own, and returns a directory of just that option."""
    for k in range(len(known.model.copy_labels) if rule_id == COPY else 1):
        _add_rule(known.loaded, option, rule_id, score)
        for _ in range(1 + gaps):
            known.loaded.labels.append(known.model.copy_labels[k] if rule_id == COPY else ANY)
    ranking.begin(known.rankings, as_int(1))
    estimate = score + local_score(known.model.search[0], option, np.float32(0))
    ranking.add(known.rankings, as_int(ANY), estimate, len(known.loaded.options) - 1)
    ranking.finish(known.rankings)
    return len(known.rankings.directories) - 1


@bare_helper
def copy_option(known: Translations, word: int, index: int) -> int:
    """A directory with the option of copying a source word to the output."""
    search, option = known.model.search[0], _new_option(known.loaded)
    _add_symbol(known.loaded, known.lm, option, word, index)
    _add_run(known.loaded, known.lm, option)
    return _finish_own(known, option, as_int(COPY), search.copy_score, as_int(0))


@bare_helper
def reset(known: Translations) -> None:
    """Readies empty arenas. A sentence is BEGIN, then FIRST_GLUE and GLUE over its pieces from the left, then END."""
    loaded, lm, search = known.loaded, known.lm, known.model.search[0]
    loaded.buckets.fill(_BUCKETS, NONE)
    for _ in range(_RUNS):
        loaded.runs[loaded.runs.new(1)].key = 0
    for _ in range(MEMO_SIZE):
        loaded.openings[loaded.openings.new(1)].key = 0
    for rule_id in range(BEGIN, 0):
        option, gaps = _new_option(loaded), 0 if rule_id == BEGIN else 1 if rule_id == END else 2
        for k in range(gaps):
            _add_symbol(loaded, lm, option, ~k, k)
        if gaps < 2:
            loaded.run.append(search.end if gaps else search.begin)
        _add_run(loaded, lm, option)
        if rule_id == BEGIN:  # <s> is given, nothing comes before it, and its state is the first
            option.lm, loaded.states[0].left_length, loaded.states[0].closed = 0, 0, True
        score = search.glue_score if rule_id == GLUE else np.float32(0)
        loaded.own.append(_finish_own(known, option, rule_id, score, gaps))


@bare_inline
def _same_rows(offsets: Arena, values: Arena, row: int, skip: int) -> bool:
    """Whether a row equals the one before it, apart from their first `skip` values."""
    length = offsets[row + 1] - offsets[row]
    same = length == offsets[row] - offsets[row - 1]
    for at in range(offsets[row] + skip, offsets[row + 1] if same else 0):
        same &= values[at] == values[at - length]
    return bool(same)


@bare_helper
def _load_option(known: Translations, first: int, limit: int) -> int:
    """Loads and ranks the option that starts at rule `first`, and returns the rule after it."""
    grammar, loaded, search = known.grammar, known.loaded, known.model.search[0]
    weights, tally_weights = known.model.weights, known.model.tally_weights
    option, expected = _new_option(loaded), ~0
    for at in range(grammar.target_offsets[first], grammar.target_offsets[first + 1]):
        symbol = as_int(grammar.target[at])
        _add_symbol(loaded, known.lm, option, symbol, as_int(known.lm.index_of[max(symbol, 0)]))
        if symbol < 0:
            option.reorders, expected = option.reorders | (symbol != expected), expected - 1
    _add_run(loaded, known.lm, option)
    option.mismatch = known.model.mismatch[option.reorders]
    rule, best = first, np.float32(-np.inf)
    while rule == first or (
        rule < limit
        and _same_rows(grammar.target_offsets, grammar.target, rule, 0)
        and (not search.strict or _same_rows(grammar.label_offsets, grammar.labels, rule, 1))
    ):
        score = np.float32(0)
        for k in range(len(weights)):
            score += weights[k] * grammar.features[rule * len(weights) + k]
        for k in range(len(tally_weights)):
            score += tally_weights[k] * np.float32(grammar.tallies[rule * len(tally_weights) + k])
        _add_rule(loaded, option, rule, score)
        for at in range(grammar.label_offsets[rule], grammar.label_offsets[rule + 1]):
            loaded.labels.append(grammar.labels[at] if search.labelled else ANY)
        rule, best = rule + 1, max(best, score)
    key = as_int(0)
    for at in range(grammar.label_offsets[first] + 1, grammar.label_offsets[first + 1] if search.strict else 0):
        key = as_int(mix(key, grammar.labels[at]))
    estimate = best + local_score(
        search, option, _JOIN_GAIN * np.float32(max(0, option.end_piece - option.first_piece - 1))
    )
    if option.end_piece > option.first_piece and loaded.pieces[option.first_piece] >= 0:
        estimate += promise(known, loaded.states[loaded.pieces[option.first_piece]], ANYWHERE)
    ranking.add(known.rankings, key, estimate, len(loaded.options) - 1)
    return rule


@bare_inline
def _note_gap_labels(known: Translations, directory: Record, gaps: int) -> None:
    """Copies each list's gap labels side by side, for the search to scan, and makes their place the list's key."""
    loaded, rankings = known.loaded, known.rankings
    for index in range(directory.first_list, directory.end_list):
        rule = loaded.rules[loaded.options[rankings.ranked[rankings.lists[index].first].payload].first_rule]
        rankings.lists[index].key = len(loaded.labels)
        for k in range(gaps):
            loaded.labels.append(loaded.labels[rule.first_label + 1 + k])


@bare_helper
def options_at(known: Translations, node: int) -> int:
    """The directory of a trie node's options."""
    loaded, bucket = known.loaded, as_int(mix(0, node)) & (_BUCKETS - 1)
    at = loaded.buckets[bucket]
    while at != NONE:
        if loaded.nodes[at].node == node:
            return as_int(loaded.nodes[at].directory)
        at = loaded.nodes[at].next
    stored = known.grammar.nodes[node]
    directory = ranking.begin(known.rankings, stored.rules if known.model.search[0].strict else 1)
    rule, limit = stored.first_rule, stored.first_rule + stored.rules
    while rule < limit:
        rule = _load_option(known, rule, limit)
    ranking.finish(known.rankings)
    if known.model.search[0].strict:
        _note_gap_labels(known, known.rankings.directories[directory], stored.gaps)
    entry = loaded.nodes[loaded.nodes.new(1)]
    entry.node, entry.directory, entry.next = node, directory, loaded.buckets[bucket]
    loaded.buckets[bucket] = len(loaded.nodes) - 1
    return directory
