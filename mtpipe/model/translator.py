"""A trained system, from raw text to raw text."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import overload

import pyarrow as pa

from mtpipe.core.errors import InputError
from mtpipe.core.settings.base import Section
from mtpipe.core.settings.decode import Decode
from mtpipe.core.settings.loading import Overrides, overridden, parse_overrides, validated
from mtpipe.decode.decoder import Hypotheses
from mtpipe.model.derivations import derivation_tree
from mtpipe.model.files import damaged, find_model
from mtpipe.model.loaded import Batch, LoadedModel
from mtpipe.model.weights import complete_weights

_BATCH = 256


class _Adjustable(Section):
    """The settings that can change after training."""

    decode: Decode


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # the weighted sum of the features
    features: dict[str, float]
    tree: str  # the derivation, over the model's tokens


class Translator:
    """Threads can share one, and they decode in parallel."""

    def __init__(self, model: LoadedModel, weights: Mapping[str, float]) -> None:
        self.model, self.weights = model, dict(weights)

    @staticmethod
    def load(model: str | os.PathLike[str], overrides: Overrides = ()) -> "Translator":
        """Opens WORKDIR, WORKDIR:VARIANT or an exported model. `overrides` change `decode` settings."""
        stored, changes = find_model(model), parse_overrides(overrides)
        for key in changes:
            if not key.startswith("decode."):
                raise InputError(f"--set {key}: only decode settings can change after training. Run the workflow.")
        settings = validated(_Adjustable, overridden({"decode": stored.decode}, changes), "--set").decode
        try:
            loaded = LoadedModel(stored.files, settings)
        except (OSError, ValueError, KeyError, pa.ArrowException) as error:
            raise damaged(model, error) from None
        return Translator(loaded, complete_weights(loaded.feature_names, stored.weights, settings.weights))

    @overload
    def translate(self, text: str) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, text: Iterable[str]) -> list[str]: ...
    def translate(self, text: str | Iterable[str]) -> str | list[str]:
        """The best translation of a sentence, or of each of many."""
        lines = [text] if isinstance(text, str) else text
        best = [self.model.spell(found.words.values.tolist(), batch) for found, batch in self._decode(lines, 1)]
        translations = self.model.text.output(best)
        return translations[0] if isinstance(text, str) else translations

    @overload
    def nbest(self, text: str, n: int = 10) -> list[Translation]: ...  # type: ignore[overload-overlap]
    @overload
    def nbest(self, text: Iterable[str], n: int = 10) -> list[list[Translation]]: ...
    def nbest(self, text: str | Iterable[str], n: int = 10) -> list[Translation] | list[list[Translation]]:
        """Up to n distinct translations of a sentence, or of each of many, best first."""
        if n < 1:
            raise InputError(f"Ask for one translation or more, not {n}.")
        lists = [self._describe(*found) for found in self._decode([text] if isinstance(text, str) else text, n)]
        return lists[0] if isinstance(text, str) else lists

    def _decode(self, lines: Iterable[str], k: int) -> Iterator[tuple[Hypotheses, Batch]]:
        remaining = iter(lines)
        while block := list(islice(remaining, _BATCH)):
            batch = self.model.encode(block)
            for pieces in batch.lines:
                yield self.model.decode(pieces, self.weights, k), batch

    def _describe(self, found: Hypotheses, batch: Batch) -> list[Translation]:
        model, translations = self.model, dict[str, Translation]()
        sentences = [model.spell(ids, batch) for ids in found.words.to_lists()]
        for rank, text in enumerate(model.text.output(sentences)):
            if text not in translations:  # distinct tokens can read the same once they are joined and capitalised
                rules = found.rules[found.first_rule[rank] : found.first_rule[rank + 1]].tolist()
                features = dict(zip(model.feature_names, found.features[rank].tolist(), strict=True))
                tree = derivation_tree(rules, sentences[rank], model.grammar, model.labels)
                translations[text] = Translation(text, float(found.score[rank]), features, tree)
        return list(translations.values())
