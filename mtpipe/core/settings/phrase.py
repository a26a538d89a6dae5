"""Settings for `grammar.kind = "phrase"`."""

from mtpipe.core.settings.base import Section


class Phrase(Section):
    pass
