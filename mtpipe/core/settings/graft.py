"""Settings for the entities and modality that are grafted onto the target side's trees."""

from typing import Any, Self

from pydantic import Field, model_validator

from mtpipe.core.errors import InputError
from mtpipe.core.settings.base import InputFile, Section
from mtpipe.core.settings.parse import Command, is_english


class Graft(Section):
    entities: bool = Field(False, description="Graft names, dates and numbers onto the trees, as in `NP-PER`.")
    modality: bool = Field(False, description="Graft modality and negation onto the trees, as in `VB-TargRequire`.")
    combinations: bool = Field(False, description="Keep grafts inside SAMT's combined labels too, as in `IN+NP-LOC`.")
    model: InputFile | None = Field(None, description="A model from `mtpipe train-tagger`, instead of the English one.")
    names: tuple[InputFile, ...] = Field((), description="Lists of names that overrule the tagger: name, tab, kind.")
    command: Command = Field(
        (), description="Another entity tagger, as a list of arguments: one tokenised sentence a line in, BIO tags out."
    )
    timeout: float = Field(120, gt=0, description="Seconds without output after which `command` counts as hung.")
    lexicons: tuple[InputFile, ...] = Field((), description="TOML files of further modality triggers and patterns.")

    @model_validator(mode="before")
    @classmethod
    def _implied(cls, given: Any) -> Any:
        """Whoever names a tagger or a lexicon wants it used."""
        if not isinstance(given, dict):
            return given
        implied = {"model": "entities", "names": "entities", "command": "entities", "lexicons": "modality"}
        return {switch: True for key, switch in implied.items() if given.get(key)} | given

    @model_validator(mode="after")
    def _one_tagger(self) -> Self:
        if self.model and self.command:
            raise ValueError("grammar.graft.model and grammar.graft.command are two taggers; keep one")
        return self

    def lacking(self, target: str, has_tags: bool) -> list[str]:
        """The switches that are on by default, but have no tagger for this language. One that was set is refused."""
        served = {"entities": has_tags or self.model or self.command, "modality": self.lexicons}
        lacking = [name for name in served if getattr(self, name) and not (served[name] or is_english(target))]
        if asked := [name for name in lacking if name in self.model_fields_set]:
            raise InputError(
                f"grammar.graft.{asked[0]}: the built-in one is for English, not {target}. For entities, give a corpus "
                "`entities`, or set grammar.graft.model or .command; for modality, set grammar.graft.lexicons."
            )
        return lacking
