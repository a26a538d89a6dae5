"""Settings for the language model."""

from pydantic import Field, field_validator

from mtpipe.core.settings.base import InputFile, Section

MIN_ORDER, MAX_ORDER = 2, 6  # what the kenlm package is built to query


class Lm(Section):
    order: int = Field(5, description="The length of the longest n-grams, from 2 to 6.")
    file: InputFile | None = Field(None, description="An ARPA file or KenLM binary to use instead of estimating one.")

    @field_validator("order")
    @classmethod
    def _kenlm_can_query(cls, order: int) -> int:
        if not MIN_ORDER <= order <= MAX_ORDER:
            raise ValueError(f"KenLM is built for orders {MIN_ORDER} to {MAX_ORDER}; choose one of those")
        return order
