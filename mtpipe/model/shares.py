"""A translation taken apart: the rules of its derivation, and what each adds to its score."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from mtpipe.core.arrays import I64
from mtpipe.core.ragged import Ragged
from mtpipe.decode.base import Hypotheses
from mtpipe.decode.lattice import Lattice
from mtpipe.decode.options import COPY
from mtpipe.grammar.ghkm.fragments import Fragment, Gap, TreeRule
from mtpipe.model.lookup import RuleBook
from mtpipe.model.read_path import Reading, reading_of
from mtpipe.model.training import TrainingLine
from mtpipe.model.translator import Translation, Translator
from mtpipe.syntax.spans import X

Origin = Literal["grammar", "copy", "offer"]  # a word without rules is copied, or is offered a translation
_UNNOTICED = 1e-4  # what is left of a float32 sum when its terms are taken away


@dataclass
class Share:
    score: float  # the weighted sum of the features
    features: dict[str, float]  # those that are not 0


@dataclass
class AppliedRule(Share):
    kind: Origin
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
    read = reading_of(decoded, model.text.source_tokens([sentence]).to_pylist()[0])

    def weighed(values: np.ndarray) -> tuple[float, dict[str, float]]:
        found = {name: value for name, value in zip(names, values.tolist(), strict=True) if abs(value) > _UNNOTICED}
        return float(values @ [translator.weights.get(name, 0) for name in names]), found

    rules, first, glue, rest = [], 0, np.zeros(len(names)), decoded.found.features[chosen].astype(np.float64)
    for piece in decoded.line:
        whole = decoded.found if len(decoded.line) == 1 else model.decode([piece], translator.weights, 1)
        words = whole.words.row(chosen)
        steps, rows = _steps(translator, piece, words, translator.choice.mbr if len(decoded.line) == 1 else 1)
        is_glue = (steps.rules < 0) & (steps.rules > COPY)
        glue, rest = glue + rows[is_glue].sum(0), rest - rows.sum(0)
        kept = np.flatnonzero(~is_glue)
        steps, spelt = steps._replace(spans=steps.spans + first), model.spell(words.tolist(), decoded.batch)
        for row, fields in zip(rows[kept], _applied(book, steps, kept, read, spelt), strict=True):
            score, features = weighed(row)
            rules.append(AppliedRule(score, features, *fields))
        first += len(piece.first_word) - 1
    return Explanation(
        read.tokens, translator.describe(decoded)[0], rules, Share(*weighed(glue)), Share(*weighed(rest))
    )


def _steps(translator: Translator, piece: Lattice, words: np.ndarray, k: int) -> tuple[Hypotheses, np.ndarray]:
    """Searches again for the derivation of these words. Returns each edge as a hypothesis, and the edges' features."""
    model = translator.model
    decoder = model.decoder(translator.weights)
    found = decoder.best(piece, max(k, 1, model.search.syntax_nbest if model.trees else 1))
    edges = found.edges.row(found.words.to_lists().index(words.tolist()))
    no_words = Ragged(np.zeros(len(edges) + 1, np.int64), words[:0].copy())
    singly = Ragged(np.arange(len(edges) + 1), edges)
    steps = decoder.describe(found._replace(score=np.zeros(len(edges)), words=no_words, edges=singly))
    rows = np.zeros((len(edges), len(model.feature_names)))
    rows[:, : len(decoder.feature_names)] = steps.features
    rows[:, np.isin(model.feature_names, model.lm.feature_names)] = 0  # they scored an empty sentence
    return steps, rows


def _applied(
    book: RuleBook, steps: Hypotheses, kept: I64, read: Reading, words: list[str]
) -> Iterator[tuple[Origin, TreeRule, int | None, int, int, int]]:
    """The fields of an AppliedRule, from `kind` to `end`, for some steps of a derivation."""
    done, unfinished = 0, list[list[Gap | str]]()  # the rest of each open rule's target side, backwards
    for step in kept:
        number, (start, end) = int(steps.rules[step]), read.in_tokens(steps.spans[step]).tolist()
        if number >= 0:
            stored = book.rule(number)
            rule = TreeRule(stored.fragment, stored.source)
            yield "grammar", rule, number, len(unfinished), start, end
        else:
            rule = TreeRule(Fragment(X, tuple(words[done : done + steps.written[step]])), tuple(read.tokens[start:end]))
            yield "copy" if number == COPY else "offer", rule, None, len(unfinished), start, end
        unfinished.append(rule.fragment.leaves()[::-1])
        while unfinished:
            if not unfinished[-1]:
                unfinished.pop()
            elif isinstance(unfinished[-1].pop(), Gap):
                break  # the next rule fills it
            else:
                done += 1
