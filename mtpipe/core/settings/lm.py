"""Settings for the language model."""

from mtpipe.core.settings.base import Section


class Lm(Section):
    pass
