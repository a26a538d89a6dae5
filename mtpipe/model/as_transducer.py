"""A string-to-tree grammar as a tree-to-string transducer."""

import numpy as np

from mtpipe.automata.objects import Transducer, variable_for
from mtpipe.automata.terms import Terms
from mtpipe.core.arrays import offsets_of, rows_of
from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike
from mtpipe.core.ragged import Ragged
from mtpipe.grammar.ghkm.fragments import LABEL_SHIFT, LEAF
from mtpipe.grammar.packed import ROOT, Packed
from mtpipe.model.as_terms import fragment_terms, symbols_of
from mtpipe.model.translator import Translator
from mtpipe.text.vocabulary import read_words

_BLOCK = 1 << 18  # rules


def _source_sides(packed: Packed) -> Ragged:
    """Each rule's, read off the trie from its node up."""
    nodes, symbols = packed.view("nodes"), packed.view("symbols")
    owners = np.flatnonzero(nodes["rules"][:-1])
    owners = owners[np.argsort(nodes["first_rule"][owners])]
    first_child, rows, node, levels = nodes["first_child"].copy(), np.arange(len(owners)), owners, []
    while (below := node != ROOT).any():
        rows, node = rows[below], node[below]
        levels.append((rows, symbols[node]))
        node = np.searchsorted(first_child, node, side="right") - 1
    offsets = offsets_of(np.bincount(np.concatenate([rows for rows, _ in levels]), minlength=len(owners)))
    values = np.empty(offsets[-1], np.int32)
    for height, (rows, found) in enumerate(levels):
        values[offsets[rows + 1] - 1 - height] = found
    return Ragged(offsets, values).take(np.repeat(np.arange(len(owners)), nodes["rules"][owners]))


def grammar_transducer(model: Translator | PathLike, weight: str = "given_lhs") -> Transducer:
    """A string-to-tree model's rules, from target trees to source strings, with one state.

    A rule's probability is exp of the feature that `weight` names or, for "score", of its features' weighted sum.
    """
    translator = model if isinstance(model, Translator) else Translator.load(model)
    loaded, grammar = translator.model, translator.model.grammar
    if grammar.kind != "ghkm":
        raise InputError(
            f'This model\'s rules are {grammar.kind} rules, with no trees. Train with grammar.kind = "ghkm".'
        )
    if weight not in (choices := [name for name in grammar.feature_names if "given_" in name] + ["score"]):
        raise InputError(f"There is no weight {weight!r}. Choose one of {', '.join(choices)}.")
    source_words = read_words(loaded.files.vocab / "source.parquet").to_pylist()
    symbols, (labels, target_ids, source_ids) = symbols_of(loaded.labels, loaded.words, source_words)
    source, target = Terms.strings(_source_sides(grammar.packed)), Terms.strings(grammar.column("target"))
    fragments, leaves = grammar.column("fragment"), target.renamed(target_ids).label
    gap_labels = labels[fragments.values[fragments.values & LEAF > 0][leaves < 0] >> LABEL_SHIFT]
    leaves[leaves < 0] = variable_for(gap_labels)
    first_gap, gaps = target.slots()  # in target order, each by its place on the source side
    variables = np.empty_like(gaps)
    variables[first_gap[rows_of(first_gap)] + gaps] = target.slot_numbers()
    vector = [
        translator.weights.get(name, 0) if weight == "score" else name == weight for name in grammar.feature_names
    ]
    blocks = np.array_split(np.arange(grammar.rules), grammar.rules // _BLOCK + 1)
    return Transducer(
        symbols=symbols,
        states=1,
        state_names=["q"],
        start=0,
        head=np.zeros(grammar.rules, np.int32),
        lhs=fragment_terms(fragments, leaves, labels),
        rhs=source.renamed(source_ids).filled(np.zeros_like(gaps)),
        variables=Ragged(first_gap, variables),
        score=np.concatenate([grammar.features(block) @ np.array(vector, np.float64) for block in blocks]),
        tie=np.zeros(grammar.rules, np.int32),
        strings=True,
        semiring="probability",
    )
