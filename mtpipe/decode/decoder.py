"""The chart decoder: word ids in, the k best distinct translations with their features out."""

from functools import cached_property

import numpy as np

from mtpipe.core.arenas import Arenas
from mtpipe.core.arrays import rows_of
from mtpipe.decode.base import MISMATCHES, BaseDecoder
from mtpipe.decode.chart import Chart
from mtpipe.decode.labellings import Labellings
from mtpipe.decode.ranking import Rankings
from mtpipe.decode.search import search_chart
from mtpipe.decode.unpack import unpack


class Decoder(BaseDecoder):
    @cached_property
    def _memory(self) -> tuple[Chart, Rankings]:
        return Chart(), Rankings()

    @cached_property
    def _labellings(self) -> Labellings:
        return Labellings()

    def _forget_rules(self) -> None:
        super()._forget_rules()
        self._labellings.clear()

    def searched_features(self) -> list[str]:
        return MISMATCHES if self._grammar.labelled and not self._strict else []

    def _search(self) -> None:
        for arenas in self._memory:
            arenas.clear()
        first_word, words, search = (
            self._source.view("first_word"),
            self._source.view("words"),
            self._model.view("search"),
        )
        longest = 1 if len(words) < len(first_word) else (rows_of(first_word) + 1 - words["start"]).max()
        search["reach"] = min(longest * self._settings.max_span, len(first_word))
        # Most words of a lattice are hopeless, and the first pass's best derivation fails only on strict labels.
        search["every_word"] = self._strict or len(words) < len(first_word)
        filled = self._loaded, self._rankings, self._labellings, *self._memory
        Arenas.retry(
            lambda: search_chart(self._grammar.packed, self._scorer, self._model, *filled, self._source), *filled
        )

    def _unpack(self, margin: np.float32) -> None:
        unpack(self._memory[0], self._model, self._loaded, margin, self._forest, self._origins)
