"""Explaining a translation, down to the training lines that its rules came from."""

from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike
from mtpipe.core.settings.loading import Overrides
from mtpipe.core.workdir import System, WorkDir
from mtpipe.model.lookup import RuleBook
from mtpipe.model.shares import Explanation, take_apart
from mtpipe.model.translator import Translator
from mtpipe.workflow.tracing import trace

_NO_CORPUS = (
    "This model has no corpus with it, so it cannot show how often its rules were seen, or on which training lines. "
    "Explain with the work directory that trained it, if there is one."
)


def explain(model: PathLike, sentence: str, *, lines: int = 3, overrides: Overrides = ()) -> Explanation:
    """The derivation of a sentence's translation, each rule's share of the score, and so many training `lines` of it.

    `model` and `overrides` are as for `Translator.load`.
    """
    if not sentence.strip() or "\n" in sentence.strip():
        raise InputError("Give one sentence to explain, on one line.")
    found = take_apart(Translator.load(model, overrides), RuleBook(model), sentence.strip())
    system = _trainer(model)
    if not system:
        found.note = _NO_CORPUS
    elif not _is_current(system):
        found.note = "The last run did not finish this model's stages. Run the workflow to see the training lines."
    else:
        try:
            trace(system, found, lines)
        except (InputError, OSError) as error:  # a file that labelling needs may have gone
            trace(system, found, 1)
            found.note = f"Only first lines are shown. {error}"
    return found


def _trainer(model: PathLike) -> System | None:
    system = System.open(model) if WorkDir.at(System.split(model)[0]).exists() else None
    return None if not system or system.record["settings"]["model"]["config"] else system


def _is_current(system: System) -> bool:
    """Whether the model that translates is the one that the last run's stages describe."""
    stages, keys = system.record["stages"], system.record["model"]["keys"]
    is_done = all(map(system.find, ("prepare", "parse", "align", "estimate", "pack")))
    return is_done and all(stages[stage]["key"] == keys[stage] for stage in ("prepare", "pack"))
