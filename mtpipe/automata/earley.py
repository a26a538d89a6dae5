"""All the derivations of given outputs, from given input trees if the rules are a transducer's (Earley 1970).

- A tree in pre-order is a string of symbols with arities, so one parser serves trees and strings.
- A goal is a state, a node of the input and a place in the output. An instance is a rule that matches there.
- A task is an instance that waits at a slot, or a goal that is done up to some place. Each new task meets those of the
  other kind that came to its goal before, so empty right sides, left recursion and cycles need no special care.
- Each task but an instance's first is a node of the result, whose edges have two tails at most: the task that waited,
  and the goal that was done. Only the nodes that a whole derivation uses are written out.
"""

from typing import NamedTuple

import numpy as np

from mtpipe.automata.limits import ROOM
from mtpipe.automata.table import NONE, Table, find, intern, pair, reset
from mtpipe.automata.terms import arity_of, label_of
from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import I32, I64, as_int
from mtpipe.core.jit import bare_helper, bare_inline, search_kernel


class Problem(Arenas):
    """The rules and the examples. A grammar's left sides are empty, and so are its inputs."""

    head = Arena(np.int32, 0)
    first_left = Arena(np.int64, 0)
    left = Arena(np.int64, 0)  # nodes, as `Terms.codes` gives them
    first_right = Arena(np.int64, 0)
    right = Arena(np.int64, 0)  # a slot has its variable where a symbol has its arity
    first_input = Arena(np.int64, 0)
    inputs = Arena(np.int64, 0)
    input_ends = Arena(np.int64, 0)  # where each node's subtree ends
    first_output = Arena(np.int64, 0)
    outputs = Arena(np.int64, 0)


def _fields(*names: str) -> np.dtype:
    return np.dtype([(name, np.int32) for name in names])


class Chart(Arenas):
    last_rule = Arena(np.int64, ROOM)  # for each key of the index
    rule_before = Arena(np.int64, ROOM)  # for each rule, with the same key
    goals = Arena(_fields("waiting", "done"), ROOM)  # its last task of each kind
    instances = Arena(_fields("rule", "goal", "first_bound"), ROOM)
    bound = Arena(np.int64, ROOM)  # the input nodes of instances' variables
    tasks = Arena(_fields("instance", "dot", "place", "node", "next"), ROOM)  # `dot` is in `right`; NONE when done
    nodes = Arena(_fields("last_edge", "number"), ROOM)  # `number` is in the result
    edges = Arena(_fields("rule", "waited", "done", "next"), ROOM)
    queue = Arena(np.int64, ROOM)  # the nodes that are being written


class Parsed(Arenas):
    roots = Arena(np.int64)  # for each example; NONE if it has no derivation
    first_edge = Arena(np.int64, 4 * ROOM)
    edges = Arena(_fields("rule", "waited", "done"), 4 * ROOM)  # NONE for none; an edge that ends a rule has one


class Tables(NamedTuple):
    rules: Table  # by state, the label at the root on the left, and the first symbol on the right
    goals: Table  # by state, node and place
    nodes: Table  # by the goal that is done, or the instance and its dot; and by place


class _Parse(NamedTuple):
    """Of one example."""

    given: Problem
    tables: Tables
    chart: Chart
    end: int  # of its output


@bare_inline
def _key(table: Table, one: int, other: int) -> Table:
    table.values.append(one)
    table.values.append(other)
    return table


@bare_inline
def _add_edge(chart: Chart, node: int, rule: int, waited: int, done: int) -> bool:
    """Says whether the node is new."""
    is_new = node == len(chart.nodes)
    if is_new:
        chart.nodes.new(as_int(1))
        chart.nodes[node].last_edge = chart.nodes[node].number = NONE
    edge = chart.edges[chart.edges.new(as_int(1))]
    edge.rule, edge.waited, edge.done, edge.next = rule, waited, done, chart.nodes[node].last_edge
    chart.nodes[node].last_edge = len(chart.edges) - 1
    return is_new


@bare_helper
def _advance(parse: _Parse, instance: int, dot: int, place: int, waited: int, done: int) -> None:
    """Takes an instance over its symbols from `dot` on, to its next slot or its end."""
    given, tables, chart, end = parse
    rule, node = as_int(chart.instances[instance].rule), as_int(NONE)
    while dot < given.first_right[rule + 1] and given.right[dot] >= 0:
        if place == end or given.right[dot] != given.outputs[place]:
            return
        dot, place = dot + 1, place + 1
    ended = dot == given.first_right[rule + 1]
    if ended or done != NONE:
        what = ~as_int(chart.instances[instance].goal) if ended else pair(instance, dot)
        node = intern(_key(tables.nodes, what, place))
        if not _add_edge(chart, node, rule if ended else NONE, waited, done):
            return
    task = chart.tasks[chart.tasks.new(as_int(1))]
    task.instance, task.dot, task.place, task.node = instance, NONE if ended else dot, place, node


@bare_inline
def _matches(given: Problem, chart: Chart, rule: int, node: int) -> bool:
    """Binds the variables of a left side."""
    for at in range(given.first_left[rule], given.first_left[rule + 1]):
        if given.left[at] >= 0:
            if given.left[at] != given.inputs[node]:
                return False
            node += 1
        else:
            asked = ~label_of(given.left[at]) - 1  # as `asked_for` has it
            if asked != NONE and asked != label_of(given.inputs[node]):
                return False
            chart.bound.append(node)
            node = given.input_ends[node]
    return True


@bare_inline
def _start_instances(parse: _Parse, key: int, goal: int, node: int, place: int) -> None:
    """Of the rules under a key of the index that match at a goal."""
    given, chart, none = parse.given, parse.chart, as_int(NONE)
    rule = NONE if key == NONE else chart.last_rule[key]
    while rule != NONE:
        first_bound = len(chart.bound)
        if _matches(given, chart, rule, node):
            instance = chart.instances.new(as_int(1))
            made = chart.instances[instance]
            made.rule, made.goal, made.first_bound = rule, goal, first_bound
            _advance(parse, instance, given.first_right[rule], place, none, none)
        else:
            chart.bound.truncate(first_bound)
        rule = chart.rule_before[rule]


@bare_helper
def _goal(parse: _Parse, state: int, node: int, place: int) -> int:
    """Its number. If it is new, its instances are started."""
    given, tables, chart, end = parse
    goal = intern(_key(tables.goals, pair(state, node), place))
    if goal < len(chart.goals):
        return goal
    chart.goals.new(as_int(1))
    chart.goals[goal].waiting = chart.goals[goal].done = NONE
    # A rule that has no symbol first on its right, or at the root on its left, is in the index under NONE.
    for by_first in range(1 + (place < end)):
        first = given.outputs[place] if by_first else NONE
        for by_root in range(1 + (node != NONE)):
            root = label_of(given.inputs[node]) if by_root else NONE
            _start_instances(parse, find(_key(tables.rules, pair(state, root), first)), goal, node, place)
    return goal


@bare_inline
def _do_task(parse: _Parse, index: int) -> None:
    """Lists it at its goal, and lets it meet the tasks of the other kind there."""
    given, chart, task = parse.given, parse.chart, parse.chart.tasks[index]
    instance, is_done = chart.instances[task.instance], task.dot == NONE
    if is_done:
        goal = chart.goals[instance.goal]
        task.next, goal.done, other = goal.done, index, goal.waiting
    else:
        state, variable = ~label_of(given.right[task.dot]), arity_of(given.right[task.dot])
        node = chart.bound[instance.first_bound + variable] if len(given.inputs) else NONE
        goal = chart.goals[_goal(parse, state, node, as_int(task.place))]
        task.next, goal.waiting, other = goal.waiting, index, goal.done
    while other != NONE:
        waiting, done = chart.tasks[other if is_done else index], chart.tasks[index if is_done else other]
        dot, place = waiting.dot + 1, as_int(done.place)
        _advance(parse, as_int(waiting.instance), dot, place, as_int(waiting.node), as_int(done.node))
        other = chart.tasks[other].next


@bare_inline
def _number(chart: Chart, node: int, first: int) -> int:
    if node == NONE:
        return NONE
    if chart.nodes[node].number == NONE:
        chart.nodes[node].number = first + len(chart.queue)
        chart.queue.append(node)
    return as_int(chart.nodes[node].number)


@bare_inline
def _write(chart: Chart, root: int, parsed: Parsed) -> None:
    """The nodes below a root, breadth first."""
    first, done = len(parsed.first_edge) - 1, 0
    parsed.roots.append(_number(chart, root, first))
    while done < len(chart.queue):
        at = chart.nodes[chart.queue[done]].last_edge
        while at != NONE:
            edge, written = chart.edges[at], parsed.edges[parsed.edges.new(as_int(1))]
            written.rule, at = edge.rule, edge.next
            written.waited = _number(chart, as_int(edge.waited), first)
            written.done = _number(chart, as_int(edge.done), first)
        parsed.first_edge.append(len(parsed.edges))
        done += 1


@bare_inline
def _clear(tables: Tables, chart: Chart) -> None:
    """All but the index of rules."""
    zero = as_int(0)
    reset(tables.goals)
    reset(tables.nodes)
    chart.goals.truncate(zero)
    chart.instances.truncate(zero)
    chart.bound.truncate(zero)
    chart.tasks.truncate(zero)
    chart.nodes.truncate(zero)
    chart.edges.truncate(zero)
    chart.queue.truncate(zero)


@search_kernel
def parse_all(
    given: Problem, start: int, roots: I32, firsts: I64, tables: Tables, chart: Chart, parsed: Parsed
) -> None:
    """`roots` and `firsts` are the rules' keys in the index, with NONE for a slot or for nothing."""
    reset(tables.rules)
    chart.last_rule.fill(len(roots), as_int(NONE))
    chart.rule_before.truncate(len(roots))
    for rule in range(len(roots)):
        key = intern(_key(tables.rules, pair(as_int(given.head[rule]), as_int(roots[rule])), firsts[rule]))
        chart.rule_before[rule], chart.last_rule[key] = chart.last_rule[key], rule
    parsed.first_edge.append(as_int(0))
    for example in range(len(given.first_output) - 1):
        _clear(tables, chart)
        parse = _Parse(given, tables, chart, given.first_output[example + 1])
        node = given.first_input[example] if len(given.inputs) else NONE
        goal, done = _goal(parse, start, node, given.first_output[example]), 0
        while done < len(chart.tasks):
            _do_task(parse, done)
            done += 1
        _write(chart, find(_key(tables.nodes, ~goal, parse.end)), parsed)
