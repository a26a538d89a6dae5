"""The product of two tree grammars, made top-down from the pair of their start states."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from mtpipe.automata.limits import ROOM, RULES, bounded, too_many_rules
from mtpipe.automata.normal import normal_form
from mtpipe.automata.objects import Automaton, Grammar, Tree, check_semirings, grammar_of
from mtpipe.automata.parsing import derivations
from mtpipe.automata.reading import String, as_string, expected
from mtpipe.automata.shaping import trim
from mtpipe.automata.table import Table, intern, pair, reset, size, unpair
from mtpipe.automata.terms import arity_of
from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import I32, I64, as_int, offsets_of
from mtpipe.core.errors import InputError
from mtpipe.core.jit import bare_inline, search_kernel

Acceptor = Grammar | Tree | str | Sequence[str]  # a str is the text of a string


class _Sorted(NamedTuple):
    """Rules in normal form, by state and then by key."""

    first: I64  # each state's first
    key: I64  # the code of a rule's root
    node: I64  # where its right side starts in `label`
    label: I32  # of the right sides


class _Product(Arenas):
    rules = Arena([("head", np.int32), ("one", np.int32), ("other", np.int32)], ROOM)
    tails = Arena(np.int32, 2 * ROOM)


def accepted(given: Acceptor | Automaton, needs_string: bool) -> Grammar | Tree | String:
    """Where a string is needed, a lone symbol is one, although it is read as a tree."""
    if isinstance(given, Tree):
        return given.labels if needs_string and len(given.labels) == 1 else given
    return expected(Grammar, given, "An operand") if isinstance(given, Automaton) else as_string(given)


def intersect(*acceptors: Acceptor, limit: int = RULES) -> Grammar:
    """What they all accept, with the product of their weights.

    A string, as text or as symbols, keeps the derivations that yield it: it is parsed.
    """
    grammars = [one for one in acceptors if isinstance(one, Grammar)]
    given = [accepted(one, any(grammar.strings for grammar in grammars)) for one in acceptors]
    check_semirings(*grammars)
    semiring = grammars[0].semiring if grammars else "probability"
    grammars += [grammar_of(one, semiring) for one in given if isinstance(one, Tree)]
    if not grammars:
        raise InputError("Intersection needs a grammar or a tree, and was given none.")
    if len(grammars) > 1 and any(grammar.strings for grammar in grammars):
        raise InputError("A context-free grammar can be intersected only with a string.")
    result = reduce(lambda one, other: _product(one, other, limit), grammars)
    for string in given:
        if isinstance(string, tuple):
            states, rules, heads, tails = derivations(result, string, limit)
            result = result.with_rules(states, heads, result.rhs.take(rules).filled(tails.values), result.score[rules])
    return trim(result)


def _sorted(grammar: Grammar) -> tuple[_Sorted, I64]:
    starts = grammar.rhs.offsets[:-1]
    keys = grammar.rhs.codes()[starts]
    order, first = np.lexsort((keys, grammar.head)), offsets_of(np.bincount(grammar.head, minlength=grammar.states))
    return _Sorted(first, keys[order], starts[order], grammar.rhs.label), order


def _product(one: Grammar, other: Grammar, limit: int) -> Grammar:
    one, other = normal_form(one, limit), normal_form(other.over(one.symbols), limit)
    (left, left_rules), (right, right_rules), pairs, made = _sorted(one), _sorted(other), Table(), _Product()
    most = min(limit, 1 << 50)  # which a kernel's integers hold
    if not bounded("Intersection", lambda: _pair(left, right, one.start, other.start, most, pairs, made), pairs, made):
        raise too_many_rules("Intersection", limit)
    rules = made.view("rules")
    ones, others = left_rules[rules["one"]], right_rules[rules["other"]]
    rhs = one.rhs.take(ones).filled(made.view("tails"))
    return other.with_rules(len(pairs.view("keys")) - 1, rules["head"], rhs, one.score[ones] + other.score[others])


@bare_inline
def _first_from(keys: I64, low: int, high: int, key: int) -> int:
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if keys[middle] < key else (low, middle)
    return low


@bare_inline
def _add_rule(one: _Sorted, other: _Sorted, head: int, at: int, match: int, pairs: Table, made: _Product) -> None:
    """The product of two rules with equal roots."""
    rule = made.rules[made.rules.new(as_int(1))]
    rule.head, rule.one, rule.other = head, at, match
    for child in range(1, 1 + arity_of(one.key[at])):
        slot, other_slot = one.label[one.node[at] + child], other.label[other.node[match] + child]
        pairs.values.append(pair(~as_int(slot), ~as_int(other_slot)))
        made.tails.append(intern(pairs))


@search_kernel
def _pair(one: _Sorted, other: _Sorted, start: int, other_start: int, limit: int, pairs: Table, made: _Product) -> bool:
    """Merges the sorted rules of each pair of states, as it is met. Says whether it ended within the limit."""
    reset(pairs)
    pairs.values.append(pair(start, other_start))
    head = intern(pairs)
    while head < size(pairs):
        state, other_state = unpair(pairs.values[head])
        at, end = one.first[state], one.first[state + 1]
        other_at, other_end = other.first[other_state], other.first[other_state + 1]
        while at < end and other_at < other_end:
            key = one.key[at]
            if key < other.key[other_at]:
                at = _first_from(one.key, at, end, other.key[other_at])
                continue
            match = other_at = _first_from(other.key, other_at, other_end, key)
            while match < other_end and other.key[match] == key:
                _add_rule(one, other, head, at, match, pairs, made)
                match += 1
            at += 1
            if len(made.rules) > limit:
                return False
        head += 1
    return True
