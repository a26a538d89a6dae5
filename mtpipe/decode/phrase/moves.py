"""Where the next phrase may go, and the coverage that it then gives.

A jump passes over at most `max_jump` words. As in Moses, a phrase that leaves a gap before it must also end within that
many words of the first gap, so every hypothesis can be completed.

A move's outlook is the future score of the gaps that it leaves, with the least distortion that filling them takes
(Moore and Quirk 2007), so that leaving a gap is paid for at once.
"""

import numpy as np

from mtpipe.core.arrays import Record, as_int
from mtpipe.core.hashing import mix
from mtpipe.core.jit import bare_helper, bare_inline
from mtpipe.decode.chart import IMPOSSIBLE
from mtpipe.decode.phrase.spans import future_between, reach_of
from mtpipe.decode.phrase.stacks import TAIL, Choices, Stacks
from mtpipe.decode.ranking import NONE
from mtpipe.grammar.phrase.reordering import DISCONTINUOUS, MONOTONE, SWAP


@bare_inline
def step(limits: Record, tail: Record, start: int, end: int) -> tuple[int, int, np.float32]:
    """For a phrase at these positions after a hypothesis: its orientation, the jump, and what those score."""
    jump = abs(start - tail.end)
    orientation = MONOTONE if jump == 0 else SWAP if end == tail.start else DISCONTINUOUS
    score = np.float32(tail.onward[orientation] + limits.distortion * np.float32(jump))
    return orientation, jump, score if jump <= limits.max_jump else IMPOSSIBLE


@bare_inline
def _outlook(stacks: Stacks, limits: Record, coverage: Record, move: Record) -> None:
    gap, span = stacks.gaps[move.gap], stacks.spans[move.span]
    end, last = move.position + span.words, len(stacks.nodes) - 1
    holes = coverage.end_gap - coverage.first_gap - 1 + (move.position > gap.position)
    move.shift = 0 if move.position else end
    if end == gap.position + gap.words:
        holes -= 1
        move.shift = 0 if move.position else stacks.gaps[move.gap + 1].position
    jumps = abs(end - move.shift)
    if (span.end if gap.words == TAIL else stacks.gaps[coverage.end_gap - 1].start) < last:
        jumps += coverage.covered + span.words - move.shift  # the way to the tail passes what is covered
    elif not holes:
        jumps = 0
    move.outlook = coverage.future - gap.future + move.before + move.after
    move.outlook += limits.distortion * np.float32(jumps) + limits.gap * np.float32(holes)


@bare_inline
def _offer(stacks: Stacks, known: Choices, limits: Record, move: Record, stack: Record, beam: np.float32) -> bool:
    """Ranks a move by its best hypothesis and its first choice, and says whether it is within the stack's beam."""
    coverage, span = stacks.coverages[move.coverage], stacks.spans[move.span]
    _outlook(stacks, limits, coverage, move)
    if coverage.best + span.best + move.outlook < stack.best - beam:
        return False
    choice, best, member = known.choices[span.first_choice], IMPOSSIBLE, coverage.members
    while member != NONE:
        tail = stacks.hypotheses[member]
        orientation, _, score = step(limits, tail, move.position, move.position + span.words)
        score += tail.score + choice.score[orientation]
        best, move.member = (score, member) if score > best else (best, move.member)
        member = tail.next
    move.priority = best + span.score + choice.promise + move.outlook
    stack.best = max(stack.best, move.priority)
    return bool(best > IMPOSSIBLE and move.priority >= stack.best - beam)


@bare_helper
def add_moves(stacks: Stacks, known: Choices, limits: Record, index: int, stack: int, beam: np.float32) -> None:
    """Files each move from a coverage of this stack under the stack that it leads to."""
    coverage = stacks.coverages[index]
    for at in range(coverage.first_gap, coverage.end_gap):
        gap = stacks.gaps[at]
        for skipped in range(min(gap.words, max(1, limits.max_jump) - gap.position)):
            position, reach = gap.position + skipped, reach_of(stacks, limits, gap.start, skipped)
            room = min(gap.words - skipped, limits.max_jump - position if position else TAIL)
            for place in range(reach.first, reach.end):
                chosen = stacks.nodes[stacks.stretches[place].end].spans
                while chosen != NONE:
                    span, after = stacks.spans[chosen], IMPOSSIBLE
                    if span.words <= room and gap.words == TAIL:
                        after = stacks.nodes[span.end].rest
                    elif span.words <= room:
                        after = future_between(stacks, limits, span.end, gap.end, gap.words - skipped - span.words)
                    if after > IMPOSSIBLE:
                        move, following = stacks.moves[stacks.moves.new(1)], stacks.nodes[stack + span.end - span.start]
                        move.coverage, move.gap, move.span, move.position = index, at, chosen, position
                        move.before, move.after = stacks.stretches[place].future, after
                        if _offer(stacks, known, limits, move, following, beam):
                            move.next, following.moves = following.moves, len(stacks.moves) - 1
                        else:
                            stacks.moves.truncate(len(stacks.moves) - 1)
                    chosen = span.next


@bare_inline
def new_coverage(stacks: Stacks, covered: int) -> Record:
    made = stacks.coverages[stacks.coverages.new(1)]
    made.signature, made.covered, made.members, made.future, made.best = 0, covered, NONE, 0, IMPOSSIBLE
    made.first_gap = made.end_gap = len(stacks.gaps)
    return made


@bare_helper
def add_gap(stacks: Stacks, start: int, end: int, position: int, words: int, future: np.float32) -> None:
    """To the newest coverage, unless it is empty."""
    if words:
        coverage, gap = stacks.coverages[len(stacks.coverages) - 1], stacks.gaps[stacks.gaps.new(1)]
        gap.start, gap.end, gap.position, gap.words, gap.future = start, end, position, words, future
        coverage.signature = mix(mix(coverage.signature, start << 32 | end), position << 32 | words)
        coverage.end_gap, coverage.future = len(stacks.gaps), coverage.future + future


@bare_helper
def coverage_after(stacks: Stacks, move: Record, first_coverage: int) -> int:
    """The coverage that a move gives, which is new unless it is among those from `first_coverage` on."""
    old, span = stacks.coverages[move.coverage], stacks.spans[move.span]
    made, end = new_coverage(stacks, old.covered + span.words - move.shift), move.position + span.words
    for at in range(old.first_gap, old.end_gap):
        gap = stacks.gaps[at]
        start, position, words, future = as_int(gap.start), gap.position - move.shift, as_int(gap.words), gap.future
        if at == move.gap:
            add_gap(stacks, start, as_int(span.start), position, move.position - gap.position, move.before)
            start, position, future = as_int(span.end), end - move.shift, move.after
            words = words if words == TAIL else gap.position + words - end
        add_gap(stacks, start, as_int(gap.end), position, words, future)
    slots = stacks.coverage_slots
    slot = made.signature & (len(slots) - 1)
    while slots[slot] >= first_coverage:
        if stacks.coverages[slots[slot]].signature == made.signature:
            stacks.gaps.truncate(made.first_gap)
            stacks.coverages.truncate(len(stacks.coverages) - 1)
            return as_int(slots[slot])
        slot = (slot + 1) & (len(slots) - 1)
    slots[slot] = len(stacks.coverages) - 1
    return len(stacks.coverages) - 1


@bare_inline
def is_free(stacks: Stacks, coverage: Record, position: int) -> bool:
    """Whether the word at a position is in a gap."""
    free = False
    for at in range(coverage.first_gap, coverage.end_gap):
        free |= 0 <= position - stacks.gaps[at].position < stacks.gaps[at].words
    return free
