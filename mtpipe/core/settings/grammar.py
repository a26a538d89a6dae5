"""Settings for the grammar."""

from typing import Literal

from pydantic import Field

from mtpipe.core.settings.base import Section


class Grammar(Section):
    kind: Literal["samt", "hiero", "ccg"] = Field("samt", description="How spans are labelled.")

    @property
    def needs_trees(self) -> bool:
        return self.kind != "hiero"
