"""A tree grammar's normal form: every right side is one symbol over states, and every tree keeps its weight.

Each inner node of a right side becomes a state, which equal subtrees share. A chain rule, whose right side is just a
state, is replaced by the rules that it leads to, with the summed weight of all the ways there (Lehmann 1977).
"""

import numpy as np

from mtpipe.automata.limits import RULES, LimitError, too_many_rules
from mtpipe.automata.objects import Grammar
from mtpipe.automata.shaping import trim
from mtpipe.automata.table import Table, intern, reset
from mtpipe.automata.terms import Terms
from mtpipe.automata.weights import Semiring, plus
from mtpipe.core.arenas import Arenas
from mtpipe.core.arrays import F64, I32, I64, Bools, as_int
from mtpipe.core.errors import InputError
from mtpipe.core.jit import search_kernel
from mtpipe.core.ragged import Ragged
from mtpipe.forest.graph import Graph

CHAIN_CYCLE = 400  # states that chain rules join in cycles
Reached = dict[int, float]  # states, each with the score of getting there


def normal_form(grammar: Grammar, limit: int = RULES) -> Grammar:
    if grammar.strings:
        raise InputError("This needs a tree grammar, and was given a context-free one, for which it cannot be done.")
    grammar = _flattened(trim(grammar))
    return trim(_without_chains(grammar, limit)) if (grammar.rhs.roots() < 0).any() else grammar


def _flattened(grammar: Grammar) -> Grammar:
    rhs, table = grammar.rhs, Table()
    is_root = np.zeros(len(rhs.label), np.bool_)
    is_root[rhs.offsets[:-1]] = True
    if (is_root | (rhs.label < 0)).all():
        return grammar
    label, kept, ends = rhs.label.copy(), is_root.copy(), rhs.ends()
    Arenas.retry(lambda: _name_subtrees(rhs, ends, is_root, grammar.states, table, label, kept), table)
    tops = Terms(rhs.offsets, label, rhs.arity * is_root).where(kept)
    terms = tops.then(Terms.shallow(table.view("keys")["start"], table.view("values")))
    new = len(terms.offsets) - len(tops.offsets)
    heads, scores = np.append(grammar.head, grammar.states + np.arange(new)), np.append(grammar.score, np.zeros(new))
    return grammar.with_rules(grammar.states + new, heads.astype(np.int32), terms, scores, grammar.start)


@search_kernel
def _name_subtrees(rhs: Terms, ends: I64, is_root: Bools, states: int, table: Table, label: I32, kept: Bools) -> None:
    """Puts a slot in `label` for each subtree, whose rule is its key in the table. Keeps the children of roots."""
    reset(table)
    for node in range(len(label) - 1, -1, -1):
        is_new, child = rhs.label[node] >= 0 and not is_root[node], node + 1
        if is_new:
            table.values.append(as_int(rhs.label[node]))
        while child < ends[node]:
            kept[child] = is_root[node]
            if is_new:
                table.values.append(as_int(label[child]))
            child = ends[child]
        if is_new:
            label[node] = ~(states + intern(table))


def _star(steps: F64, semiring: Semiring) -> F64:
    """From the scores of single steps between states, those of any number of steps."""
    add = np.maximum if semiring == "tropical" else np.logaddexp
    for via in range(len(steps)):
        loop = steps[via, via]
        if loop > (1e-12 if semiring == "tropical" else -1e-12):
            raise InputError(
                "A cycle of chain rules, such as a -> b and b -> a, makes a weight infinite. Normalize first."
            )
        repeats = 0 if semiring == "tropical" else -np.log(-np.expm1(loop))
        steps = add(steps, steps[:, via, None] + repeats + steps[via])
    return add(steps, np.where(np.eye(len(steps)), 0, -np.inf))


def _without_chains(grammar: Grammar, limit: int) -> Grammar:
    is_chain, semiring = grammar.rhs.roots() < 0, grammar.semiring
    chains, others = grammar.take(np.flatnonzero(is_chain)), np.flatnonzero(~is_chain)
    by_state = Graph.of(grammar.states, grammar.head[others], grammar.rhs.slots().take(others))
    own = Ragged(by_state[0].first_edge, others[by_state[1]].astype(np.int32))
    (graph, rules), sizes = chains.graph(), own.lengths().tolist()
    first, targets, scores = graph.first_edge.tolist(), graph.tails.tolist(), chains.score[rules].tolist()
    components, reached, work = graph.components(), dict[int, Reached](), 0

    def add(into: Reached, more: Reached, score: float) -> None:
        nonlocal work
        if (work := work + len(more)) > limit:
            raise too_many_rules("Removing chain rules", limit)
        for state, further in more.items():
            into[state] = plus(into[state], score + further, semiring) if state in into else score + further

    nodes, bounds = components.nodes.tolist(), components.first.tolist()
    for start, end, cyclic in zip(bounds, bounds[1:], components.cyclic.tolist(), strict=False):
        if end - start > CHAIN_CYCLE:
            raise LimitError(f"Chain rules join more than {CHAIN_CYCLE} states in cycles, which is the limit.")
        places = {state: place for place, state in enumerate(nodes[start:end])}
        exits = [{state: 0.0} if sizes[state] else {} for state in places]
        steps = np.full((end - start,) * 2, -np.inf) if cyclic else np.zeros(0)
        for state, place in places.items():
            for edge in range(first[state], first[state + 1]):
                if (other := places.get(targets[edge])) is None:
                    add(exits[place], reached[targets[edge]], scores[edge])
                else:
                    steps[place, other] = plus(steps[place, other], scores[edge], semiring)
        if not cyclic:
            reached[nodes[start]] = exits[0]
            continue
        for state, row in zip(places, _star(steps, semiring).tolist(), strict=True):
            reached[state] = {}
            for more, score in zip(exits, row, strict=True):
                add(reached[state], more, score)
    # A state that only chain rules lead to needs no rules of its own.
    needed = np.unique(np.append(by_state[0].tails, grammar.start)).tolist()
    ways = np.array([(head, *way) for head in needed for way in reached[head].items()])
    heads, states = ways[:, :2].T.astype(np.int64)
    counts = own.lengths()[states]
    if counts.sum() > max(limit, grammar.rules):
        raise too_many_rules("Removing chain rules", limit)
    taken = own.take(np.ascontiguousarray(states)).values
    score = np.repeat(ways[:, 2], counts) + grammar.score[taken]
    return grammar.with_rules(grammar.states, np.repeat(heads, counts), grammar.rhs.take(taken), score, grammar.start)
