"""Entities and modality in source text, from the labels of its best derivation (Baker and others 2012)."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import overload

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import I32, I64
from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike
from mtpipe.core.settings.loading import Overrides, parse_overrides
from mtpipe.decode.lattice import Lattice
from mtpipe.decode.options import COPY, FIRST_OFFER
from mtpipe.model.projection import Derivation, Labels, project
from mtpipe.model.translator import Translator
from mtpipe.syntax.labellers import are_simple
from mtpipe.syntax.semantics.graft import split_label
from mtpipe.syntax.semantics.marks import Marks
from mtpipe.syntax.semantics.modality import TARGET, TRIGGER

_BATCH = 256
_CHANCE = "given_source"
_COMBINED_SAY = 0.05  # a label such as VBZ+TO shows no graft, so it says little against one


@dataclass(frozen=True)
class Span:
    start: int  # in tokens, from 0
    end: int  # one past the last
    kind: str
    text: str


@dataclass(frozen=True)
class Tagging:
    tokens: list[str]  # normalised and cased, as the model reads them
    tags: list[str]  # BIO, one for each token
    entities: list[Span]
    modality: list[Span]


def is_modality(kind: str) -> bool:
    """Any other kind of graft is an entity."""
    return kind.startswith((TRIGGER, TARGET))


class SourceTagger:
    """Threads can share one."""

    def __init__(self, translator: Translator, name: object = "This model") -> None:
        self._translator, grammar = translator, translator.model.grammar
        grafts = pa.array(["", *(split_label(label)[1] for label in translator.model.labels)]).dictionary_encode()
        if len(grafts.dictionary) == 1 or _CHANCE not in grammar.feature_names:
            raise InputError(
                f"{name} has no entities or modality in its labels. Train a samt or ghkm grammar with "
                "grammar.graft.entities = true or grammar.graft.modality = true."
            )
        self._kinds = grafts.dictionary
        kind = np.array(grafts.indices[1:], np.int32)
        say = np.where(are_simple(translator.model.labels), 1, _COMBINED_SAY)
        self._labels = Labels(kind, say, grammar.feature_names.index(_CHANCE), grammar.real_features)

    @staticmethod
    def load(model: PathLike, overrides: Overrides = ()) -> SourceTagger:
        """Opens a model as `Translator.load` does."""
        changes = parse_overrides(overrides) | {"decode.segmentations": False}  # tags are for the tokens as cut
        return SourceTagger(Translator.load(model, changes), model)

    @overload
    def tag(self, text: str) -> Tagging: ...  # type: ignore[overload-overlap]
    @overload
    def tag(self, text: Iterable[str]) -> list[Tagging]: ...
    def tag(self, text: str | Iterable[str]) -> Tagging | list[Tagging]:
        """The entities and modality of a source sentence, or of each of many."""
        model, lines, found = self._translator.model, iter([text] if isinstance(text, str) else text), list[Tagging]()
        while block := list(islice(lines, _BATCH)):
            found += map(
                self._line, model.text.source_tokens(block).to_pylist(), model.encode(block).lines, strict=True
            )
        return found[0] if isinstance(text, str) else found

    def marks(self, rules: I64, spans: I32, source: I32) -> Marks:
        """Of one derivation over these word ids. They may overlap, and the first should win."""
        derivation = Derivation(rules, spans, (rules == COPY) | (rules <= FIRST_OFFER), source)
        start, end, kind = project(self._translator.model.grammar.packed, self._labels, derivation)
        return Marks(start, end, self._kinds.take(kind))

    def _line(self, tokens: list[str], pieces: list[Lattice]) -> Tagging:
        model, parts, first = self._translator.model, [], 0
        for piece in pieces:
            best = model.decode([piece], self._translator.weights, 1)
            start, end, kind = self.marks(best.rules, best.spans, piece.words["source"].copy())
            parts.append(Marks(first + start, first + end, kind))
            first += len(piece.words)
        marks = Marks.joined(parts).disjoint()
        rows = zip(marks.start.tolist(), marks.end.tolist(), marks.kind.to_pylist(), strict=True)
        spans = [Span(start, end, kind, " ".join(tokens[start:end])) for start, end, kind in rows]
        modality = [span for span in spans if is_modality(span.kind)]
        tags = marks.to_tags(np.array([0, len(tokens)])).flatten().to_pylist()
        return Tagging(tokens, tags, [span for span in spans if not is_modality(span.kind)], modality)
