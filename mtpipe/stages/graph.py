"""The stages as data: what each needs and which settings it reads. A stage's key is made of just these."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from mtpipe.core.settings.base import Section
from mtpipe.core.settings.decode import Search
from mtpipe.core.settings.grammar import Extraction, Labelling, Pruning
from mtpipe.core.settings.workflow import Settings


@dataclass(frozen=True)
class Stage:
    name: str
    needs: tuple[str, ...]  # earlier artifacts, whole or one folder of them
    reads: tuple[str, ...]  # settings, by section or by dotted name
    needs_if: tuple[tuple[str, tuple[str, ...]], ...] = ()  # a setting, and what it needs besides if that is true
    follows: tuple[str, ...] = ()  # stages that count as its ancestors even when it needs nothing of them
    version: int = 1  # raised when the same inputs and settings come to give another result
    body: str = ""  # a function of the module `given`; by default, `run` in the module that has the stage's name

    @property
    def function(self) -> tuple[str, str]:
        """The body's module and name."""
        return f"mtpipe.stages.{'given' if self.body else self.name}", self.body or "run"

    def load(self) -> Callable[[Any], dict[str, Any]]:
        """Imports the body, which takes a Job and returns its summary."""
        module, name = self.function
        body: Callable[[Any], dict[str, Any]] = getattr(importlib.import_module(module), name)
        return body

    def needs_with(self, settings: Settings) -> tuple[str, ...]:
        return self.needs + tuple(need for key, more in self.needs_if if attrgetter(key)(settings) for need in more)

    def after(self, settings: Settings) -> set[str]:
        return {need.partition("/")[0] for need in self.needs_with(settings) + self.follows}


def _keys(section: str, *parts: type[Section]) -> tuple[str, ...]:
    return tuple(f"{section}.{name}" for part in parts for name in part.model_fields)


_PAIRS = ("prepare/pairs", "prepare/vocab")
_MODEL = ("prepare/text", "prepare/vocab", "pack", "lm")
STAGES = (
    Stage("prepare", (), ("source", "target", "data", "text")),
    Stage("parse", (*_PAIRS, "prepare/trees"), ("target", "parse", "needs_trees", "text.speech")),
    Stage("align", (*_PAIRS, "prepare/links"), ("align",), (("align.needs_trees", ("parse",)),)),
    Stage("lm", (*_PAIRS, "prepare/mono"), ("lm",)),
    Stage(
        "extract",
        (*_PAIRS, "align"),
        _keys("grammar", Labelling, Extraction),
        (("grammar.needs_trees", ("parse", "prepare/supertags", "prepare/entities")),),
        follows=("parse",),
    ),
    Stage("aggregate", ("extract",), ()),
    Stage("estimate", ("aggregate", "prepare/text", "prepare/vocab"), (*_keys("grammar", Pruning), "data.encoding")),
    Stage(
        "pack",
        ("estimate",),
        ("unknown",),
        (("unknown.learns", (*_PAIRS, "prepare/mono", "align")), ("trains_syntax_lm", (*_PAIRS, "parse"))),
    ),
    Stage("tune", (*_MODEL, "prepare/dev"), ("tune", *_keys("decode", Search), "evaluate.brevity")),
    Stage("decode", (*_MODEL, "tune/weights", "prepare/test", "estimate/rules"), ("decode",)),
    Stage("evaluate", ("prepare/test", "decode"), ("target", "data.tokenized", "evaluate")),
)
NAMES = tuple(stage.name for stage in STAGES)

# What stands in for the stages of training when the workflow names another toolkit's model. The others stay, and take
# the words of its grammar for those of the corpus.
_TEXT = ("source", "target", "text", "data.dev", "data.test", "data.tokenized", "data.encoding", "model")
FOR_GIVEN_MODEL = {
    stage.name: stage
    for stage in (
        Stage("prepare", (), _TEXT, body="prepare"),
        *(Stage(name, (), (), body="nothing") for name in ("parse", "align", "extract", "aggregate")),
        Stage("lm", (), ("lm.file",)),
        Stage("estimate", (), ("model",), body="estimate"),
        Stage("pack", ("estimate",), ("unknown",)),
    )
}
MOVED_FOR_GIVEN_MODEL = {"prepare/vocab": "estimate/vocab"}
