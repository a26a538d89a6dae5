"""Settings for source words that the grammar lacks."""

from pydantic import Field

from mtpipe.core.settings.base import Section


class Unknown(Section):
    transliterate: bool = Field(True, description="Learn to spell names from the corpus, instead of romanising them.")
    min_names: int = Field(200, ge=1, description="Romanise anyway if fewer pairs of names than this are found.")
    relatives: bool = Field(True, description="Learn to translate a word as known words that are spelt nearly alike.")

    @property
    def learns(self) -> bool:
        """Whether the pack stage needs the aligned corpus."""
        return self.transliterate or self.relatives
