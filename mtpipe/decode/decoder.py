"""The chart decoder: word ids in, the k best distinct translations with their features out."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from mtpipe.core.arenas import Arenas
from mtpipe.core.arrays import F32, F64, I32, I64, Records
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.decode import Search
from mtpipe.decode.chart import Chart
from mtpipe.decode.options import ANY, COPY, GLUE, SEARCH, Model, Options
from mtpipe.decode.parse import WORD
from mtpipe.decode.ranking import Rankings
from mtpipe.decode.search import search_chart
from mtpipe.decode.unpack import Origins, unpack
from mtpipe.forest.forest import Forest
from mtpipe.forest.kbest import Derivations, kbest
from mtpipe.grammar.features import X_LABEL
from mtpipe.grammar.packed import Grammar
from mtpipe.lm.model import LN_10, LanguageModel

OWN_FEATURES = ["lm", "lm_unknown", "is_glue_rule", "pass_through"]
MISMATCHES = ["mismatch", "reordering_mismatch"]  # the second counts too in a rule that reorders; both are costs
_OPTIONS_BUDGET = 256 << 20  # bytes of loaded rules that are kept from sentence to sentence
_EVERYTHING = float(np.finfo(np.float32).max)


class Lattice(NamedTuple):
    first_word: I64  # the words that end at position n + 1 are first_word[n] to first_word[n + 1]
    words: Records  # of WORD

    @staticmethod
    def straight(source: I32, target: I32, lm_index: I32) -> "Lattice":
        words = np.empty(len(source), WORD)
        words["start"], words["source"] = np.arange(len(source)), source
        words["target"], words["lm_index"] = target, lm_index
        return Lattice(np.arange(len(source) + 1), words)


class Hypotheses(NamedTuple):
    """Best first."""

    score: F64
    words: Ragged
    features: F32  # [hypothesis, feature], in the order of `Decoder.feature_names`
    first_rule: I64
    rules: I64  # each derivation in pre-order, with children in target order; the decoder's own rules are negative


def feature_names(grammar: Grammar, settings: Search) -> list[str]:
    soft = grammar.labelled and settings.matching == "soft"
    return [*grammar.feature_names, *OWN_FEATURES, *(MISMATCHES if soft else [])]


class Decoder:
    """Holds one thread's memory. The grammar and the language model can be shared."""

    def __init__(self, grammar: Grammar, lm: LanguageModel, settings: Search) -> None:
        self._grammar, self._lm, self._settings = grammar, lm, settings
        self._strict = grammar.labelled and settings.matching == "strict"
        self.feature_names = feature_names(grammar, settings)
        self._scorer, self._loaded, self._rankings = lm.scorer(), Options(), Rankings()
        self._chart, self._ranked, self._forest, self._origins = Chart(), Rankings(), Forest(), Origins()
        own = {GLUE: ["is_glue_rule"], COPY: ["pass_through", "word_count"]}
        # By id, counted from the end.
        self._own_features = np.array(
            [[n in own.get(r, []) for n in self.feature_names] for r in range(COPY, 0)], np.float32
        )
        self.weigh({})

    def weigh(self, weights: Mapping[str, float], effort: float = 1) -> None:
        """Sets the weights, of which a missing one is 0, and the share of the pop limit that is used."""
        vector = np.array([weights.get(name, 0) for name in self.feature_names], np.float32)
        settings = self._settings.model_copy(update={"pop_limit": math.ceil(effort * self._settings.pop_limit)})
        self._unit = abs(weights.get("lm", 0)) or 1
        search = {
            "lm_weight": weights.get("lm", 0) * LN_10,
            "unknown_weight": weights.get("lm_unknown", 0),
            "glue_score": self._own_features[GLUE] @ vector,
            "copy_score": self._own_features[COPY] @ vector,
            "beam": min(settings.beam_width * self._unit, _EVERYTHING),
            "labelled": self._grammar.labelled,
            "strict": self._strict,
            "copy_all": settings.pass_through == "all",
            "multi_pass": settings.search == "multi-pass",
            "begin": self._lm.begin,
            "end": self._lm.end,
        } | settings.model_dump(include={"pop_limit", "max_span", "max_chain"})
        record = np.array([tuple(search[name] for name in SEARCH.names or ())], SEARCH)
        real, stored = self._grammar.real_features, len(self._grammar.feature_names)
        copy_labels = self._grammar.unknown_labels if settings.unknown_label == "likely" else [X_LABEL]
        self._model = Model(
            search=record,
            weights=vector[:real],
            tally_weights=vector[real:stored],
            mismatch=np.cumsum([-np.inf if self._strict else weights.get(name, 0) for name in MISMATCHES]),
            copy_labels=np.array(copy_labels if self._grammar.labelled else [ANY]),
        )
        self._forget_rules()

    def _forget_rules(self) -> None:
        self._loaded.clear()
        self._rankings.clear()

    def search(self, lattice: Lattice) -> None:
        """Fills the chart, which `forest` then reads."""
        if self._loaded.size() > _OPTIONS_BUDGET:
            self._forget_rules()
        self._chart.clear()
        self._ranked.clear()
        filled = self._loaded, self._rankings, self._chart, self._ranked
        Arenas.retry(lambda: search_chart(self._grammar.packed, self._scorer, self._model, *filled, *lattice), *filled)

    def forest(self, margin: float = _EVERYTHING) -> Forest:
        """The last search's derivations within a margin of the best, and some more. The next call overwrites it."""
        filled = self._forest, self._origins
        for arenas in filled:
            arenas.clear()
        Arenas.retry(lambda: unpack(self._chart, self._model, self._loaded, np.float32(margin), *filled), *filled)
        return self._forest

    def decode(self, lattice: Lattice, k: int) -> Hypotheses:
        self.search(lattice)
        # A small forest is much quicker to build, and is enough if the k-th translation is within its margin.
        for margin in [0.0] if k == 1 else [2 * self._unit, 6 * self._unit, _EVERYTHING]:
            found = kbest(self.forest(margin), k)
            if len(found.score) == k and found.score[0] - found.score[-1] <= margin:
                break
        edges = self._origins.view("edges")
        rules = edges["rule"][found.edges.values]
        return Hypotheses(found.score, found.words, self._features(found, edges), found.edges.offsets, rules)

    def _features(self, found: Derivations, all_edges: Records) -> F32:
        used, position = np.unique(found.edges.values, return_inverse=True)
        edges, shared = all_edges[used], len(self._grammar.feature_names)
        stored = edges["rule"] >= 0
        features = self._own_features[np.where(stored, -1, edges["rule"])]
        features[stored, :shared] = self._grammar.features(edges["rule"][stored])
        features[:, shared], features[:, shared + 1] = edges["lm"] * LN_10, edges["unknown"]
        if MISMATCHES[0] in self.feature_names:
            features[:, -2], features[:, -1] = edges["mismatches"], edges["mismatches"] * edges["reorders"]
        return np.add.reduceat(features[position], found.edges.offsets[:-1], dtype=np.float64).astype(np.float32)
