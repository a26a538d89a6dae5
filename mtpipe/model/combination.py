"""Several systems as one translator, which chooses among all their translations by least weighted risk."""

import copy
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, filterfalse, islice
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import F64, offsets_of, to_numpy
from mtpipe.core.errors import InputError
from mtpipe.core.files import digest_value, read_json
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.loading import Overrides
from mtpipe.core.workdir import System
from mtpipe.evaluate.consensus import risks
from mtpipe.evaluate.mbr import posteriors
from mtpipe.model.derivations import flat_tree
from mtpipe.model.files import find_model, not_one_model, read_combination
from mtpipe.model.loaded import Line
from mtpipe.model.nbest import Scored
from mtpipe.model.translator import Input, Translation, Translator
from mtpipe.text.tokens import Tokenizer, lengths_of

LENGTH = "length"  # the feature beside the systems' risks: a translation's length over the mean of its rivals'
_BATCH = 32
Lists = Sequence[list[Translation]]  # for one sentence, by system


class Candidates(NamedTuple):
    """For one sentence, each once."""

    translations: list[Translation]
    tokens: pa.ListArray  # in lower case
    features: F64  # [translation, the risk by each system and then LENGTH]


class Judge(NamedTuple):
    tokenizer: Tokenizer
    scales: list[float]  # each system's scores are multiplied by its own, to give log probabilities

    def tokens(self, texts: Sequence[str]) -> pa.ListArray:
        return self.tokenizer.tokens(pc.utf8_lower(pa.array(texts, pa.string())))

    def candidates(self, lists: Lists) -> Candidates:
        distinct: dict[str, Translation] = {}
        for one in chain.from_iterable(lists):
            distinct.setdefault(one.text, one)
        distinct = distinct or {"": Translation("", 0, {}, flat_tree(""))}
        places, chances = {text: at for at, text in enumerate(distinct)}, np.zeros((len(distinct), len(lists)))
        for system, (found, scale) in enumerate(zip(lists, self.scales, strict=True)):
            if found:
                own = posteriors(np.array([one.score for one in found]), scale)
                np.add.at(chances[:, system], [places[one.text] for one in found], own)
        tokens = self.tokens(list(distinct))
        words, lengths = numbered_tokens(tokens), lengths_of(tokens)
        features = np.column_stack([risks(words, chances), lengths / max(lengths.mean(), 1)])
        return Candidates(list(distinct.values()), tokens, features)


def numbered_tokens(tokens: pa.ListArray) -> Ragged:
    return Ragged(offsets_of(lengths_of(tokens)), to_numpy(tokens.flatten().dictionary_encode().indices, np.int32))


def lists_of(translator: Translator, lines: Sequence[Line], n: int, trees: bool = False) -> list[list[Translation]]:
    return [translator.describe(decoded, trees) for decoded in translator.decode(lines, n)]


def as_translations(found: Iterable[Scored]) -> list[Translation]:
    return [Translation(text, score, {}, flat_tree(text)) for text, score in found]


def fingerprint(model: str) -> str:
    """Changes when a model is trained or tuned again."""
    return digest_value(find_model(model).weights)


def _is_url(model: str) -> bool:
    return "://" in model


def stored_name(model: str, folder: Path) -> str:
    """How a combination in a folder names a member."""
    return model if _is_url(model) else os.path.relpath(Path(model), folder.resolve())


def check_apart(output: Path, models: Iterable[str]) -> None:
    """Refuses a place for a combination where it would replace one of its members, or lie among their artifacts."""
    place = output.resolve()
    for model in filterfalse(_is_url, models):
        home = Path(System.split(model)[0]).resolve()
        if home.is_relative_to(place) or place.is_relative_to(home / "artifacts"):
            raise InputError(f"{output} holds the member {model}, or belongs to it. Choose another place.")


def member_path(folder: Path, member: dict[str, Any]) -> str:
    """Where a member that is a model is, once it is known to be as it was."""
    model = member["model"] if _is_url(member["model"]) else os.path.normpath(folder.resolve() / member["model"])
    if not _is_url(model) and not Path(System.split(model)[0]).exists():
        raise InputError(f"{folder} needs {model}, which is gone. Move the two together, or export the combination.")
    if fingerprint(model) != member["fingerprint"]:
        raise InputError(f"{model} has changed since {folder} was made. Run mtpipe combine again.")
    return model


class Combination(Translator):
    """A member that was given as n-best files has a say only on the sentences that those translate."""

    def __init__(self, folder: Path, overrides: Overrides, opened: Sequence[Translator] = (), **options: Any) -> None:
        """`options` are those of `Translator.load`, for each member that is a model, unless those are `opened`."""
        self.folder, header = folder.absolute(), read_combination(folder)
        self.weights, self._nbest, members = header["weights"], header["nbest"], header["members"]
        self.input: Input = options["input"]
        self._judge = Judge(Tokenizer(**header["tokenizer"]), [member["scale"] for member in members])
        models = (member_path(folder, member) for member in members if "model" in member)
        self.translators = list(opened or (Translator.load(model, overrides, **options) for model in models))
        each = iter(self.translators)
        self._members = [next(each) if "model" in member else read_json(folder / member["lists"]) for member in members]

    def having(self, translators: Sequence[Translator]) -> Combination:
        """With these for its members that are models."""
        other, each = copy.copy(self), iter(translators)
        other.translators = list(translators)
        other._members = [next(each) if isinstance(member, Translator) else member for member in self._members]
        return other

    def __getattr__(self, name: str) -> NoReturn:
        raise not_one_model(self.folder) if name in ("model", "choice", "glossary") else AttributeError(name)

    def _texts(self, lines: Iterable[Line]) -> list[str]:
        return [best.text for (best,) in self._ranked(lines, 1, trees=False)]

    def _lists(self, lines: Iterable[Line], n: int) -> list[list[Translation]]:
        return list(self._ranked(lines, n, trees=True))

    def _ranked(self, lines: Iterable[Line], n: int, trees: bool) -> Iterator[list[Translation]]:
        remaining, weights = self._parsed(lines), np.array(list(self.weights.values()))
        while block := list(islice(remaining, _BATCH)):
            by_member = [self._ask(member, block, trees) for member in self._members]
            for line, *lists in zip(block, *by_member, strict=True):
                if not any(lists) and not (isinstance(line, str) and not line.strip()):
                    raise InputError(
                        f"{self.folder} combines n-best files, which have no translation of {str(line)[:40]!r}. "
                        "Combine trained systems, or give the files for this text to --test-nbest."
                    )
                found, _, features = self._judge.candidates(lists)
                scores = (features * weights).sum(axis=1)
                yield [
                    replace(
                        found[at],
                        score=float(scores[at]),
                        features=dict(zip(self.weights, features[at].tolist(), strict=True)),
                    )
                    for at in np.argsort(-scores, kind="stable")[:n]
                ]

    def _ask(self, member: Any, lines: list[Line], trees: bool) -> list[list[Translation]]:
        if isinstance(member, Translator):
            return lists_of(member, lines, self._nbest, trees)
        return [as_translations(member.get(line, ()) if isinstance(line, str) else ()) for line in lines]
