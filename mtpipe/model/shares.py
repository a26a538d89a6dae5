"""A translation taken apart: the rules of its derivation, and what each adds to its score."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mtpipe.core.arrays import offsets_of
from mtpipe.core.ragged import Ragged
from mtpipe.decode.base import Hypotheses
from mtpipe.decode.lattice import Lattice
from mtpipe.decode.options import COPY, FIRST_OFFER
from mtpipe.grammar.ghkm.fragments import Fragment, Gap, TreeRule
from mtpipe.model.lookup import RuleBook
from mtpipe.model.training import TrainingLine
from mtpipe.model.translator import Translation, Translator
from mtpipe.syntax.spans import X

_UNNOTICED = 1e-4  # what is left of a float32 sum when its terms are taken away


@dataclass
class Share:
    score: float  # the weighted sum of the features
    features: dict[str, float]  # those that are not 0


@dataclass
class AppliedRule(Share):
    kind: Literal["grammar", "copy", "offer"]  # a word without rules is copied, or is offered a translation
    rule: TreeRule
    number: int | None  # in the grammar
    depth: int  # how many rules are above it
    start: int  # the source tokens that it covers
    end: int
    count: int | None = None  # how often training extracted it
    lines: list[TrainingLine] = field(default_factory=list)  # some of the places


@dataclass
class Explanation:
    """The scores of `rules`, `glue` and `language_model` add up to the translation's."""

    source: list[str]  # the model's tokens
    translation: Translation
    rules: list[AppliedRule]  # in pre-order, and from the left of the translation
    glue: Share  # the decoder's own rules, which join the pieces
    language_model: Share  # with all else that is a feature of the whole output
    note: str = ""  # why the rules have no training lines, or only their first


def take_apart(translator: Translator, book: RuleBook, sentence: str) -> Explanation:
    model, (decoded,) = translator.model, translator.decode([sentence], 1)
    chosen, names = decoded.order[0], model.feature_names
    source: list[str] = model.text.source_tokens([sentence]).to_pylist()[0]

    def share(values: np.ndarray) -> Share:
        found = {name: value for name, value in zip(names, values.tolist(), strict=True) if abs(value) > _UNNOTICED}
        return Share(float(values @ [translator.weights.get(name, 0) for name in names]), found)

    rules, first, glue, rest = [], 0, np.zeros(len(names)), decoded.found.features[chosen].astype(np.float64)
    for piece in decoded.line:
        whole = decoded.found if len(decoded.line) == 1 else model.decode([piece], translator.weights, 1)
        words = whole.words.row(chosen)
        steps, rows = _steps(translator, piece, words, translator.choice.mbr if len(decoded.line) == 1 else 1)
        is_glue = (steps.rules < 0) & (steps.rules > COPY)
        glue, rest = glue + rows[is_glue].sum(0), rest - rows.sum(0)
        kept = np.flatnonzero(~is_glue)
        spelt = model.spell(words.tolist(), decoded.batch)
        rules += _applied(book, steps, kept, map(share, rows[kept]), source, first, spelt)
        first += len(piece.first_word) - 1
    return Explanation(source, translator.describe(decoded)[0], rules, share(glue), share(rest))


def _steps(translator: Translator, piece: Lattice, words: np.ndarray, k: int) -> tuple[Hypotheses, np.ndarray]:
    """Searches again for the derivation of these words. Returns each edge as a hypothesis, and the edges' features."""
    model = translator.model
    decoder = model.decoder(translator.weights)
    found = decoder.best(piece, max(k, 1, model.search.syntax_nbest if model.trees else 1))
    edges = found.edges.row(found.words.to_lists().index(words.tolist()))
    no_words = Ragged(offsets_of(np.zeros(len(edges), np.int64)), words[:0].copy())
    singly = Ragged(np.arange(len(edges) + 1), edges)
    steps = decoder.describe(found._replace(score=np.zeros(len(edges)), words=no_words, edges=singly))
    rows = np.zeros((len(edges), len(model.feature_names)))
    rows[:, : len(decoder.feature_names)] = steps.features
    rows[:, np.isin(model.feature_names, model.lm.feature_names)] = 0  # they scored an empty sentence
    return steps, rows


def _applied(
    book: RuleBook,
    steps: Hypotheses,
    kept: np.ndarray,
    shares: Iterable[Share],
    source: list[str],
    first: int,
    words: list[str],
) -> list[AppliedRule]:
    rules, done = [], 0
    unfinished: list[list[Gap | str]] = []  # the rest of each open rule's target side, backwards
    for step, (score, features) in zip(kept, (vars(share).values() for share in shares), strict=True):
        number, (start, end) = int(steps.rules[step]), (first + steps.spans[step]).tolist()
        if number >= 0:
            stored = book.rule(number)
            rule = TreeRule(stored.fragment, stored.source)
        else:
            rule = TreeRule(Fragment(X, tuple(words[done : done + steps.written[step]])), tuple(source[start:end]))
        kind: Literal["grammar", "copy", "offer"] = (
            "offer" if number <= FIRST_OFFER else "copy" if number < 0 else "grammar"
        )
        rules.append(
            AppliedRule(score, features, kind, rule, number if number >= 0 else None, len(unfinished), start, end)
        )
        unfinished.append(rule.fragment.leaves()[::-1])
        while unfinished and not (unfinished[-1] and isinstance(unfinished[-1][-1], Gap)):
            done += isinstance((unfinished[-1] or unfinished).pop(), str)
        if unfinished:
            unfinished[-1].pop()  # the next rule fills this gap
    return rules
