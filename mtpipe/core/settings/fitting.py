"""Defaults that depend on other sections: on the kind of grammar, on the trees, and on what the corpora bring."""

from typing import Any

from mtpipe.core.errors import InputError
from mtpipe.core.settings.workflow import Settings

_POPS_FOR_TREES = 400  # with fewer, tuning a string-to-tree system stalls


def fitted_defaults(settings: Settings, origin: str, notes: list[str]) -> dict[str, Any]:
    """Overrides for keys that the user has not set. What the user should know of them is added to `notes`."""
    grammar, changes = settings.grammar, dict[str, Any]()
    if grammar.needs_trees and not (settings.model.config or _has_trees(settings)):
        remedy = "Give trees with a corpus, or set parse.model or parse.command"
        if "kind" in grammar.model_fields_set:
            raise InputError(f"{origin}: a {grammar.kind} grammar needs {settings.target} trees. {remedy}.")
        notes.append(f"There is no source of {settings.target} trees, so the grammar is Hiero. {remedy} for SAMT.")
        changes["grammar.kind"] = "hiero"
    if grammar.kind == "ghkm" and "pop_limit" not in settings.decode.model_fields_set:
        changes["decode.pop_limit"] = _POPS_FOR_TREES
    is_free = not (settings.decode.preset or "segmentations" in settings.decode.model_fields_set)
    if settings.text.chinese == "jieba" and settings.source.startswith(("zh", "yue")) and is_free:
        changes["decode.segmentations"] = True
    has_tags = any(corpus.entities for corpus in settings.data.train)
    if has_tags and "entities" not in grammar.graft.model_fields_set:
        changes["grammar.graft.entities"] = True
    return changes | {f"grammar.graft.{name}": False for name in grammar.graft.lacking(settings.target, has_tags)}


def _has_trees(settings: Settings) -> bool:
    given = any(c.trees or (c.supertags and settings.grammar.kind == "ccg") for c in settings.data.train)
    return given or settings.parse.available(settings.target)
