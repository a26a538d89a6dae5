"""Random small automata, and what they mean, by brute force. Nothing here uses the package but to read its text.

A tree is (label, *children) and a string is a tuple of symbols. On a right side, a slot is a `Call`.
"""

import math
import random
import re
from collections import defaultdict
from itertools import product
from typing import NamedTuple

import pytest

from mtpipe import automata

SYMBOLS = [("a", 0), ("b", 0), ("F", 1), ("G", 2)]


class Call(NamedTuple):
    state: str
    variable: int = -1


class Variable(NamedTuple):
    label: str


class Rule(NamedTuple):
    state: str
    lhs: object  # None in a grammar
    rhs: object  # a list, if it is a string
    weight: float
    tie: int = 0


def text_of(term, numbers=None):
    if isinstance(term, list):
        return " ".join(map(text_of, term)) or "*e*"
    if isinstance(term, Call):
        return term.state + (f".x{term.variable}" if term.variable >= 0 else "")
    if isinstance(term, Variable):
        return f"x{next(numbers)}:{term.label}"
    return term[0] + (f"({' '.join(text_of(child, numbers) for child in term[1:])})" if term[1:] else "")


def loaded(rules, semiring="probability"):
    lines = ["s0"]
    for state, lhs, rhs, weight, tie in rules:
        left = state if lhs is None else f"{state}.{text_of(lhs, iter(range(99)))}"
        weight = -math.log(weight) if semiring == "tropical" else weight
        lines.append(f"{left} -> {text_of(rhs)} # {weight!r}" + f" @ {tie}" * (tie > 0))
    kind = ["rtg", "cfg", "xr", "xrs"][2 * (rules[0].lhs is not None) + isinstance(rules[0].rhs, list)]
    return automata.parse("\n".join(lines), kind=kind, semiring=semiring)


def tree_of(tree):
    return automata.parse_tree(text_of(tree))


def nested(item):
    if not isinstance(item, automata.Tree):
        return item
    stack = []
    for label, arity in reversed(list(zip(item.labels, item.arities, strict=True))):
        stack.append((label, *(stack.pop() for _ in range(arity))))
    return stack[0]


def read(text):
    stack = [[]]
    for word in re.findall(r"[^\s()]+\(?|\)", text):
        stack += [[word.rstrip("(")]] * (word != ")")
        if not word.endswith("("):
            stack[-2].append(tuple(stack.pop()))
    return stack[0][0]


def rules_of(automaton):
    """From the text that it writes."""
    _, start, *lines = automata.dumps(automaton).splitlines()
    split = [re.fullmatch(r"(.*) -> (.*) # (\S+)(?: @ \d+)?", line).groups() for line in lines]
    is_grammar, rules = isinstance(automaton, automata.Grammar), []
    states = {left for left, _, _ in split}

    def term(tree):
        if match := re.fullmatch(r"(?:(\w+)\.x(\d+))|x\d+:(.*)", tree[0]):
            return Call(name(match[1]), int(match[2])) if match[1] else Variable(match[3])
        return Call(name(tree[0])) if is_grammar and tree[0] in states else (tree[0], *map(term, tree[1:]))

    def name(state):
        return "s0" if state == start else f"_{state}"

    for left, right, weight in split:
        state, _, lhs = left.partition(".")
        words = [term((word,)) for word in right.split() if word != "*e*"]
        rhs = words if automaton.strings else term(read(right))
        weight = math.exp(-float(weight)) if automaton.semiring == "tropical" else float(weight)
        rules.append(Rule(name(state), term(read(lhs)) if lhs else None, rhs, weight))
    return rules


def random_term(rng, leaf, depth):
    """`leaf` gives a slot, or None for a symbol."""
    label, arity = rng.choice(SYMBOLS if depth else SYMBOLS[:2])
    return (label, *(leaf() or random_term(rng, leaf, depth - 1) for _ in range(arity)))


def random_grammar(rng, strings=False, cyclic=False, states=4):
    """With a cycle, each state's weights sum to less than 1."""
    rules = []
    for state in range(states):
        later = range(0 if cyclic else state + 1, states)

        def leaf(later=later):
            return Call(f"s{rng.choice(later)}") if later and rng.random() < 0.7 else None

        for _ in range(rng.randint(1, 3) + (state == 0)):
            if strings:
                rhs = [leaf() or (rng.choice("ab"),) for _ in range(rng.randint(0, 3))]
            else:
                rhs = (rng.random() < 0.2 and leaf()) or random_term(rng, leaf, 2)
            rules.append(Rule(f"s{state}", None, rhs, rng.uniform(0.02, 0.24) if cyclic else rng.uniform(0.1, 1.5)))
    return rules


def random_transducer(rng, strings=False, copying=False, deleting=False, extended=False, states=2):
    """Rules that read nothing lead only to later states."""
    rules = []
    for state, (label, arity) in product(range(states), [*SYMBOLS, (None, 0)]):
        for _ in range(rng.choice([1, 1, 2]) if label else state + 1 < states and rng.random() < 0.5):
            count = 0

            def variable(chance=0.7 if extended else 1):
                nonlocal count
                if rng.random() < chance:
                    count += 1
                    return Variable(rng.choice("abFG") if rng.random() < 0.15 else "")

            lhs = (
                (label, *(variable() or random_term(rng, variable, 1) for _ in range(arity))) if label else variable(1)
            )
            read = [n for n in range(count) for _ in range(rng.choice([1, 1, 1, 1 - deleting, 1 + copying]))]
            parts = [Call(f"s{rng.randrange(0 if label else state + 1, states)}", n) for n in read]
            parts += [(rng.choice("ab"),)] * (rng.random() < 0.3 or not (parts or strings))
            rng.shuffle(parts)
            while not strings and (len(parts) > 1 or rng.random() < 0.3):
                parts = [("G", *parts[:2]), *parts[2:]] if len(parts) > 1 else [("F", *parts)]
            rules.append(Rule(f"s{state}", lhs, parts if strings else parts[0], rng.uniform(0.1, 1.5)))
    return rules


def _bound(pattern, tree):
    if isinstance(pattern, Variable):
        return [tree] if pattern.label in ("", tree[0]) else None
    if pattern[0] != tree[0] or len(pattern) != len(tree):
        return None
    parts = list(map(_bound, pattern[1:], tree[1:], strict=False))
    return None if None in parts else [subtree for part in parts for subtree in part]


class TooMany(Exception):
    pass


def derivations(rules, tree=None, least=0.0, state="s0"):
    """Every one that weighs more than `least`, as (output, weight, rules). With `least`, no weight is above 1."""
    found = []
    for number, rule in enumerate(rules):
        if (
            rule.state == state
            and rule.weight > least
            and (bound := _bound(rule.lhs, tree) if tree else []) is not None
        ):

            def expand(term, least, bound=bound):
                if isinstance(term, Call):
                    return derivations(rules, bound[term.variable] if tree else None, least, term.state)
                is_string = isinstance(term, list)
                ways = [(() if is_string else term[:1], 1.0, ())]
                for part in term if is_string else term[1:]:
                    more = expand(part, least) if ways else []
                    if len(ways) * len(more) > 400:
                        raise TooMany
                    pairs = ((a, b) for a, b in product(ways, more) if a[1] * b[1] > least)
                    ways = [(a[0] + (b[0] if is_string else (b[0],)), a[1] * b[1], a[2] + b[2]) for a, b in pairs]
                return ways

            ways = expand(rule.rhs, least / rule.weight)
            found += [(output, rule.weight * weight, (number, *used)) for output, weight, used in ways]
    return found


def summed(found, semiring="probability"):
    totals = defaultdict(float)
    for item, weight, *_ in found:
        totals[item] = max(totals[item], weight) if semiring == "tropical" else totals[item] + weight
    return dict(totals)


def language(grammar):
    return summed(derivations(rules_of(grammar)), grammar.semiring)


def through(weights, rules, semiring="probability"):
    """The outputs for weighted trees."""
    if len(weights) > 60:
        raise TooMany
    found = ((output, weight * own) for tree, weight in weights.items() for output, own, _ in derivations(rules, tree))
    return summed(found, semiring)


def weight_of(rules, tree, semiring="probability"):
    """In a tree grammar, which may have cycles, though not of chain rules."""
    known = {}

    def weigh(term, tree):
        if not isinstance(term, Call):
            return (
                math.prod(map(weigh, term[1:], tree[1:], strict=False))
                if term[0] == tree[0] and len(term) == len(tree)
                else 0
            )
        if (term, tree) not in known:
            weights = [rule.weight * weigh(rule.rhs, tree) for rule in by_state[term.state]]
            known[term, tree] = max(weights, default=0) if semiring == "tropical" else sum(weights)
        return known[term, tree]

    by_state = defaultdict(list)
    for rule in rules:
        by_state[rule.state].append(rule)
    return weigh(Call("s0"), tree)


def leaves(tree):
    return tuple(leaf for child in tree[1:] for leaf in leaves(child)) or tree


def small_trees(depth):
    below = small_trees(depth - 1) if depth else []
    return [(label, *children) for label, arity in SYMBOLS for children in product(below, repeat=arity)]


def for_seeds(count, check):
    """Cases that are too large to enumerate are passed over, but most must be checked."""
    checked = 0
    for seed in range(count):
        try:
            check(random.Random(seed), ("probability", "tropical")[seed % 3 == 2])
            checked += 1
        except TooMany:
            pass
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
    assert checked > count // 2


def close(expected):
    return pytest.approx(expected, rel=1e-7, abs=0)
