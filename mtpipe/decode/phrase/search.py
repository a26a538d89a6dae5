"""Stack decoding (Koehn 2004), with each stack filled best first, as in cube pruning (Huang and Chiang 2007).

- A stack's queue starts with the moves that lead to it. A popped move becomes a *candidate* for each hypothesis of its
  coverage, with the span's first choice. A popped candidate becomes an arc, and goes back with the next choice.
- A candidate's priority has all of its score but for what the language model gains at the join. That is worked out
  when it is popped, once for each LM state and phrase, since hypotheses of many coverages end in the same words.
- A stack that used all its pops shows how far below the best a candidate has a chance. That narrows the beam for
  the moves from it, most of which are then never queued.
"""

import numpy as np

from mtpipe.core import heap
from mtpipe.core.arrays import Record, as_int
from mtpipe.core.hashing import mix
from mtpipe.core.jit import bare_helper, bare_inline, search_kernel
from mtpipe.decode.chart import IMPOSSIBLE
from mtpipe.decode.options import BEGIN, END, Model, Options, Source, Translations, reset
from mtpipe.decode.phrase.moves import add_gap, add_moves, coverage_after, is_free, new_coverage, step
from mtpipe.decode.phrase.spans import find_futures, find_spans
from mtpipe.decode.phrase.stacks import TAIL, Choices, Stacks
from mtpipe.decode.ranking import NONE, Rankings
from mtpipe.grammar.packed import Packed
from mtpipe.grammar.phrase.reordering import DISCONTINUOUS, MONOTONE, SWAP
from mtpipe.lm.state import Scorer, copy_state, join, new_state, signature

_DEEPER, _LEAST_BEAM = 1.5, 0.05  # the next beam: so many times a full stack's depth, plus this share of the widest
_MOST_RECENT = 1 << 16
_NOWHERE = -TAIL  # a position that no phrase ends at


@bare_helper
def _context_after(known: Translations, stacks: Stacks, before: int, option: Record) -> int:
    """The context that an option's words give after another. A phrase is one piece, or none if it has no words."""
    piece = known.loaded.pieces[option.end_piece - 1] if option.end_piece > option.first_piece else NONE
    key = as_int(mix(stacks.contexts[before].signature, piece))
    slot = key & (len(stacks.recent) - 1)
    if stacks.recent[slot] == NONE or stacks.contexts[stacks.recent[slot]].key != key:
        stacks.recent[slot] = stacks.contexts.new(1)
        made = stacks.contexts[stacks.recent[slot]]
        made.key, made.state, made.gain = key, new_state(known.lm, stacks.states), 0
        copy_state(known.lm, stacks.states, made.state, stacks.states[stacks.contexts[before].state])
        if piece != NONE:
            made.gain = join(known.lm, stacks.states[made.state], known.loaded.states[piece])
        made.signature = signature(known.lm, stacks.states[made.state])
    return as_int(stacks.recent[slot])


@bare_inline
def _new_hypothesis(stacks: Stacks, key: int, coverage: int, context: int, choice: int) -> Record:
    made = stacks.hypotheses[stacks.hypotheses.new(1)]
    made.signature, made.coverage, made.context, made.choice = key, coverage, context, choice
    made.score, made.arc, made.start, made.end = IMPOSSIBLE, NONE, _NOWHERE, 0
    return made


@bare_inline
def _mix_two(digest: int, high: int, low: int) -> int:
    """Folds two numbers of 32 bits into a hash."""
    return as_int(mix(digest, as_int(high) << 32 | low & 0xFFFFFFFF))


@bare_inline
def _head_of(stacks: Stacks, move: Record, place: int, choice: Record, context: int, first: int) -> int:
    """The stack's hypothesis that a choice leads to. Of its last phrase, only what can still count tells it apart."""
    end = move.position + stacks.spans[move.span].words - move.shift
    start = move.position - move.shift if move.may_swap else _NOWHERE
    digest = _mix_two(stacks.contexts[context].signature, move.result, end)
    digest = _mix_two(digest, choice.keys[DISCONTINUOUS], start)
    key = _mix_two(digest, choice.keys[MONOTONE] * move.may_follow, choice.keys[SWAP] * move.may_swap)
    slots = stacks.hypothesis_slots
    slot = key & (len(slots) - 1)
    while slots[slot] >= first:
        if stacks.hypotheses[slots[slot]].signature == key:
            return as_int(slots[slot])
        slot = (slot + 1) & (len(slots) - 1)
    slots[slot] = len(stacks.hypotheses)
    made = _new_hypothesis(stacks, key, move.result, context, place)
    made.start, made.end, made.outlook = start, end, move.outlook + choice.promise
    for way in range(3):
        made.onward[way] = choice.onward[way]
    return len(stacks.hypotheses) - 1


@bare_inline
def _add_arc(stacks: Stacks, tail: int, head: int, score: np.float32) -> Record:
    arc, made = stacks.arcs[stacks.arcs.new(1)], stacks.hypotheses[head]
    arc.tail, arc.head, arc.score, arc.next, arc.span = tail, head, score, made.arc, NONE
    made.arc, made.score = len(stacks.arcs) - 1, max(made.score, stacks.hypotheses[tail].score + arc.score)
    return arc


@bare_inline
def _priority(stacks: Stacks, kept: Choices, candidate: Record) -> np.float32:
    choice = kept.choices[candidate.choice]
    return np.float32(candidate.around + choice.score[candidate.orientation] + choice.promise)


@bare_helper
def _open(stacks: Stacks, kept: Choices, limits: Record, index: int, floor: np.float32, first_coverage: int) -> None:
    """Queues a move's candidates that are above a floor, and always its best."""
    move = stacks.moves[index]
    span, member = stacks.spans[move.span], stacks.coverages[move.coverage].members
    move.result, end = coverage_after(stacks, move, first_coverage), move.position + span.words
    move.may_follow = is_free(stacks, stacks.coverages[move.result], end - move.shift)
    move.may_swap = is_free(stacks, stacks.coverages[move.result], move.position - 1 - move.shift)
    while member != NONE:
        tail, at = stacks.hypotheses[member], stacks.candidates.new(1)
        candidate = stacks.candidates[at]
        candidate.orientation, candidate.jump, score = step(limits, tail, move.position, end)
        candidate.move, candidate.tail, candidate.choice, candidate.score = (
            index,
            member,
            span.first_choice,
            score + span.score,
        )
        candidate.around = tail.score + candidate.score + move.outlook
        priority = _priority(stacks, kept, candidate)
        if score > IMPOSSIBLE and (priority >= floor or member == move.member):
            heap.push(stacks.queue, stacks.queue.new(1), priority, at)
        else:
            stacks.candidates.truncate(at)
        member = tail.next


@bare_inline
def _take(known: Translations, kept: Choices, stacks: Stacks, candidate: Record, first: int) -> None:
    """Makes a candidate's arc."""
    move, choice = stacks.moves[candidate.move], kept.choices[candidate.choice]
    before = as_int(stacks.hypotheses[candidate.tail].context)
    context = _context_after(known, stacks, before, known.loaded.options[choice.option])
    head, gain = _head_of(stacks, move, candidate.choice, choice, context, first), stacks.contexts[context].gain
    arc = _add_arc(stacks, candidate.tail, head, candidate.score + choice.score[candidate.orientation] + gain)
    arc.choice, arc.span, arc.orientation, arc.jump = candidate.choice, move.span, candidate.orientation, candidate.jump


@bare_helper
def _fill(
    known: Translations, kept: Choices, stacks: Stacks, limits: Record, stack: Record, beam: np.float32
) -> np.float32:
    """Fills a stack, and returns how far below its best move it got, or infinity if pops were left."""
    first, first_coverage, floor, index = len(stacks.hypotheses), len(stacks.coverages), stack.best - beam, stack.moves
    stacks.queue.truncate(0)
    stacks.candidates.truncate(0)
    while index != NONE:
        if stacks.moves[index].priority >= floor:
            heap.push(stacks.queue, stacks.queue.new(1), stacks.moves[index].priority, ~index)
        index = stacks.moves[index].next
    pops = 0
    while len(stacks.queue):
        if pops == limits.pops:
            return np.float32(stack.best - stacks.queue[0].score)
        index = stacks.queue[0].payload
        stacks.queue.truncate(heap.pop(stacks.queue, len(stacks.queue)))
        if index < 0:
            if len(stacks.coverages) - first_coverage < limits.pops:  # else ties could fill their table
                _open(stacks, kept, limits, as_int(~index), np.float32(floor), first_coverage)
            continue
        candidate, pops = stacks.candidates[index], pops + 1
        _take(known, kept, stacks, candidate, first)
        candidate.choice += 1
        if candidate.choice < stacks.spans[stacks.moves[candidate.move].span].end_choice:
            priority = _priority(stacks, kept, candidate)
            if priority >= floor:
                heap.push(stacks.queue, stacks.queue.new(1), priority, index)
    return np.float32(np.inf)


@bare_inline
def _gather(stacks: Stacks, first: int, beam: np.float32) -> None:
    """Makes the hypotheses from `first` on that are within the beam members of their coverages."""
    best = IMPOSSIBLE
    for index in range(first, len(stacks.hypotheses)):
        best = max(best, stacks.hypotheses[index].score + stacks.hypotheses[index].outlook)
    for index in range(len(stacks.hypotheses) - 1, first - 1, -1):
        made = stacks.hypotheses[index]
        if made.score + made.outlook >= best - beam:
            coverage = stacks.coverages[made.coverage]
            made.next, coverage.members = coverage.members, index
            coverage.best = max(coverage.best, made.score + max(made.onward[0], made.onward[1], made.onward[2]))


@bare_inline
def _own_option(known: Translations, rule: int) -> Record:
    options = known.rankings.lists[known.rankings.directories[known.loaded.own[rule - BEGIN]].first_list]
    return known.loaded.options[known.rankings.ranked[options.first].payload]


@bare_inline
def _begin(known: Translations, stacks: Stacks, limits: Record) -> None:
    slots = 16
    while slots < 2 * limits.pops:
        slots *= 2
    stacks.hypothesis_slots.fill(slots, NONE)
    stacks.coverage_slots.fill(slots, NONE)
    stacks.recent.fill(min(4 * slots, _MOST_RECENT), NONE)
    context = stacks.contexts[stacks.contexts.new(1)]
    context.state = new_state(known.lm, stacks.states)
    begun = known.loaded.states[known.loaded.pieces[_own_option(known, BEGIN).first_piece]]
    copy_state(known.lm, stacks.states, context.state, begun)
    context.signature = signature(known.lm, begun)
    new_coverage(stacks, 0)
    add_gap(stacks, as_int(0), len(stacks.nodes) - 1, as_int(0), as_int(TAIL), stacks.nodes[0].rest)
    made = _new_hypothesis(stacks, 0, 0, 0, NONE)
    made.score = made.outlook = made.onward[0] = made.onward[1] = made.onward[2] = 0


@search_kernel
def search_stacks(
    grammar: Packed,
    lm: Scorer,
    model: Model,
    loaded: Options,
    rankings: Rankings,
    kept: Choices,
    stacks: Stacks,
    source: Source,
    given: np.ndarray,
) -> None:
    """Fills empty stacks, whose last hypothesis is then the goal. `given` is one record of LIMITS."""
    known, limits, widest = Translations(grammar, lm, model, loaded, rankings), given[0], model.search[0].beam
    if not len(loaded.own):
        reset(known)
        kept.choices.truncate(0)
    find_spans(known, kept, stacks, limits, source)
    find_futures(stacks, limits)
    _begin(known, stacks, limits)
    first = first_coverage = 0
    beam = widest
    for stack in range(len(stacks.nodes)):
        if stack:
            first, first_coverage = len(stacks.hypotheses), len(stacks.coverages)
            depth = _fill(known, kept, stacks, limits, stacks.nodes[stack], beam)
            beam = min(widest, np.float32(_DEEPER * max(depth, np.float32(0)) + _LEAST_BEAM * widest))
        _gather(stacks, first, beam)
        for coverage in range(first_coverage, len(stacks.coverages)):
            if stacks.coverages[coverage].members != NONE:
                add_moves(stacks, kept, limits, coverage, stack, beam)
    goal, ending = len(stacks.hypotheses), _own_option(known, END)
    _new_hypothesis(stacks, 0, NONE, NONE, NONE)
    for index in range(first, goal):
        context = _context_after(known, stacks, as_int(stacks.hypotheses[index].context), ending)
        _add_arc(stacks, index, goal, ending.score + stacks.contexts[context].gain)
