"""What the search builds for one input.

- The input is a lattice. A *node* is a place in it, and a *position* counts words along the path that is being chosen.
- A *coverage* lists the *gaps* that are still to be translated. The last is the tail, which runs to the final node.
  Each of the others joins two nodes by a fixed number of words, so every jump has the length that it has on the final
  path, though the words in the gap are chosen later. Positions count from the start of the first gap.
- A *hypothesis* is a coverage with all else that later scores depend on: the LM's state, and the last phrase's place
  and reordering scores. Its *arcs* are the ways found to make it. It comes after all those that its arcs extend.
- Stack n holds the hypotheses whose phrases' node ranges add up to n, which for a sentence is the words covered.
"""

import numpy as np

from mtpipe.core import heap
from mtpipe.core.address_space import roomy
from mtpipe.core.arenas import Arena, Arenas
from mtpipe.lm.state import STATE

TAIL = 1 << 30  # as a gap's number of words
_LARGE = roomy(1 << 20)


def _fields(kind: type, names: str) -> list[tuple[str, type]]:
    return [(name, kind) for name in names.split()]


LIMITS = np.dtype(
    [
        ("reordering", np.float32, 6),  # weights
        ("distortion", np.float32),
        ("gap", np.float32),  # what a gap is expected to lose in the reordering model
        ("max_jump", np.int32),
        ("pops", np.int32),
    ]
)
_CHOICE = np.dtype(
    [
        ("score", np.float32, 3),  # by its orientation to the phrase before; with the LM's score of it alone
        ("onward", np.float32, 3),  # what it adds later, by the next phrase's orientation
        ("promise", np.float32),  # what it is expected to gain beyond `score`
        ("option", np.int32),
        ("rule", np.int64),  # the id of the option's best
        ("keys", np.int32, 3),  # hashes of the probabilities behind `onward`
    ],
    align=True,
)
_SPAN = np.dtype(
    [
        ("trie", np.int64),  # the node that its words lead to
        *_fields(np.int32, "start end words"),
        *_fields(np.int32, "first_choice end_choice"),
        ("next", np.int32),  # among those from its start that have choices
        ("word", np.int32),  # its last one in the lattice, or NONE for an offer
        ("shorter", np.int32),  # the span of the words before that
        ("score", np.float32),  # of its words in the lattice
        ("best", np.float32),  # that, and the best choice's estimate
    ],
    align=True,
)
_NODE = np.dtype(
    [
        ("spans", np.int32),  # the first of those that start here and have choices
        ("ending", np.int32),  # the first of those that end here; the next node's closes the range
        ("rest", np.float32),  # the future score from here to the end
        ("listed", np.int32),  # its place in the list of stretches that is being made
        ("moves", np.int32),  # the first of those that wait for the stack of this number
        ("best", np.float32),  # their highest priority
    ]
)
_COVERAGE = np.dtype(
    [
        ("signature", np.int64),
        *_fields(np.int32, "first_gap end_gap"),
        ("covered", np.int32),  # words between its gaps
        ("members", np.int32),  # the first of its hypotheses that are worth extending
        ("future", np.float32),  # its gaps' future scores
        ("best", np.float32),  # its members' highest score
    ],
    align=True,
)
_GAP = np.dtype([*_fields(np.int32, "start end position words"), ("future", np.float32)])
_MOVE = np.dtype(
    [
        *_fields(np.int32, "coverage gap span position next"),
        ("shift", np.int32),  # the position of the first gap that it leaves
        ("member", np.int32),  # the hypothesis that it is best after
        ("result", np.int32),  # the coverage that it gives, once it is popped
        *_fields(np.int16, "may_follow may_swap"),  # whether that has a gap just after the span, and just before it
        *_fields(np.float32, "before after"),  # the future scores of what it leaves of its gap
        ("outlook", np.float32),  # the estimate of all that is still to come after it
        ("priority", np.float32),
    ]
)
_HYPOTHESIS = np.dtype(
    [
        ("signature", np.int64),
        ("score", np.float32),
        ("onward", np.float32, 3),  # as its last choice has it
        *_fields(np.int32, "start end"),  # the positions of its last phrase
        *_fields(np.int32, "next coverage context arc choice"),  # of the last two, any one
        ("outlook", np.float32),
        ("slack", np.float32),  # how far below the best translation the best one through it is, once that is known
        ("leaving", np.int32),  # the first of the arcs that extend it in the forest
        ("node", np.int32),  # in the forest
    ],
    align=True,
)
_ARC = np.dtype(
    [
        *_fields(np.int32, "tail head choice span orientation jump"),
        ("score", np.float32),
        ("next", np.int32),  # among its head's
        ("beside", np.int32),  # among those that leave its tail in the forest
    ]
)
_CANDIDATE = np.dtype(
    [
        *_fields(np.int32, "move tail choice orientation jump"),
        ("score", np.float32),  # what its arc scores, whatever the choice
        ("around", np.float32),  # that, its tail's score and its move's outlook
    ]
)
_CONTEXT = np.dtype([("key", np.int64), ("signature", np.int64), ("gain", np.float32), ("state", np.int32)], align=True)


class Choices(Arenas):
    """Kept from sentence to sentence, as the options are."""

    choices = Arena(_CHOICE, roomy(1 << 22))  # one for each ranked option


class Stacks(Arenas):
    nodes = Arena(_NODE)
    spans = Arena(_SPAN)  # paths that match the start of a source side
    stretches = Arena([("end", np.int32), ("future", np.float32)])  # where so many words lead from a node, at best
    reach = Arena([("first", np.int32), ("end", np.int32)])  # a range of those, by node and number of words
    coverages = Arena(_COVERAGE, _LARGE)
    gaps = Arena(_GAP, _LARGE)
    moves = Arena(_MOVE, _LARGE)  # a coverage, and a span in one of its gaps
    hypotheses = Arena(_HYPOTHESIS, _LARGE)
    arcs = Arena(_ARC, _LARGE)
    contexts = Arena(_CONTEXT, _LARGE)  # an LM state followed by a phrase
    states = Arena(STATE, _LARGE)
    recent = Arena(np.int32)  # contexts, by hash
    # The rest serve one stack at a time. In the hash tables, entries of earlier stacks count as free.
    candidates = Arena(_CANDIDATE)
    queue = Arena(heap.ENTRY)  # candidates, and ~move for a move that has none yet
    hypothesis_slots = Arena(np.int32)
    coverage_slots = Arena(np.int32)
