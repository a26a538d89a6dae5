"""Settings for the language models."""

import re

from pydantic import Field, field_validator

from mtpipe.core.settings.base import InputFile, Section

MIN_ORDER, MAX_ORDER = 2, 6  # what the kenlm package is built to query
CLASS_MODEL = "class"
_TEXT = r"(train|mono)_\d+"


class Lm(Section):
    order: int = Field(5, description="The length of the longest n-grams, from 2 to 6.")
    file: InputFile | None = Field(None, description="An ARPA file or KenLM binary to use instead of estimating one.")
    monolingual: bool = Field(
        True, description="Add a model of the monolingual text alone, unless `file`, `per_text` or `groups` is set."
    )
    per_text: bool = Field(False, description="Add a model of each training corpus and of each monolingual file.")
    max_texts: int = Field(8, ge=1, description="With `per_text`, only so many of the largest texts get a model.")
    groups: dict[str, tuple[str, ...]] = Field(
        {}, description='Add a model of each named group of texts, as in `{ news = ["train_2", "mono_1"] }`.'
    )
    classes: int | None = Field(
        None,
        ge=0,
        le=2000,
        description="Add a model over so many word classes. By default 200, but 0 with `file` or under 100,000 words.",
    )
    class_order: int = Field(6, description="The length of that model's longest n-grams, from 2 to 6.")

    @field_validator("groups")
    @classmethod
    def _groups_are_named_well(cls, groups: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
        for name, texts in groups.items():
            if not re.fullmatch(r"[a-z0-9_]{1,40}", name) or re.fullmatch(f"unknown.*|{CLASS_MODEL}|{_TEXT}", name):
                raise ValueError(f"{name!r} is taken or is no name; choose another, of a-z, digits and _")
            if not texts or not all(re.fullmatch(_TEXT, text) for text in texts):
                raise ValueError(f"list the texts of {name} by their places in [data]: train_1, train_2, mono_1, ...")
        return groups

    @field_validator("order", "class_order")
    @classmethod
    def _kenlm_can_query(cls, order: int) -> int:
        if not MIN_ORDER <= order <= MAX_ORDER:
            raise ValueError(f"KenLM is built for orders {MIN_ORDER} to {MAX_ORDER}; choose one of those")
        return order
