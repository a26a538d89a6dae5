"""Weighted bottom-up determinisation (May and Knight 2006).

- A new state is a subset of the old ones, each with a residual: what a tree weighs there, less what the new rules have
  already charged for it. The best residual of a subset is 0, and residuals that differ by rounding count as equal.
- Subsets are taken in order. A round makes all the rules whose latest child is that subset, so all that goes into one
  rule is met in one round. It is met once: from the first of the children that is that subset.
- This always ends on a finite language, and on others it may not.
"""

import math
from typing import NamedTuple

import numpy as np

from mtpipe.automata.limits import ROOM, RULES, bounded, too_many_rules
from mtpipe.automata.normal import normal_form
from mtpipe.automata.objects import Grammar
from mtpipe.automata.shaping import trim
from mtpipe.automata.table import NONE, Table, intern, reset, size
from mtpipe.automata.terms import Terms
from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import F64, I32, I64, as_int, offsets_of, rows_of
from mtpipe.core.jit import bare_helper, bare_inline, search_kernel

_GRAIN = 2.0**32  # residuals are compared to one part in this
_STEPS = 25  # for each rule of the limit: how often an old rule may be tried


class _Old(NamedTuple):
    """The grammar, in normal form."""

    offsets: I64  # of the right sides
    label: I32  # of their nodes: a symbol, and then ~state for each child
    head: I32  # each rule's
    score: F64
    first_use: I64  # for each state, in the next two
    use_rule: I64  # the rules that have it as a child
    use_node: I64  # and where, in `label`
    summed: bool  # else the best derivation alone counts


class _Work(Arenas):
    members = Arena([("residual", np.float64), ("state", np.int64), ("subset", np.int32), ("next", np.int32)], ROOM)
    latest = Arena(np.int64, ROOM)  # each old state's list of members, in the subsets that were taken
    chosen = Arena(np.int64)  # a member for each child of a rule
    parts = Arena([("score", np.float64), ("state", np.int32), ("next", np.int32)], ROOM)  # of this round's rules
    last_part = Arena(np.int64, ROOM)  # for each of those rules
    total = Arena(np.float64, ROOM)  # for each old state, while a subset is made
    touched = Arena(np.int64, ROOM)  # the states that have such a total
    rules = Arena([("score", np.float64), ("head", np.int64), ("end", np.int64)], ROOM)  # `end` is in `label`
    label = Arena(np.int32, 4 * ROOM)  # of the new rules' right sides


def determinize(grammar: Grammar, limit: int = RULES) -> Grammar:
    """A grammar in which each tree has one derivation, whose weight is the semiring's sum of those that it had."""
    grammar = normal_form(grammar, limit)
    offsets, label, _ = grammar.rhs
    slots = np.flatnonzero(label < 0)
    slots = slots[np.argsort(~label[slots], kind="stable")]
    uses = offsets_of(np.bincount(~label[slots], minlength=grammar.states)), rows_of(offsets)[slots], slots
    old = _Old(offsets, label, grammar.head, grammar.score, *uses, grammar.semiring == "probability")
    arenas = Table(), Table(), _Work()
    if not bounded("Determinisation", lambda: _determinize(old, min(limit, 1 << 50), *arenas), *arenas):
        raise too_many_rules("Determinisation", limit, "On a grammar with cycles, it may never end. ")
    work, subsets = arenas[2], len(arenas[0].view("keys")) - 1
    rules, members = work.view("rules"), work.view("members")
    rhs = Terms.shallow(np.append(0, rules["end"]), work.view("label"))
    # A grammar has one start state. It gets a copy of each rule of each subset that holds the old one.
    final, starts = np.full(subsets, -np.inf), members[members["state"] == grammar.start]
    final[starts["subset"]] = starts["residual"]
    copied = np.flatnonzero(final[rules["head"]] > -np.inf)
    heads = np.append(np.full(len(copied), subsets), rules["head"])
    scores = np.append(rules["score"][copied] + final[rules["head"][copied]], rules["score"])
    return trim(
        grammar.with_rules(subsets + 1, heads, rhs.take(np.append(copied, np.arange(len(rules)))), scores, subsets)
    )


@bare_inline
def _first_choice(old: _Old, work: _Work, node: int, place: int, member: int) -> int:
    """For the child at `node`, when `member` stands at `place`. No earlier child is in the same subset."""
    first = work.latest[~old.label[node]]
    if node < place and first != NONE and work.members[first].subset == work.members[member].subset:
        return as_int(work.members[first].next)
    return member if node == place else int(first)


@bare_inline
def _next_choice(old: _Old, work: _Work, first: int, place: int, member: int) -> bool:
    """Turns the choice on, as an odometer does, unless it was the last. `first` is the first child's node."""
    for child in range(len(work.chosen)):
        following = work.members[work.chosen[child]].next
        if first + child != place and following != NONE:
            work.chosen[child] = following
            return True
        work.chosen[child] = _first_choice(old, work, first + child, place, member)
    return False


@bare_inline
def _note_part(old: _Old, rule: int, keys: Table, work: _Work) -> None:
    """What an old rule gives the new rule that has its symbol, over the chosen members' subsets."""
    score = old.score[rule]
    keys.values.append(as_int(old.label[old.offsets[rule]]))
    for child in range(len(work.chosen)):
        keys.values.append(~as_int(work.members[work.chosen[child]].subset))
        score += work.members[work.chosen[child]].residual
    key = intern(keys)
    if key == len(work.last_part):
        work.last_part.append(as_int(NONE))
    part = work.parts[work.parts.new(as_int(1))]
    part.score, part.state, part.next = score, old.head[rule], work.last_part[key]
    work.last_part[key] = len(work.parts) - 1


@bare_helper
def _try_rule(old: _Old, rule: int, place: int, member: int, steps: int, keys: Table, work: _Work) -> int:
    """Notes a part for each choice of subsets for the rule's children. Returns the steps that are left."""
    first, end = old.offsets[rule] + 1, old.offsets[rule + 1]
    work.chosen.truncate(end - first)
    for node in range(first, end):
        work.chosen[node - first] = _first_choice(old, work, node, place, member)
        if work.chosen[node - first] == NONE:
            return steps - 1
    while steps > 0:
        steps -= 1
        _note_part(old, rule, keys, work)
        if not _next_choice(old, work, first, place, member):
            break
    return steps


@bare_inline
def _sort(values: Arena) -> None:
    """Shell's."""
    gap = len(values)
    while gap > 1:
        gap = gap // 3 + (gap < 3)
        for end in range(gap, len(values)):
            value, at = values[end], end
            while at >= gap and values[at - gap] > value:
                values[at], at = values[at - gap], at - gap
            values[at] = value


@bare_inline
def _add_parts(old: _Old, part: int, work: _Work) -> float:
    """Sums a list of parts by state, and returns the best sum."""
    work.touched.truncate(as_int(0))
    top = -np.inf
    while part != NONE:
        state, score = as_int(work.parts[part].state), work.parts[part].score
        high, low = max(score, work.total[state]), min(score, work.total[state])
        if work.total[state] == -np.inf:
            work.touched.append(state)
        work.total[state] = high + math.log1p(math.exp(low - high)) if old.summed and low > -np.inf else high
        top, part = max(top, work.total[state]), as_int(work.parts[part].next)
    return top


@bare_inline
def _subset(top: float, subsets: Table, work: _Work) -> int:
    """The number of the subset that the totals make, which are then cleared. A new one gets its members."""
    _sort(work.touched)
    for at in range(len(work.touched)):
        subsets.values.append(work.touched[at])
        rounded = np.float64(np.rint((top - work.total[work.touched[at]]) * _GRAIN))
        subsets.values.append(rounded.view(np.int64))
    known, subset = size(subsets), intern(subsets)
    for at in range(len(work.touched)):
        state = work.touched[at]
        if subset == known:
            member = work.members[work.members.new(as_int(1))]
            member.residual, member.state, member.subset = work.total[state] - top, state, subset
        work.total[state] = -np.inf
    return subset


@bare_helper
def _end_round(old: _Old, subsets: Table, keys: Table, work: _Work) -> None:
    """Makes a rule of each of the round's keys."""
    for key in range(size(keys)):
        top = _add_parts(old, work.last_part[key], work)
        subset = _subset(top, subsets, work)
        for at in range(keys.keys[key].start, keys.keys[key + 1].start):
            work.label.append(keys.values[at])
        rule = work.rules[work.rules.new(as_int(1))]
        rule.score, rule.head, rule.end = top, subset, len(work.label)
    reset(keys)
    work.parts.truncate(as_int(0))
    work.last_part.truncate(as_int(0))


@search_kernel
def _determinize(old: _Old, limit: int, subsets: Table, keys: Table, work: _Work) -> bool:
    """Says whether it ended within the limit."""
    reset(subsets)
    reset(keys)
    work.latest.fill(len(old.first_use), as_int(NONE))
    work.total.fill(len(old.first_use), -np.inf)
    steps, taken = _STEPS * limit + len(old.label), as_int(0)
    for rule in range(len(old.head)):
        if old.offsets[rule + 1] - old.offsets[rule] == 1:
            steps = _try_rule(old, rule, as_int(NONE), as_int(NONE), steps, keys, work)
    while steps > 0 and len(work.rules) + size(keys) <= limit:
        _end_round(old, subsets, keys, work)
        if taken == len(work.members):
            return True
        first = taken
        while taken < len(work.members) and work.members[taken].subset == work.members[first].subset:
            work.members[taken].next = work.latest[work.members[taken].state]
            work.latest[work.members[taken].state] = taken
            taken += 1
        for member in range(first, taken):
            state = work.members[member].state
            for use in range(old.first_use[state], old.first_use[state + 1]):
                steps = _try_rule(old, old.use_rule[use], old.use_node[use], member, steps, keys, work)
    return False
