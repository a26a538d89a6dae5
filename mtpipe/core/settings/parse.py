"""Settings for the target side's trees."""

from mtpipe.core.settings.base import Section


class Parse(Section):
    pass
