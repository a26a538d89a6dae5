"""Settings for word alignment."""

from typing import Literal

from pydantic import Field

from mtpipe.core.settings.base import Section

Symmetrization = Literal[
    "grow-diag-final-and",
    "grow-diag-final",
    "grow-diag",
    "intersection",
    "union",
    "source-to-target",
    "target-to-source",
    "posterior",
]


class Align(Section):
    symmetrize: Symmetrization = Field("grow-diag-final-and", description="How the two directions' links are combined.")
    threshold: float = Field(0.35, gt=0, lt=1, description="The posterior at which a direction proposes a link.")
    stem_length: int = Field(4, ge=0, description="Align on this many first characters of each word; 0 for all.")
    model1_iterations: int = Field(5, ge=1, description="Passes over the corpus with IBM Model 1.")
    hmm_iterations: int = Field(5, ge=0, description="Passes with the HMM after those. The last pass gives the links.")

    @property
    def needs_trees(self) -> bool:
        return False
