"""Strict matching: a trie node's rules, grouped by the labels of their gaps.

A *labelling* is one such group. Grouping reads only labels. A labelling's rules are scored and ranked when some span
first has items with all its labels, which for most labellings none ever has.
"""

import numpy as np

from mtpipe.core.address_space import roomy
from mtpipe.core.arenas import Arena, Arenas
from mtpipe.core.arrays import Record, as_int
from mtpipe.core.hashing import mix
from mtpipe.core.jit import bare_helper, bare_inline
from mtpipe.decode import ranking
from mtpipe.decode.loading import load_option, repeats_target
from mtpipe.decode.options import Translations
from mtpipe.decode.ranking import NONE


class Labellings(Arenas):
    of_match = Arena([(name, np.int32) for name in ("first", "end", "first_label", "first_rule")], roomy(1 << 20))
    groups = Arena([("last_rule", np.int32), ("options", np.int32)], roomy(1 << 22))  # `options` is a list, or NONE
    labels = Arena(np.int32, roomy(1 << 23))  # of each group's gaps
    earlier = Arena(np.int32, roomy(1 << 23))  # for each rule of a match, the one before it in its group, or NONE
    slots = Arena(np.int32)  # a hash table of one match's groups


@bare_inline
def _group_of(known: Translations, table: Labellings, found: Record, gaps: int, rule: int) -> Record:
    labels, first, key = known.grammar.labels, known.grammar.label_offsets[rule] + 1, np.uint64(0)
    for k in range(gaps):
        key = mix(key, labels[first + k])
    slot = as_int(key) & (len(table.slots) - 1)
    while table.slots[slot] != NONE:
        same = True
        for k in range(gaps):
            same &= table.labels[found.first_label + (table.slots[slot] - found.first) * gaps + k] == labels[first + k]
        if same:
            return table.groups[table.slots[slot]]
        slot = (slot + 1) & (len(table.slots) - 1)
    for k in range(gaps):
        table.labels.append(labels[first + k])
    table.slots[slot] = table.groups.new(1)
    group = table.groups[table.slots[slot]]
    group.last_rule = group.options = NONE
    return group


@bare_helper
def labellings_of(known: Translations, table: Labellings, match: int) -> Record:
    while len(table.of_match) <= match:
        table.of_match[table.of_match.new(1)].first = NONE
    found = table.of_match[match]
    if found.first == NONE:
        stored, slots = known.grammar.nodes[known.loaded.matches[match].node], 2
        while slots < 2 * stored.rules:
            slots *= 2
        table.slots.fill(slots, NONE)
        found.first, found.first_label, found.first_rule = len(table.groups), len(table.labels), len(table.earlier)
        for place in range(stored.rules):
            group = _group_of(known, table, found, as_int(stored.gaps), stored.first_rule + place)
            table.earlier.append(group.last_rule)
            group.last_rule = place
        found.end = len(table.groups)
    return found


@bare_helper
def options_with(known: Translations, table: Labellings, match: int, group: Record) -> int:
    """The list of a labelling's options."""
    if group.options == NONE:
        grammar, directory = known.grammar, ranking.begin(known.rankings, as_int(1))
        first, places = grammar.nodes[known.loaded.matches[match].node].first_rule, table.of_match[match].first_rule
        place = end = as_int(group.last_rule)
        while place != NONE:
            earlier = as_int(table.earlier[places + place])
            if earlier == NONE or earlier < place - 1 or not repeats_target(grammar, first + place):
                load_option(known, first + place, first + end + 1)
                end = earlier
            place = earlier
        ranking.finish(known.rankings)
        group.options = known.rankings.directories[directory].first_list
    return as_int(group.options)
