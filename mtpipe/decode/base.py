"""What all decoders share: features and weights, the rules that are loaded, and the way from a forest to the k best."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mtpipe.core.arenas import Arenas
from mtpipe.core.arrays import F32, F64, I32, I64, offsets_of, rows_of
from mtpipe.core.ragged import Ragged, stretches
from mtpipe.core.settings.decode import Search
from mtpipe.decode.features import ABSENT, COLUMNS, SINGLES, Layout, Origins, add_rule_features, add_word_features
from mtpipe.decode.lattice import NO_ROWS, PATH, Lattice
from mtpipe.decode.options import ANY, COPY, FIRST_OFFER, OFFER, SEARCH, Model, Options, Source
from mtpipe.decode.ranking import Rankings
from mtpipe.forest.forest import Forest
from mtpipe.forest.kbest import Derivations, kbest
from mtpipe.grammar.features import X_LABEL
from mtpipe.grammar.packed import Grammar
from mtpipe.lm.model import LN_10, LanguageModel

MISMATCHES = ["mismatch", "reordering_mismatch"]  # the second counts too in a rule that reorders; both are costs
EVERYTHING = float(np.finfo(np.float32).max)
_OPTIONS_BUDGET = 256 << 20  # bytes of loaded rules that are kept from sentence to sentence


class Hypotheses(NamedTuple):
    """Best first."""

    score: F64
    words: Ragged
    features: F32  # [hypothesis, feature], in the order of the decoder's `feature_names`
    first_rule: I64
    rules: I64  # each derivation in pre-order, with children in target order; the decoder's own rules are negative
    spans: I32 = np.zeros((0, 2), np.int32)  # the start and end in the lattice of each of those
    written: I64 = np.zeros(0, np.int64)  # how many words each of those writes, if it is a copy or an offer
    paths: Ragged = NO_ROWS  # the words of the lattice that each translates, in order, if the lattice has `texts`

    def take(self, ranks: I64) -> Hypotheses:
        lengths = np.diff(self.first_rule)[ranks]
        first = offsets_of(lengths)
        steps = np.arange(first[-1]) + np.repeat(self.first_rule[ranks] - first[:-1], lengths)
        by_step = self.rules[steps], self.spans[steps], self.written[steps]
        paths = self.paths.take(ranks) if self.paths.rows else NO_ROWS
        return Hypotheses(self.score[ranks], self.words.take(ranks), self.features[ranks], first, *by_step, paths)


class Sparse(NamedTuple):
    """The commonest target words and labels, by id. Each has a feature that counts it."""

    words: Sequence[str] = ()
    labels: Sequence[str] = ()


class BaseDecoder(ABC):
    """Holds one thread's memory. The grammar and the language model can be shared."""

    own_features: tuple[str, ...] = ("lm_unknown", "is_glue_rule", "pass_through")

    def __init__(
        self,
        grammar: Grammar,
        lm: LanguageModel,
        settings: Search,
        offered: Sequence[str] = (),
        sparse: Sparse = Sparse(),  # noqa: B008
    ) -> None:
        """`offered` names the features of the lattices' offers."""
        self._grammar, self._lm, self._settings = grammar, lm, settings
        self._strict = grammar.labelled and settings.matching == "strict"
        groups = [
            [*grammar.feature_names],
            [*lm.feature_names, *self.own_features, *(["top"] if grammar.goal != ANY else [])],
            self.searched_features(),
            [*offered],
            [f"word:{word}" for word in sparse.words],
            [f"label:{label}" for label in sparse.labels],
        ]
        self.feature_names = names = [name for group in groups for name in group]
        self._starts = np.cumsum([len(group) for group in groups[:-1]]).tolist()
        singles = (names.index(name) if name in names else ABSENT for name in SINGLES)
        self._layout = Layout(columns=np.array([(*singles, *self._starts)], COLUMNS))
        self._scorer, self._loaded, self._rankings = lm.scorer(), Options(), Rankings()
        self._source, self._forest, self._origins = Source(), Forest(), Origins()
        self.weigh({})

    @abstractmethod
    def searched_features(self) -> list[str]:
        """The names of `Origins.columns`."""

    @abstractmethod
    def _search(self) -> None:
        """Searches `self._source`."""

    @abstractmethod
    def _unpack(self, margin: np.float32) -> None:
        """Fills the empty forest and origins."""

    def weigh(self, weights: Mapping[str, float], effort: float = 1) -> None:
        """Sets the weights, of which a missing one is 0, and the share of the pop limit that is used."""
        vector = np.array([weights.get(name, 0) for name in self.feature_names], np.float32)
        stored, _, _, self._offered_weights, word_weights, label_weights = np.split(vector, self._starts)
        settings = self._settings.model_copy(update={"pop_limit": math.ceil(effort * self._settings.pop_limit)})
        lm_weights = np.array([weights.get(name, 0) for name in self._lm.feature_names])
        self._scorer.view("weights")[:] = lm_weights * LN_10
        self._unit, self._word_weight = np.abs(lm_weights).sum() or 1, weights.get("word_count", 0)
        search = {
            "lm_weight": lm_weights.sum() * LN_10,
            "unknown_weight": weights.get("lm_unknown", 0),
            "path_weight": weights.get(PATH, 0),
            "glue_score": weights.get("is_glue_rule", 0),
            "top_score": weights.get("top", 0),
            "goal": self._grammar.goal,
            "copy_score": weights.get("pass_through", 0) + self._word_weight,
            "beam": min(settings.beam_width * self._unit, EVERYTHING),
            "labelled": self._grammar.labelled,
            "strict": self._strict,
            "copy_all": settings.pass_through == "all",
            "multi_pass": settings.search == "multi-pass",
            "begin": self._lm.begin,
            "end": self._lm.end,
            "reach": 0,  # these two are set for each lattice
            "every_word": True,
        } | settings.model_dump(include={"pop_limit", "max_span", "max_chain"})
        copy_labels = self._grammar.unknown_labels if settings.unknown_label == "likely" else [X_LABEL]
        self._model = Model(
            search=np.array([tuple(search[name] for name in SEARCH.names or ())], SEARCH),
            weights=stored[: self._grammar.real_features],
            tally_weights=stored[self._grammar.real_features :],
            word_weights=word_weights,
            label_weights=label_weights,
            mismatch=np.cumsum([-np.inf if self._strict else weights.get(name, 0) for name in MISMATCHES]),
            copy_labels=np.array(copy_labels if self._grammar.labelled else [ANY]),
        )
        self._forget_rules()

    def _forget_rules(self) -> None:
        self._loaded.clear()
        self._rankings.clear()

    def search(self, lattice: Lattice) -> None:
        """Searches, for `forest` to read."""
        if self._loaded.size() > _OPTIONS_BUDGET:
            self._forget_rules()
        self._lattice = lattice
        self._source.wrap(first_word=lattice.first_word, words=lattice.words)
        if len(lattice.offers.start) or len(self._source.view("offers")):
            given, offers = lattice.offers, np.zeros(len(lattice.offers.start), OFFER)
            offers["start"], offers["end"] = given.start, given.end
            offers["first_word"], offers["end_word"] = given.words.offsets[:-1], given.words.offsets[1:]
            features = np.reshape(given.features, (len(offers), len(self._offered_weights)))
            offers["score"] = (features * self._offered_weights).sum(1) + self._word_weight * given.words.lengths()
            self._source.wrap(offers=offers, offered=given.words.values, offered_indices=given.lm_index)
            self._source.wrap(offered_features=features.ravel())
        self._search()

    def forest(self, margin: float = EVERYTHING) -> Forest:
        """The last search's derivations within a margin of the best, and some more. The next call overwrites it."""
        self._forest.clear()
        self._origins.clear()
        Arenas.retry(lambda: self._unpack(np.float32(margin)), self._forest, self._origins)
        return self._forest

    def forest_rules(self) -> I64:
        """The rule of each edge of the last forest."""
        return self._origins.view("rules")

    def best(self, lattice: Lattice, k: int) -> Derivations:
        """The k best distinct translations, without their features."""
        self.search(lattice)
        # A small forest is much quicker to build, and is enough if the k-th translation is within its margin.
        for margin in [0.0] if k == 1 else [2 * self._unit, 6 * self._unit, EVERYTHING]:
            found = kbest(self.forest(margin), k)
            if len(found.score) == k and found.score[0] - found.score[-1] <= margin:
                break
        return found

    def decode(self, lattice: Lattice, k: int) -> Hypotheses:
        return self.describe(self.best(lattice, k))

    def describe(self, found: Derivations) -> Hypotheses:
        """Derivations of the last forest, with their features."""
        rows, edges = np.zeros((len(found.score), len(self.feature_names)), np.float32), found.edges.values
        shared = self._model, self._source, self._layout
        add_word_features(self._scorer, *shared, *found.words, rows)
        add_rule_features(self._grammar.packed, *shared, self._origins, *found.edges, rows)
        rules, spans = self._origins.view("rules")[edges], self._origins.view("spans").reshape(-1, 2)[edges]
        written, offers, offered = (rules == COPY).astype(np.int64), self._source.view("offers"), rules <= FIRST_OFFER
        written[offered] = (offers["end_word"] - offers["first_word"])[FIRST_OFFER - rules[offered]]
        paths = self.paths(found) if self._lattice.texts else NO_ROWS
        return Hypotheses(found.score, found.words, rows, found.edges.offsets, rules, spans, written, paths)

    def paths(self, found: Derivations) -> Ragged:
        """For derivations of the last forest, the words of the lattice that they translate, in order."""
        first, edges = self._origins.view("first_word"), found.edges.values
        by_rule = stretches(self._origins.view("words"), first[edges], first[edges + 1])
        rules, owners, read = (
            self._origins.view("rules")[edges],
            rows_of(found.edges.offsets),
            self._lattice.offers.read,
        )
        offered = np.flatnonzero(rules <= FIRST_OFFER)[: None if read.rows else 0]
        by_offer = read.take(FIRST_OFFER - rules[offered])
        owners = np.concatenate([owners.repeat(by_rule.lengths()), owners[offered].repeat(by_offer.lengths())])
        words = np.concatenate([by_rule.values, by_offer.values])
        return Ragged(offsets_of(np.bincount(owners, minlength=len(found.score))), words[np.lexsort((words, owners))])
