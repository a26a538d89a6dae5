"""A sentence's decoding forest as a tree grammar."""

from dataclasses import replace

import numpy as np

from mtpipe.automata.objects import Grammar
from mtpipe.automata.shaping import prune
from mtpipe.automata.symbols import EMPTY
from mtpipe.automata.terms import Terms
from mtpipe.core.arrays import rows_of
from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike
from mtpipe.core.ragged import Ragged
from mtpipe.decode.base import BaseDecoder
from mtpipe.decode.options import BEGIN
from mtpipe.grammar.features import X_LABEL
from mtpipe.model.as_terms import fragment_terms, symbols_of
from mtpipe.model.encoding import Batch
from mtpipe.model.loaded import LoadedModel
from mtpipe.model.translator import Translator

GLUE = "GLUE"  # the label over two pieces that no rule joins
_MOST_SCALE = 1_000_000  # so that the weights can be read back


def _searched(model: LoadedModel, decoder: BaseDecoder, batch: Batch, margin: float) -> Grammar:
    """The forest of the last search."""
    view, own_labels = decoder.forest(margin).view, model.grammar.column("labels")
    rules, heads, score = decoder.forest_rules(), rows_of(view("first_edge")), view("score").astype(np.float64)
    sides, nodes = Terms.strings(Ragged(view("first_symbol"), view("symbols"))), len(view("first_edge")) - 1
    first_slot, slots = sides.slots()
    sides = sides.filled(view("tails")[view("first_tail")[rows_of(first_slot)] + slots])
    words, places = np.unique(sides.label[sides.label >= 0], return_inverse=True)
    symbols, (labels, word_ids, (glue,)) = symbols_of(model.labels, model.spell(words.tolist(), batch), [GLUE])
    sides.label[sides.label >= 0] = word_ids[places]
    # The start of the sentence is a node that writes nothing. The edges above it take over its score.
    is_own = (rules >= BEGIN) & (rules < 0)
    starts = np.flatnonzero(is_own & (np.diff(sides.offsets) == 0) & (heads < nodes - 1))
    for start in starts.tolist():
        score[rows_of(sides.offsets)[sides.label == ~heads[start]]] += score[start]
        sides = sides.where(sides.label != ~heads[start])
    lengths, stored = np.diff(sides.offsets), rules >= 0
    label = np.where(is_own, glue, labels[X_LABEL])
    label[stored] = labels[own_labels.values[own_labels.offsets[rules[stored]]]]
    shaped, passed = stored & (model.grammar.kind == "ghkm"), is_own & (lengths == 1)
    kinds = shaped, passed, ~shaped & ~passed & (lengths > 0), ~shaped & (lengths == 0)
    trees, chains, flat, bare = map(np.flatnonzero, kinds)
    rhs = sides.take(chains).then(sides.take(flat).under(label[flat]))
    rhs = rhs.then(Terms.leaves(np.full(len(bare), symbols.index(EMPTY))).under(label[bare]))
    if len(trees):
        fragments = model.grammar.column("fragment").take(rules[trees])
        rhs = rhs.then(fragment_terms(fragments, sides.take(trees).label, labels))
    edges = np.concatenate([chains, flat, bare, trees])
    head, tie = heads[edges].astype(np.int32), np.zeros(len(edges), np.int32)
    arrays = {"head": head, "rhs": rhs, "score": score[edges], "tie": tie}
    return Grammar(symbols=symbols, states=nodes, start=nodes - 1, strings=False, semiring="probability", **arrays)


def decoding_forest(model: Translator | PathLike, sentence: str, *, margin: float = 5, scale: float = 1) -> Grammar:
    """The derivations that the decoder finds within a margin of its best score. Each weighs exp(scale * score)."""
    if not (0 <= margin < 1e30 and 0 < scale <= _MOST_SCALE):
        raise InputError(f"The margin must be 0 or more, and the scale more than 0 and at most {_MOST_SCALE:,}.")
    translator = model if isinstance(model, Translator) else Translator.load(model)
    batch = translator.model.encode([sentence], translator.glossary)
    if len(batch.lines[0]) != 1:
        raise InputError(f"A forest needs a sentence of 1 to {translator.model.search.max_length} words.")
    decoder = translator.model.decoder(translator.weights)
    decoder.search(batch.lines[0][0])
    grammar = prune(_searched(translator.model, decoder, batch, margin), margin)
    return replace(grammar, score=scale * grammar.score)
