"""Settings for scoring."""

from mtpipe.core.settings.base import Section


class Evaluate(Section):
    pass
