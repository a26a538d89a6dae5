"""Settings for tuning."""

from mtpipe.core.settings.base import Section


class Tune(Section):
    pass
