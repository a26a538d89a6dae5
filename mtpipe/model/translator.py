"""A trained system, from raw text to raw text."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Literal, NamedTuple, overload

import numpy as np
import pyarrow as pa

from mtpipe.core.errors import InputError
from mtpipe.core.settings.base import Section
from mtpipe.core.settings.decode import Choice, Decode
from mtpipe.core.settings.loading import Overrides, overridden, parse_overrides, validated
from mtpipe.decode.base import Hypotheses
from mtpipe.decode.lattice import Lattice
from mtpipe.evaluate.mbr import expected_bleu, posteriors
from mtpipe.model.derivations import derivation_tree
from mtpipe.model.encoding import Batch
from mtpipe.model.files import damaged, find_model, is_combination
from mtpipe.model.loaded import Line, LoadedModel
from mtpipe.model.weights import complete_weights
from mtpipe.text.plf import read_plf
from mtpipe.unknown.glossary import Glossary, read_glossary
lazy from mtpipe.model.combination import Combination

Input = Literal["text", "plf"]
_BATCH = 256


class _Adjustable(Section):
    """The settings that can change after training."""

    decode: Decode


@dataclass(frozen=True)
class Translation:
    text: str
    score: float  # the weighted sum of the features
    features: dict[str, float]
    tree: str  # over the model's tokens: the derivation, or the target tree that a string-to-tree model builds
    source: str | None = None  # the tokens on the path that it translates, if the input is a lattice


class Decoded(NamedTuple):
    line: list[Lattice]
    batch: Batch
    found: Hypotheses
    order: list[int]  # the hypotheses that were asked for, best first


class Translator:
    """Threads can share one, and they decode in parallel."""

    def __init__(
        self,
        model: LoadedModel,
        weights: Mapping[str, float],
        choice: Choice | None = None,
        glossary: Glossary | None = None,
        input: Input = "text",
    ) -> None:
        self.input = input
        self.model, self.weights, self.choice, self.glossary = model, dict(weights), choice or Choice(), glossary

    @staticmethod
    def load(
        model: str | os.PathLike[str],
        overrides: Overrides = (),
        *,
        glossary: str | os.PathLike[str] | Mapping[str, str] | None = None,
        encoding: str = "utf-8",
        input: Input = "text",
    ) -> Translator:
        """Opens WORKDIR, WORKDIR:VARIANT, an exported model or a combination.

        `overrides` change `decode` settings.
        `glossary` maps source terms to their translations, or is a file in `encoding` with a tab between the two.
        With `input="plf"`, each line that is translated is a lattice.
        """
        if input not in ("text", "plf"):
            raise InputError(f'input must be "text" or "plf", not {input!r}.')
        if is_combination(model):
            return Combination(Path(model), overrides, glossary=glossary, encoding=encoding, input=input)
        entries = None if glossary is None else read_glossary(glossary, encoding)
        stored, changes = find_model(model), parse_overrides(overrides)
        for key in changes:
            if not key.startswith("decode."):
                raise InputError(f"--set {key}: only decode settings, such as decode.beam, can change after training.")
        settings = validated(_Adjustable, overridden({"decode": stored.decode}, changes), "--set").decode
        try:
            loaded = LoadedModel(stored.files, settings, input == "plf")
        except (OSError, ValueError, KeyError, pa.ArrowException) as error:
            raise damaged(model, error) from None
        weights = complete_weights(loaded.feature_names, stored.weights, settings.weights)
        terms = Glossary(entries, loaded.text.options.tokenizer("source")) if entries else None
        return Translator(loaded, weights, settings, terms, input)

    @overload
    def translate(self, text: str) -> str: ...  # type: ignore[overload-overlap]
    @overload
    def translate(self, text: Iterable[Line]) -> list[str]: ...
    def translate(self, text: str | Iterable[Line]) -> str | list[str]:
        """The best translation of a sentence, or of each of many."""
        return self._texts([text])[0] if isinstance(text, str) else self._texts(text)

    @overload
    def nbest(self, text: str, n: int = 10) -> list[Translation]: ...  # type: ignore[overload-overlap]
    @overload
    def nbest(self, text: Iterable[Line], n: int = 10) -> list[list[Translation]]: ...
    def nbest(self, text: str | Iterable[Line], n: int = 10) -> list[Translation] | list[list[Translation]]:
        """Up to n distinct translations of a sentence, or of each of many, best first."""
        if n < 1:
            raise InputError(f"Ask for one translation or more, not {n}.")
        return self._lists([text], n)[0] if isinstance(text, str) else self._lists(text, n)

    def _texts(self, lines: Iterable[Line]) -> list[str]:
        translations = []
        for batch in self._batches(lines):
            translations += self.model.output(list(map(self._best, batch.lines)), batch)
        return translations

    def _lists(self, lines: Iterable[Line], n: int) -> list[list[Translation]]:
        return list(map(self.describe, self.decode(lines, n)))

    def decode(self, lines: Iterable[Line], k: int) -> Iterator[Decoded]:
        """The k best derivations of each line."""
        for batch in self._batches(lines):
            for line in batch.lines:
                found = self.model.decode(line, self.weights, max(k, self.choice.mbr))
                yield Decoded(line, batch, found, self._order(found)[:k])

    def _parsed(self, lines: Iterable[Line]) -> Iterator[Line]:
        for number, line in enumerate(lines, 1):
            is_plf = self.input == "plf" and isinstance(line, str)
            yield next(read_plf([str(line)], "The input", number)) if is_plf else line

    def _batches(self, lines: Iterable[Line]) -> Iterator[Batch]:
        remaining = self._parsed(lines)
        while block := list(islice(remaining, _BATCH)):
            yield self.model.encode(block, self.glossary)

    def _best(self, line: list[Lattice]) -> list[int]:
        if not self.choice.mbr:
            return self.model.best(line, self.weights)
        found = self.model.decode(line, self.weights, self.choice.mbr)
        return list(found.words.row(self._order(found)[0]).tolist())

    def _order(self, found: Hypotheses) -> list[int]:
        """By score, but for the first `mbr`, which go by expected BLEU among themselves."""
        order = np.arange(len(found.score))
        if len(some := order[: self.choice.mbr]) > 1:
            unit = sum(abs(self.weights[name]) for name in self.model.lm.feature_names) or 1
            gains = expected_bleu(found.words.take(some), posteriors(found.score[some], self.choice.mbr_scale / unit))
            some[:] = np.argsort(-gains, kind="stable")
        return list(order.tolist())

    def describe(self, decoded: Decoded, trees: bool = True) -> list[Translation]:
        (line, batch, found, order), model, translations = decoded, self.model, dict[str, Translation]()
        arcs = list(chain.from_iterable(piece.texts for piece in line))
        sentences = found.words.take(np.array(order)).to_lists()
        for rank, ids, text in zip(order, sentences, model.output(sentences, batch), strict=True):
            if text not in translations:  # distinct tokens can read the same once they are joined and capitalised
                features = dict(zip(model.feature_names, found.features[rank].tolist(), strict=True))
                tree = self._tree(found, rank, model.spell(ids, batch)) if trees else ""
                source = " ".join(arcs[at] for at in found.paths.row(rank) if arcs[at]) if found.paths.rows else None
                translations[text] = Translation(text, float(found.score[rank]), features, tree, source)
        return list(translations.values())

    def _tree(self, found: Hypotheses, rank: int, words: list[str]) -> str:
        if self.model.trees:
            return self.model.trees.bracketed(found, rank, words)
        return derivation_tree(found, rank, words, self.model.grammar, self.model.labels)
