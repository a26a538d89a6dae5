"""The stages as data: what each needs and which settings it reads. A stage's key is made of just these."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Stage:
    name: str  # its body is `run` in the module of this name
    needs: tuple[str, ...]  # earlier artifacts, whole or one folder of them
    reads: tuple[str, ...]  # settings, by section or by dotted name
    version: int = 1  # raised when the same inputs and settings come to give another result


STAGES = (
    Stage("prepare", (), ("source", "target", "data", "text")),
    Stage("parse", ("prepare/pairs", "prepare/vocab", "prepare/trees"), ("target", "parse", "grammar.needs_trees")),
    Stage("align", ("prepare/pairs", "prepare/vocab", "prepare/links"), ("align",)),
    Stage("lm", ("prepare/pairs", "prepare/vocab", "prepare/mono"), ("lm",)),
    Stage("evaluate", ("prepare/test", "decode"), ("target", "data.tokenized", "evaluate")),
)
