"""Settings for tuning."""

from typing import Literal

from pydantic import Field

from mtpipe.core.settings.base import Section


class Tune(Section):
    method: Literal["mira", "mert"] = Field("mira", description="The optimiser: batch k-best MIRA, or MERT.")
    seed: int = Field(0, ge=0, description="Seeds MIRA's order of sentences, and MERT's directions and restarts.")
    rounds: int = Field(10, ge=1, description="The most rounds of decoding the dev set and optimising.")
    effort: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The share of the pop limit after round 3. By default 1, or 0.5 for a large dev set.",
    )
    patience: int = Field(3, ge=1, description="Stop after this many rounds without a better dev BLEU.")
    nbest: int = Field(100, ge=2, description="How many translations of each dev sentence a round adds to the pool.")
    lowercase: bool = Field(True, description="Tune for BLEU that ignores case.")
    epochs: int = Field(30, ge=1, description="MIRA's passes over the pool in each round.")
    step: float = Field(0.003, gt=0, description="MIRA's largest step (C), for features scaled to unit spread.")
    restarts: int = Field(2, ge=0, description="MERT's random starting points, besides the current weights.")
    directions: int = Field(10, ge=0, description="MERT's random directions in each sweep, besides each feature's own.")
