"""A model as the writers of configs and glue rules see it."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from mtpipe.grammar.phrase.reordering import DISTORTION, REORDERING

WORD_COUNT = "word_count"
# The toolkits have these built in. In the order of the fields of Weights.
BUILT_IN = ("lm", "lm_unknown", "is_glue_rule", "pass_through", WORD_COUNT)


class Weights(NamedTuple):
    """In mtpipe's terms."""

    lm: float  # of a natural logarithm
    lm_unknown: float
    glue: float  # of the number of pieces, less one
    copy: float  # of a copied word, apart from its count as a word
    word: float
    rules: dict[str, float]  # of the other features, in the order in which rules have them
    phrases: dict[str, float]  # of a phrase-based model's distortion and reordering
    lattice: float | None = None  # of the arcs' scores, if the toolkit is to read lattices

    @staticmethod
    def of(weights: Mapping[str, float], features: list[str]) -> Weights:
        lm, lm_unknown, glue, copy, word = (weights.get(name, 0.0) for name in BUILT_IN)
        rules = {name: weights[name] for name in rule_features(features)}
        phrases = {name: weights[name] for name in (DISTORTION, *REORDERING) if name in weights.keys() - rules.keys()}
        return Weights(lm, lm_unknown, glue, copy, word, rules, phrases)

    def by_name(self) -> dict[str, float]:
        built_in = self.lm, self.lm_unknown, self.glue, self.copy, self.word
        return self.rules | self.phrases | dict(zip(BUILT_IN, built_in, strict=True))

    @property
    def boundary_score(self) -> float:
        """What Moses and Joshua add to every score: they glue the first piece too, and count <s> and </s> as words."""
        return self.glue + 2 * self.word


def rule_features(features: list[str]) -> list[str]:
    return [name for name in features if name not in BUILT_IN]


class Exported(NamedTuple):
    path: Callable[[str], str]  # how a config names a file of the folder
    weights: Weights
    labels: list[str]  # all that need glue, as written
    copies: dict[str, bool]  # the words that may be copied, as written: does the LM lack each?
    lm_order: int
    max_span: int
    pop_limit: int
    distortion_limit: int


GRAMMAR, GLUE, LM, WEIGHTS = "grammar", "glue", "lm.binary", "weights"
Files = dict[str, list[str]]  # lines, by file name


def named_lines(weights: Mapping[str, float]) -> list[str]:
    return [f"{name} {value:.9g}" for name, value in weights.items()]
