"""Rules as a search uses them: scored under the weights, with their words scored by the language models.

An *option* is one translation of a source side, with all the rules that differ from it only in their labels. The
language model scores each of its runs of words once, and the search joins states for the option, not for each rule.
A *match* is what a source side, a copied word or a span's offers can become: a directory of options.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.core.address_space import roomy
from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import Record, as_int
from mtpipe.core.hashing import mix
from mtpipe.core.jit import bare_helper, bare_inline
from mtpipe.decode import ranking
from mtpipe.decode.lattice import WORD
from mtpipe.decode.opening import MEMO, MEMO_SIZE, opening_gain
from mtpipe.decode.ranking import NONE, Rankings
from mtpipe.grammar.packed import NO_NODE, Packed
from mtpipe.lm.state import STATE, UNKNOWN_WORD, Scorer, close_left, join, new_state, start

ANY = -1  # the label of a gap that takes anything, and of every rule in a grammar without labels
# The ids of the decoder's own rules. Offers count down from the first. TOP takes the whole input under the goal label.
FIRST_OFFER, COPY, BEGIN, FIRST_GLUE, TOP, GLUE, END = range(-7, 0)
BUCKETS, _RUNS = 1 << 16, 1 << 16

SEARCH = np.dtype(
    [(name, np.float32) for name in ("lm_weight", "unknown_weight", "path_weight", "beam")]
    + [(name, np.float32) for name in ("glue_score", "copy_score", "top_score")]
    + [(name, np.int32) for name in ("pop_limit", "max_span", "max_chain", "goal")]
    + [(flag, np.int32) for flag in ("labelled", "strict", "copy_all", "multi_pass")]
    + [("reach", np.int32)]  # the most positions that `max_span` words of this lattice may pass
    + [("every_word", np.int32)]  # whether the rules of a single word are tried whatever their slack
    + [("begin", np.int32), ("end", np.int32)]  # the LM's indices of <s> and </s>
)
OFFER = np.dtype([*((name, np.int32) for name in ("start", "end", "first_word", "end_word")), ("score", np.float32)])
_OPTION = np.dtype(
    [
        ("score", np.float32),  # of its own words: by the language models, and by any weights that words have
        ("reorders", np.int32),  # whether its gaps change their order
        ("mismatch", np.float32),  # the score of a wrong label in one of its gaps
        *((f"{bound}_{what}", np.int32) for what in ("piece", "rule", "symbol") for bound in ("first", "end")),
    ]
)
_RUN = np.dtype([("key", np.uint64), ("state", np.int32), ("score", np.float32)])
_RULE = np.dtype([("id", np.int64), ("score", np.float32), ("first_label", np.int32)])
_MATCH = np.dtype(
    [
        ("node", np.int64),  # in the trie
        ("best", np.float32),  # an estimate of its best option's score
        ("directory", np.int32),  # NONE until it is loaded
        ("next", np.int32),  # in its bucket
    ],
    align=True,
)


class Model(Arenas):
    search = Arena(SEARCH)  # one record; `lm_weight` is the sum of the models', for base 10
    weights = Arena(np.float32)  # of the grammar's real features
    tally_weights = Arena(np.float32)
    word_weights = Arena(np.float32)  # of the commonest target words, by id
    label_weights = Arena(np.float32)  # of the commonest left-hand sides
    mismatch = Arena(np.float32)  # its score, by whether the rule reorders; -inf if matching is strict
    copy_labels = Arena(np.int32)  # those that a copied word and an offer have


class Source(Arenas):
    """A `Lattice`, for kernels."""

    first_word = Arena(np.int64, 0)
    words = Arena(WORD, 0)
    offers = Arena(OFFER, 0)  # `score` is the weighted sum of its features
    offered = Arena(np.int32, 0)  # their words
    offered_indices = Arena(np.int32, 0)  # in the language model
    offered_features = Arena(np.float32, 0)


class Options(Arenas):
    options = Arena(_OPTION, roomy(1 << 22))
    pieces = Arena(np.int32, roomy(1 << 24))  # an option's target side: the state of a run of words, or ~k for a gap
    states = Arena(STATE, roomy(1 << 21))
    run = Arena(np.int32)  # the LM indices of the run of words being read
    runs = Arena(_RUN, _RUNS)  # recent runs, by hash
    symbols = Arena(np.int32, roomy(1 << 24))  # its target side, word by word
    rules = Arena(_RULE, roomy(1 << 22))
    labels = Arena(np.int32, roomy(1 << 24))  # a rule's left-hand side, then its gaps'
    buckets = Arena(np.int32, BUCKETS)  # a chained hash table of the grammar's `matches`
    matches = Arena(_MATCH, roomy(1 << 20))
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
def promise(known: Translations, state: Record, chance: np.float32) -> np.float32:
    gain = opening_gain(known.lm, known.loaded.openings, known.loaded.states[0], state, chance)
    return np.float32(known.model.search[0].lm_weight * gain)


@bare_helper
def new_option(loaded: Options) -> Record:
    option = loaded.options[loaded.options.new(1)]
    option.score = option.reorders = option.mismatch = 0
    option.first_piece = option.end_piece = len(loaded.pieces)
    option.first_rule = option.end_rule = len(loaded.rules)
    option.first_symbol = option.end_symbol = len(loaded.symbols)
    return option


@bare_helper
def end_run(known: Translations, option: Record) -> None:
    """Appends the words in `loaded.run`, if any, as one piece. Most runs are in many rules, and share one state."""
    loaded, lm = known.loaded, known.lm
    if len(loaded.run):
        key = np.uint64(len(loaded.run))
        for at in range(len(loaded.run)):
            key = mix(key, loaded.run[at])
        run = loaded.runs[as_int(mix(key, 0)) & (_RUNS - 1)]
        if run.key != key:
            run.key, run.state, run.score = key, new_state(lm, loaded.states), 0
            word = new_state(lm, loaded.states)
            for at in range(len(loaded.run)):
                run.score += start(lm, loaded.states[word], as_int(loaded.run[at]))
                run.score += join(lm, loaded.states[run.state], loaded.states[word])
                run.score += known.model.search[0].unknown_weight if loaded.run[at] == UNKNOWN_WORD else 0
            loaded.states.truncate(word)
        loaded.pieces.append(run.state)
        option.score += run.score
        loaded.run.truncate(0)
    option.end_piece = len(loaded.pieces)


@bare_inline
def add_symbol(known: Translations, option: Record, symbol: int, index: int) -> None:
    """Appends a gap, or a word that the language model knows by `index`. `end_run` must follow the last one."""
    known.loaded.symbols.append(symbol)
    option.end_symbol += 1
    if symbol < 0:
        end_run(known, option)
        known.loaded.pieces.append(symbol)
    else:
        known.loaded.run.append(index)
        if symbol < len(known.model.word_weights):
            option.score += known.model.word_weights[symbol]


@bare_inline
def add_rule(loaded: Options, option: Record, rule_id: int, score: np.float32) -> None:
    """The caller then appends the rule's labels."""
    rule = loaded.rules[loaded.rules.new(1)]
    rule.id, rule.score, rule.first_label = rule_id, score, len(loaded.labels)
    option.end_rule += 1


@bare_inline
def new_match(loaded: Options, node: int, best: np.float32, directory: int) -> int:
    match = loaded.matches[loaded.matches.new(1)]
    match.node, match.best, match.directory = node, best, directory
    return len(loaded.matches) - 1


@bare_helper
def _rank_own(known: Translations, option: Record, rule_id: int, score: np.float32, gaps: int) -> None:
    """Gives the last option a rule of the decoder's own, and adds it to the open directory."""
    end_run(known, option)
    for k in range(len(known.model.copy_labels) if rule_id <= COPY else 1):
        add_rule(known.loaded, option, rule_id, score)
        for _ in range(1 + gaps):
            known.loaded.labels.append(known.model.copy_labels[k] if rule_id <= COPY else ANY)
    ranking.add(known.rankings, as_int(ANY), score + option.score, len(known.loaded.options) - 1)


@bare_inline
def _finish_match(known: Translations, directory: int) -> int:
    ranking.finish(known.rankings)
    return new_match(known.loaded, NO_NODE, known.rankings.directories[directory].best, directory)


@bare_helper
def copy_match(known: Translations, word: Record) -> int:
    """The option of copying a word of the lattice to the output."""
    directory, option = ranking.begin(known.rankings, as_int(1)), new_option(known.loaded)
    add_symbol(known, option, as_int(word.target), as_int(word.lm_index))
    _rank_own(known, option, as_int(COPY), known.model.search[0].copy_score, as_int(0))
    return _finish_match(known, directory)


@bare_helper
def offered_match(known: Translations, source: Source, start: int, end: int) -> int:
    """The offers for a span, or NONE."""
    directory = NONE
    for index in range(len(source.offers)):
        offer = source.offers[index]
        if offer.end == end and offer.start == start:
            if directory == NONE:
                directory = ranking.begin(known.rankings, as_int(1))
            option = new_option(known.loaded)
            for at in range(offer.first_word, offer.end_word):
                add_symbol(known, option, as_int(source.offered[at]), as_int(source.offered_indices[at]))
            _rank_own(known, option, FIRST_OFFER - index, offer.score, as_int(0))
    return NONE if directory == NONE else _finish_match(known, directory)


@bare_helper
def reset(known: Translations) -> None:
    """Readies empty arenas. A sentence is BEGIN, then FIRST_GLUE and GLUE over its pieces from the left, then END."""
    loaded, search = known.loaded, known.model.search[0]
    loaded.buckets.fill(BUCKETS, NONE)
    for _ in range(_RUNS):
        loaded.runs[loaded.runs.new(1)].key = 0
    for _ in range(MEMO_SIZE):
        loaded.openings[loaded.openings.new(1)].key = 0
    for rule_id in range(BEGIN, 0):
        loaded.own.append(ranking.begin(known.rankings, as_int(1)))
        option, gaps = new_option(loaded), 0 if rule_id == BEGIN else 1 if rule_id == END else 2
        for k in range(gaps):
            add_symbol(known, option, ~k, k)
        if gaps < 2:
            loaded.run.append(search.end if gaps else search.begin)
        if rule_id == BEGIN:  # <s> is given, nothing comes before it, and its state is the first
            end_run(known, option)
            option.score = 0
            close_left(known.lm, loaded.states[0])
        score = search.glue_score if rule_id == GLUE else np.float32(0)
        _rank_own(known, option, FIRST_GLUE if rule_id == TOP else rule_id, score, gaps)
        if rule_id == TOP and search.goal != ANY:
            option.mismatch = -np.inf
            add_rule(loaded, option, rule_id, search.top_score)
            for label in (as_int(ANY), as_int(ANY), as_int(search.goal)):
                loaded.labels.append(label)
        ranking.finish(known.rankings)
