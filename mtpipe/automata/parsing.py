"""Parsing with grammars and transducers: derivation forests for training, and whole rules for acceptors."""

from typing import NamedTuple

import numpy as np

from mtpipe.automata.earley import Chart, Parsed, Problem, Tables, parse_all
from mtpipe.automata.limits import bounded, too_many_rules
from mtpipe.automata.objects import Automaton, Grammar, Transducer, Tree
from mtpipe.automata.reading import String
from mtpipe.automata.table import NONE, Table
from mtpipe.automata.terms import Terms, united
from mtpipe.core.arrays import I32, I64, Records, offsets_of, rows_of
from mtpipe.core.ragged import Ragged


class Instances(NamedTuple):
    """Rules of an automaton, each with new states. The start state is 0."""

    states: int
    rules: I32 | I64
    heads: I32 | I64
    tails: Ragged  # for the slots on the right


def parse_examples(automaton: Automaton, outputs: Terms, inputs: Terms | None = None) -> Parsed:
    """The examples are over the automaton's symbols, and maybe more. Without inputs, left sides are ignored."""
    rhs, lhs, right = automaton.rhs, Terms.of([]), automaton.rhs.codes()
    roots, first_left = np.full(automaton.rules, NONE, np.int32), np.zeros(automaton.rules + 1, np.int64)
    if inputs is not None:
        assert isinstance(automaton, Transducer)
        lhs, roots, first_left = automaton.lhs, np.maximum(automaton.lhs.roots(), NONE), automaton.lhs.offsets
        right[right < 0] |= automaton.variables.values
    inputs = inputs or Terms.of([])
    firsts = np.where(np.diff(rhs.offsets) > 0, np.maximum(np.append(right, NONE)[rhs.offsets[:-1]], NONE), NONE)
    rules = {"first_left": first_left, "left": lhs.codes(), "first_right": rhs.offsets, "right": right}
    given = Problem(head=automaton.head, first_output=outputs.offsets, outputs=outputs.codes(), **rules)
    given.wrap(first_input=inputs.offsets, inputs=inputs.codes(), input_ends=inputs.ends())
    tables, chart, parsed = Tables(Table(), Table(), Table()), Chart(), Parsed()
    arguments = given, automaton.start, roots, firsts, tables, chart, parsed
    bounded("Parsing", lambda: parse_all(*arguments), *tables, chart, results=[parsed])
    return parsed


def derivations(grammar: Grammar, output: Tree | String, limit: int) -> Instances:
    """The rules that derive a tree, or a string or the trees that yield it, with a state for each span."""
    if isinstance(output, Tree):
        parsed = parse_examples(grammar, output.terms(grammar.symbols)[0])
    else:
        string = Terms.of([[(word, 0) for word in united(grammar.symbols, output)[1].tolist()]])
        parsed = parse_examples(grammar if grammar.strings else grammar.yields(), string)
    return _whole_rules(parsed.view("first_edge"), parsed.view("edges"), limit)


def _whole_rules(first_edge: I64, edges: Records, limit: int) -> Instances:
    """Goes from each edge that ends a rule back through the tasks that waited, and finds one more tail at each step."""
    ways, ends = Ragged(first_edge, np.arange(len(edges), dtype=np.int32)), np.flatnonzero(edges["rule"] != NONE)
    has_tails = edges["done"][ends] != NONE
    finished, tails = [ends[~has_tails]], [np.zeros(0, np.int32)]  # by their number of tails
    at = ends = ends[has_tails]  # for each path: the edge that it has come to, and the one that it started from
    found, made = np.zeros((len(at), 0), np.int32), 0
    while len(at):
        found, waited = np.column_stack([edges["done"][at], found]), edges["waited"][at]
        whole = waited == NONE
        finished.append(ends[whole])
        tails.append(found[whole].ravel())
        counts, made = first_edge[waited[~whole] + 1] - first_edge[waited[~whole]], made + len(finished[-1])
        if made + int(counts.sum()) > limit:
            raise too_many_rules("Parsing", limit)
        at = ways.take(waited[~whole]).values
        ends, found = np.repeat(ends[~whole], counts), np.repeat(found[~whole], counts, axis=0)
    lengths, ends = np.repeat(np.arange(len(finished)), list(map(len, finished))), np.concatenate(finished)
    states = Ragged(offsets_of(lengths), np.concatenate(tails))
    return Instances(max(ways.rows, 1), edges["rule"][ends], rows_of(first_edge)[ends], states)
