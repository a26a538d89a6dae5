"""Settings for `grammar.kind = "ghkm"`."""

from mtpipe.core.settings.base import Section


class Ghkm(Section):
    pass
