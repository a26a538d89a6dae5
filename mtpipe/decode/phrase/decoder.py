"""The phrase decoder: word ids in, the k best distinct translations with their features out."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np

from mtpipe.core.arenas import Arenas
from mtpipe.decode.base import BaseDecoder
from mtpipe.decode.phrase.search import search_stacks
from mtpipe.decode.phrase.stacks import LIMITS, Choices, Stacks
from mtpipe.decode.phrase.unpack import unpack
from mtpipe.grammar.phrase.reordering import DISTORTION, POPS_PER_LIMIT, REORDERING

_GAP_LOSS = 1  # in LM nats
_MOST_POPS = 1 << 24  # which bounds the hash tables


class PhraseDecoder(BaseDecoder):
    own_features = ("lm_unknown", "pass_through")

    @cached_property
    def _memory(self) -> tuple[Choices, Stacks]:
        return Choices(), Stacks()

    def searched_features(self) -> list[str]:
        return [*REORDERING, DISTORTION]

    def weigh(self, weights: Mapping[str, float], effort: float = 1) -> None:
        super().weigh(weights, effort)
        self._limits = limits = np.zeros(1, LIMITS)
        limits["reordering"] = [weights.get(name, 0) for name in REORDERING]
        limits["distortion"] = weights.get(DISTORTION, 0)
        limits["pops"] = min(math.ceil(effort * POPS_PER_LIMIT * self._settings.pop_limit), _MOST_POPS)
        limits["gap"] = -_GAP_LOSS * self._unit

    def _search(self) -> None:
        self._memory[1].clear()
        self._limits["max_jump"] = min(self._settings.distortion_limit, len(self._source.view("first_word")))
        packed, filled = self._grammar.packed, (self._loaded, self._rankings, *self._memory)
        Arenas.retry(
            lambda: search_stacks(packed, self._scorer, self._model, *filled, self._source, self._limits), *filled
        )

    def _unpack(self, margin: np.float32) -> None:
        unpack(self._grammar.packed, self._loaded, *self._memory, margin, self._forest, self._origins)
