"""Forward application: the outputs of a transducer on the trees of a grammar (May, Knight and Vogler 2010).

A new state is one of the transducer, one of the grammar, and the label that a variable has asked for at the root. A
subtree that is deleted counts with the total weight of its state. Copies of a subtree have to agree, which no grammar
can demand, so a transducer that copies is given the trees one by one.
"""

import math
from functools import cache, partial

import numpy as np

from mtpipe.automata.limits import too_many_rules
from mtpipe.automata.matching import CLASH, Matcher, States, both, by_root
from mtpipe.automata.normal import normal_form
from mtpipe.automata.objects import ANY, Grammar, Transducer, asked_for
from mtpipe.automata.search import best
from mtpipe.automata.shaping import log_derivations, state_totals, trim
from mtpipe.automata.terms import Terms
from mtpipe.automata.weights import plus
from mtpipe.core.errors import InputError

_DOING = "Forward application"
_START = (-1, -1, ANY)  # a state that leads to the trees one by one


def _tree_by_tree(grammar: Grammar, limit: int) -> Grammar:
    """The start state has a rule for each derivation, with all its weight: any symbol, over the whole tree."""
    count = log_derivations(grammar := trim(grammar))
    if count == math.inf:
        raise InputError(
            "The transducer copies subtrees (it is not linear) and its input is an infinite language, "
            "so its outputs may have no grammar. Apply it to a tree or to a finite grammar."
        )
    if count > math.log(limit):
        raise too_many_rules("Listing the input trees of a transducer that copies", limit)
    listing = best(grammar, limit + 1)
    return grammar.with_rules(1, np.zeros(len(listing), np.int32), listing.terms.under(0), listing.scores)


def forward(grammar: Grammar, transducer: Transducer, limit: int) -> Grammar:
    transducer, grammar = trim(transducer), grammar.over(transducer.symbols)
    copies = not transducer.linear and not grammar.strings
    grammar = normal_form(_tree_by_tree(grammar, limit) if copies else grammar, limit)
    matcher, rules = Matcher(grammar), by_root(transducer.head, transducer.lhs)
    totals, states = cache(partial(state_totals, grammar)), States[tuple[int, int, int]](_DOING, limit)

    @cache
    def parts(rule: int) -> tuple[list[tuple[int, int]], list[int], list[tuple[int, int]], set[int]]:
        """Its left side, what its variables ask for, its states with their variables, and the variables it deletes."""
        lhs, read = transducer.lhs.row(rule), transducer.variables.row(rule).tolist()
        asked = [asked_for(label) for label, _ in lhs if label < 0]
        called = [~label for label, _ in transducer.rhs.row(rule) if label < 0]
        return lhs, asked, list(zip(called, read, strict=True)), set(range(len(asked))) - set(read)

    def narrowed(state: int, label: int) -> int:
        labels = matcher.labels(state)
        return label if label == ANY else CLASH if label not in labels else ANY if len(labels) == 1 else label

    @cache
    def deleted(state: int, asked: int) -> float:
        total = -math.inf
        for (label, _), some in matcher.rules[state].items():
            for rule in some if asked in (ANY, label) else ():
                total = plus(total, matcher.scores[rule] + totals()[matcher.children[rule]].sum(), grammar.semiring)
        if not total < math.inf:
            raise InputError("The transducer deletes subtrees whose total weight is infinite. Normalize the grammar.")
        return total

    used, heads, tails, scores = list[int](), list[int](), list[int](), list[float]()
    states[_START if copies else (transducer.start, grammar.start, ANY)]
    firsts = np.flatnonzero(grammar.head == grammar.start).tolist() if copies else []
    entries = [states[transducer.start, matcher.children[rule][0], ANY] for rule in firsts]
    for head, (state, source, at_root) in states:
        for rule in matcher.roots(source, rules[state], at_root):
            lhs, wanted, calls, dropped = parts(rule)
            wanted = [both(wanted[0], at_root)] if lhs[0][0] < 0 else wanted
            for score, bound in matcher.matches(lhs, source, states):
                if CLASH not in (asked := list(map(narrowed, bound, wanted, strict=True))):
                    states.spend()
                    used.append(rule)
                    heads.append(head)
                    tails += (states[called, bound[variable], asked[variable]] for called, variable in calls)
                    scores.append(score + sum(deleted(bound[variable], asked[variable]) for variable in dropped))
    taken = np.array(used, np.int64)
    rhs = Terms.leaves(~np.array(entries, np.int32)).then(transducer.rhs.take(taken).filled(np.array(tails, np.int32)))
    total = np.append(grammar.score[firsts], transducer.score[taken] + scores)
    return trim(transducer.right_sides().with_rules(len(states), np.array([0] * len(firsts) + heads), rhs, total))
