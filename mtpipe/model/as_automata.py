"""A string-to-tree grammar as a tree-to-string transducer, and a sentence's decoding forest as a tree grammar."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mtpipe.automata.objects import Grammar, Transducer, variable_for
from mtpipe.automata.shaping import prune
from mtpipe.automata.symbols import EMPTY, symbol_of
from mtpipe.automata.terms import Terms, united
from mtpipe.core.arrays import I32, I64, offsets_of, rows_of
from mtpipe.core.errors import InputError
from mtpipe.core.jit import search_kernel
from mtpipe.core.ragged import Ragged
from mtpipe.decode.base import BaseDecoder
from mtpipe.decode.options import BEGIN
from mtpipe.grammar.features import X_LABEL
from mtpipe.grammar.ghkm.fragments import LABEL_SHIFT, LAST, LEAF
from mtpipe.grammar.packed import ROOT, Packed
from mtpipe.model.encoding import Batch
from mtpipe.model.loaded import LoadedModel
from mtpipe.model.translator import Translator
from mtpipe.text.vocabulary import read_words

GLUE = "GLUE"  # the label over two pieces that no rule joins
_BLOCK = 1 << 18  # rules


@search_kernel
def _count_children(codes: I32, unfinished: I64, arity: I32) -> None:
    """`unfinished` holds the nodes that still lack their last child."""
    depth = 0
    for node in range(len(codes)):
        if depth:
            arity[unfinished[depth - 1]] += 1
            depth -= codes[node] & LAST
        if not codes[node] & LEAF:
            unfinished[depth] = node
            depth += 1


def _trees(fragments: Ragged, leaves: I32, labels: I32) -> Terms:
    """Fragments with their leaves: a slot stands for its gap, and a symbol goes under its tag."""
    codes, arity = fragments.values, np.zeros(len(fragments.values), np.int32)
    _count_children(codes, np.empty(len(codes), np.int64), arity)
    label, at, has_word = labels[codes >> LABEL_SHIFT], np.flatnonzero(codes & LEAF), np.zeros(len(codes), np.bool_)
    label[at[leaves < 0]], has_word[at[leaves >= 0]] = leaves[leaves < 0], True
    after = at[leaves >= 0] + 1
    label, arity = np.insert(label, after, leaves[leaves >= 0]), np.insert(arity + has_word, after, 0)
    return Terms(offsets_of(1 + has_word)[fragments.offsets], label, arity)


def _column(packed: Packed, name: str) -> Ragged:
    offsets = packed.view(f"{name.removesuffix('s')}_offsets")
    return Ragged(offsets.astype(np.int64, copy=False), packed.view(name).astype(np.int32, copy=False))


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


def _symbols(*lists: Sequence[str]) -> tuple[list[str], list[I32]]:
    """The symbols for some lists of words, and each list's places among them."""
    symbols, places = united([EMPTY], [symbol_of(word) for words in lists for word in words])
    return symbols, np.split(places, np.cumsum(list(map(len, lists)))[:-1])


def _leaves(rows: Ragged) -> Terms:
    return Terms(*rows, np.zeros_like(rows.values))


def grammar_transducer(model: Translator | str | os.PathLike[str], weight: str = "given_lhs") -> Transducer:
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
    symbols, (labels, target_ids, source_ids) = _symbols(loaded.labels, loaded.words, source_words)
    source, target = _leaves(_source_sides(grammar.packed)), _leaves(_column(grammar.packed, "target"))
    fragments, leaves = _column(grammar.packed, "fragment"), target.renamed(target_ids).label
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
        lhs=_trees(fragments, leaves, labels),
        rhs=source.renamed(source_ids).filled(np.zeros_like(gaps)),
        variables=Ragged(first_gap, variables),
        score=np.concatenate([grammar.features(block) @ np.array(vector, np.float64) for block in blocks]),
        tie=np.zeros(grammar.rules, np.int32),
        strings=True,
        semiring="probability",
    )


def _searched(model: LoadedModel, decoder: BaseDecoder, batch: Batch, margin: float) -> Grammar:
    """The forest of the last search."""
    view, packed = decoder.forest(margin).view, model.grammar.packed
    rules, heads, score = decoder.forest_rules(), rows_of(view("first_edge")), view("score").astype(np.float64)
    sides, nodes = _leaves(Ragged(view("first_symbol"), view("symbols"))), len(view("first_edge")) - 1
    first_slot, slots = sides.slots()
    sides = sides.filled(view("tails")[view("first_tail")[rows_of(first_slot)] + slots])
    words, places = np.unique(sides.label[sides.label >= 0], return_inverse=True)
    symbols, (labels, word_ids, (glue,)) = _symbols(model.labels, model.spell(words.tolist(), batch), [GLUE])
    sides.label[sides.label >= 0] = word_ids[places]
    # The start of the sentence is a node that writes nothing. The edges above it take over its score.
    is_own = (rules >= BEGIN) & (rules < 0)
    starts = np.flatnonzero(is_own & (np.diff(sides.offsets) == 0) & (heads < nodes - 1))
    for start in starts.tolist():
        score[rows_of(sides.offsets)[sides.label == ~heads[start]]] += score[start]
        sides = sides.where(sides.label != ~heads[start])
    lengths, stored = np.diff(sides.offsets), rules >= 0
    label = np.where(is_own, glue, labels[X_LABEL])
    label[stored] = labels[packed.view("labels")[packed.view("label_offsets")[rules[stored]]]]
    shaped, passed = stored & (model.grammar.kind == "ghkm"), is_own & (lengths == 1)
    kinds = shaped, passed, ~shaped & ~passed & (lengths > 0), ~shaped & (lengths == 0)
    trees, chains, flat, bare = map(np.flatnonzero, kinds)
    rhs = sides.take(chains).then(sides.take(flat).under(label[flat]))
    rhs = rhs.then(Terms.leaves(np.full(len(bare), symbols.index(EMPTY))).under(label[bare]))
    if len(trees):
        rhs = rhs.then(_trees(_column(packed, "fragment").take(rules[trees]), sides.take(trees).label, labels))
    edges = np.concatenate([chains, flat, bare, trees])
    head, tie = heads[edges].astype(np.int32), np.zeros(len(edges), np.int32)
    arrays = {"head": head, "rhs": rhs, "score": score[edges], "tie": tie}
    return Grammar(symbols=symbols, states=nodes, start=nodes - 1, strings=False, semiring="probability", **arrays)


def decoding_forest(
    model: Translator | str | os.PathLike[str], sentence: str, *, margin: float = 5, scale: float = 1
) -> Grammar:
    """The derivations that the decoder finds within a margin of its best score. Each weighs exp(scale * score)."""
    if not (0 <= margin < 1e30 and 0 < scale < math.inf):
        raise InputError("The margin must be 0 or more, and the scale more than 0.")
    translator = model if isinstance(model, Translator) else Translator.load(model)
    batch, decoder = (
        translator.model.encode([sentence], translator.glossary),
        translator.model.decoder(translator.weights),
    )
    if len(batch.lines[0]) != 1:
        raise InputError(f"A forest needs a sentence of 1 to {translator.model.search.max_length} words.")
    decoder.search(batch.lines[0][0])
    grammar = prune(_searched(translator.model, decoder, batch, margin), margin)
    return replace(grammar, score=scale * grammar.score)
