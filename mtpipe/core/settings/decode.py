"""Settings for the search."""

import math
from typing import Any, Literal

from pydantic import Field, FiniteFloat, model_validator

from mtpipe.core.settings.base import Section

PLAIN = {"matching": "strict", "pass_through": "all", "unknown_label": "X", "max_chain": 0}
PLAIN |= {"unknown": "copy", "numbers": False, "mbr": 0, "sparse": 0, "syntax_nbest": 0, "further_lms": False}


class Search(Section):
    search: Literal["multi-pass", "single-pass"] = Field(
        "multi-pass",
        description="With `multi-pass`, a pass without the LM tells the search which spans deserve effort.",
    )
    pop_limit: int = Field(
        200,
        ge=1,
        le=10**7,
        description="Hypotheses tried for a span, over all labels. A stack of phrases gets ten times as many.",
    )
    beam: float | None = Field(
        None,
        gt=0,
        description="Drop hypotheses this far below a span's best, in LM nats. It follows `pop_limit` if unset.",
    )
    max_span: int = Field(20, ge=1, le=1000, description="The most source words under a rule, other than glue.")
    matching: Literal["soft", "strict"] = Field(
        "soft", description="With `soft`, a gap takes any label, and a wrong one costs the tuned feature `mismatch`."
    )
    pass_through: Literal["unknown", "all"] = Field(
        "unknown",
        description="Which source words may be copied to the output: `unknown` is those with no rule of their own.",
    )
    unknown_label: Literal["likely", "X"] = Field(
        "likely", description="A copied word's label: `likely` gives it those that rare words most often have."
    )
    max_chain: int = Field(2, ge=0, le=20, description="The most rules in a row that cover no new source word or span.")
    unknown: Literal["offer", "copy"] = Field(
        "offer",
        description="With `offer`, unknown words get their relatives' rules and, in another script, spellings.",
    )
    numbers: bool = Field(True, description="Offer figures and words for the numbers and times of Chinese text.")
    distortion_limit: int = Field(
        12, ge=0, le=1000, description="In a phrase-based system, the most source words that a jump may pass over."
    )
    further_lms: bool = Field(
        True, description="Decode with the further language models of [lm], besides the main one."
    )
    sparse: int = Field(
        0, ge=0, le=200, description="Give this many of the commonest target words, and of labels, a feature each."
    )
    syntax_nbest: int = Field(
        30, ge=0, le=10_000, description="The syntax language model ranks this many best trees again; 0 turns it off."
    )
    max_length: int = Field(
        200, ge=1, le=1000, description="Longer lines are translated in pieces of at most this size."
    )
    min_posterior: float = Field(
        0, ge=0, le=1, description="Drop a lattice's arcs whose posterior is lower, but for those on its best path."
    )
    segmentations: bool = Field(
        False, description="Translate a lattice of the ways to cut Chinese into words. It is on with `jieba`."
    )

    @property
    def beam_width(self) -> float:
        return self.beam or 6 + 1.5 * math.log(self.pop_limit)


class Choice(Section):
    mbr: int = Field(
        0,
        ge=0,
        le=2000,
        description="Choose among this many best translations by expected BLEU; 0 takes the likeliest.",
    )
    mbr_scale: float = Field(
        1,
        gt=0,
        allow_inf_nan=False,
        description="How sharply `mbr` favours likely translations, for scores in LM nats.",
    )


class Decode(Choice, Search):
    preset: Literal["plain"] | None = Field(
        None, description="`plain` defaults to just what cdec and Moses can do too."
    )
    weights: dict[str, FiniteFloat] = Field({}, description="Weights by feature name, which override the tuned ones.")

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, given: Any) -> Any:
        return PLAIN | given if isinstance(given, dict) and given.get("preset") == "plain" else given
