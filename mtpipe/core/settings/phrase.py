"""Settings for `grammar.kind = "phrase"`."""

from pydantic import Field

from mtpipe.core.settings.base import Section


class Phrase(Section):
    max_words: int = Field(7, ge=1, le=50, description="The most words on each side of a phrase-based system's pair.")
