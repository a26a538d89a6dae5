"""Settings for source words that the grammar lacks."""

from mtpipe.core.settings.base import Section


class Unknown(Section):
    @property
    def learns(self) -> bool:
        """Whether the pack stage needs the aligned corpus."""
        return False
