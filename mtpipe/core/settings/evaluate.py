"""Settings for scoring."""

from typing import Literal

from pydantic import Field

from mtpipe.core.settings.base import Section

Brevity = Literal["closest", "shortest"]


class Evaluate(Section):
    brevity: Brevity = Field(
        "closest", description="The reference length in BLEU's brevity penalty: IBM's closest, or NIST's shortest."
    )
    lowercase: bool = Field(False, description="Ignore case in BLEU and chrF. TER always ignores it.")
