"""Settings for word alignment."""

from mtpipe.core.settings.base import Section


class Align(Section):
    pass
