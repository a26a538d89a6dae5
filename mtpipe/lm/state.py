"""Scoring fragments of a sentence, bottom-up, with minimal states (Heafield, Hoang, Koehn, Kiso and Federico 2011).

A fragment's score counts each word given the words before it in the fragment. Its state holds what can still change:
- on the left, a pointer to each opening n-gram that some longer n-gram ends with. `closed` says that no later word of
  the fragment can match words to its left;
- on the right, those last words that some longer n-gram starts with, newest first, and their backoffs.
`join` appends one fragment to another and returns the correction to the sum of their scores. A sentence gets
KenLM's own score in whatever order it is put together.

A scorer can hold several models. A state is then one record for each, side by side, which `new_state` makes. Words go
by the first model's indices, and a score is the weighted sum of the models' base 10 scores.
"""

import numpy as np

from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import Record, as_int
from mtpipe.core.hashing import mix
from mtpipe.core.jit import bare_helper, bare_inline
from mtpipe.lm.bridge import CALLS, MAX_CONTEXT, address, call_extend_left, call_full_score, call_unrest, later

STATE = np.dtype(
    [
        ("words", np.int32, MAX_CONTEXT),  # these three are laid out as lm::ngram::State
        ("backoffs", np.float32, MAX_CONTEXT),
        ("right_length", np.uint8),
        ("left_length", np.uint8),
        ("closed", np.uint8),
        ("pointers", np.int64, MAX_CONTEXT),
    ],
    align=True,
)
_WORD_BYTES, _POINTER_BYTES = 4, 8
_BACKOFFS, _POINTERS = _WORD_BYTES * MAX_CONTEXT, STATE.itemsize - _POINTER_BYTES * MAX_CONTEXT  # the fields' offsets
_EMPTY, _SPARE = 0, 1  # places in `Scorer.scratch`
UNKNOWN_WORD = 0  # KenLM's index of a word that it lacks


class Scorer(Arenas):
    """One thread's way into the models."""

    calls = Arena(CALLS)  # for each model
    weights = Arena(np.float32)
    scratch = Arena(STATE)  # the state of no words, two whose backoffs take turns in `join`, and one for callers
    index_of = Arena(np.int32)  # the first model's index of each target word id
    further = Arena(np.int32)  # by the first model's index, then by further model: that one's index


@bare_inline
def new_state(lm: Scorer, states: Arena) -> int:
    """Appends the state of no words."""
    index = states.new(len(lm.calls))
    for at in range(index, len(states)):
        states[at].right_length = states[at].left_length = states[at].closed = 0
    return index


@bare_inline
def copy_state(lm: Scorer, states: Arena, index: int, other: Record) -> None:
    for model in range(len(lm.calls)):
        states[index + model] = later(other, model)


@bare_inline
def close_left(lm: Scorer, state: Record) -> None:
    """Says that nothing comes before the fragment, as before <s>."""
    for model in range(len(lm.calls)):
        part = later(state, model)
        part.left_length, part.closed = 0, True


@bare_inline
def _index_in(lm: Scorer, model: int, word: int) -> int:
    return as_int(lm.further[word * (len(lm.calls) - 1) + model - 1] if model else word)


@bare_helper
def start(lm: Scorer, state: Record, word: int) -> np.float32:
    """Makes it the state of one word, and returns the word's score."""
    score = np.float32(0)
    for model in range(len(lm.calls)):
        calls, part = lm.calls[model], later(state, model)
        prob, rest, independent, pointer = call_full_score(
            calls.full_score, calls.model, address(lm.scratch[_EMPTY]), _index_in(lm, model, word), address(part)
        )
        part.left_length = not independent
        part.pointers[0] = pointer
        part.closed = independent or part.right_length == 0 or calls.order == 2
        score += lm.weights[model] * (prob if independent else rest)
    return score


@bare_helper
def sentence_score(lm: Scorer, model: int, words: Arena) -> float:
    """One model's score of all the words but the first, which is their context."""
    calls, total, before = lm.calls[model], 0.0, as_int(_EMPTY)
    for at in range(len(words)):
        after, word = _SPARE + (at & 1), _index_in(lm, model, words[at])
        found = call_full_score(
            calls.full_score, calls.model, address(lm.scratch[before]), word, address(lm.scratch[after])
        )
        total, before = total + found[0] if at else 0.0, after
    return total


@bare_inline
def _take_right(state: Record, other: Record) -> None:
    for k in range(MAX_CONTEXT):
        state.words[k] = other.words[k]
        state.backoffs[k] = other.backoffs[k]
    state.right_length = other.right_length


@bare_inline
def _settle(calls: Record, state: Record, first: int) -> np.float32:
    """What is gained by taking the left n-grams from `first` on at their true probability, not their rest cost."""
    if calls.unrest == 0:
        return np.float32(0)
    pointers = address(state) + _POINTERS
    begin, end = pointers + _POINTER_BYTES * first, pointers + _POINTER_BYTES * state.left_length
    return np.float32(call_unrest(calls.unrest, calls.model, begin, end, first + 1))


@bare_inline
def join(lm: Scorer, state: Record, after: Record) -> np.float32:
    """Makes `state` that of its words followed by those of `after`."""
    gain = np.float32(0)
    for model in range(len(lm.calls)):
        gain += lm.weights[model] * join_in(lm, lm.calls[model], later(state, model), later(after, model))
    return gain


@bare_helper
def join_in(lm: Scorer, calls: Record, state: Record, after: Record) -> np.float32:
    """`join` in one model, with no weight."""
    if not after.closed and after.left_length == 0:
        return np.float32(0)
    if state.right_length == 0:
        _take_right(state, after)
        if state.closed:
            return _settle(calls, after, 0)
        for k in range(MAX_CONTEXT):  # a fragment with an open left side and no right side has no words
            state.pointers[k] = after.pointers[k]
        state.left_length, state.closed = after.left_length, after.closed
        return np.float32(0)

    gain = np.float32(0)
    context = useful = as_int(state.right_length)  # how many of our last words can still matter
    backoffs = state
    for k in range(as_int(after.left_length)):
        written = lm.scratch[_SPARE + (k & 1)]
        words = address(state)
        query = (words, words + _WORD_BYTES * useful, address(backoffs) + _BACKOFFS, after.pointers[k], k + 1)
        prob, rest, independent, pointer, still_useful = call_extend_left(
            calls.extend_left, calls.model, (*query, address(written) + _BACKOFFS)
        )
        backoffs, useful = written, as_int(still_useful)
        if state.closed or independent:
            gain += prob
            state.closed = True
        else:
            gain += rest
            state.pointers[state.left_length] = pointer
            state.left_length += 1
        if useful != context or state.left_length == calls.order - 1:
            state.closed = True
        if useful == 0:
            _take_right(state, after)
            return gain + _settle(calls, after, k + 1)

    if after.closed:
        for k in range(useful):
            gain += backoffs.backoffs[k]
        state.closed = True
        _take_right(state, after)
        return gain
    shift = as_int(after.right_length)
    for k in range(useful - 1, -1, -1):
        state.words[shift + k] = state.words[k]
        state.backoffs[shift + k] = backoffs.backoffs[k]
    for k in range(shift):
        state.words[k] = after.words[k]
        state.backoffs[k] = after.backoffs[k]
    state.right_length = shift + useful
    return gain


@bare_inline
def left_signature(state: Record) -> np.uint64:
    """A hash that two fragments share if they gain the same in one model from any words before them."""
    digest = mix(state.left_length * 2 + state.closed, 0)
    return mix(digest, state.pointers[state.left_length - 1]) if state.left_length else digest


@bare_inline
def signature(lm: Scorer, state: Record) -> int:
    """A hash that two fragments share if every context scores them alike."""
    digest = np.uint64(0)
    for model in range(len(lm.calls)):
        part = later(state, model)
        digest = mix(digest, left_signature(part))
        for k in range(part.right_length):
            digest = mix(digest, part.words[k])
    return as_int(digest)
