"""The types of arguments that several commands take, with how the help shows them and a shell completes them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

lazy from mtpipe.core.settings.loading import declared_keys
lazy from mtpipe.core.settings.workflow import Settings
lazy from mtpipe.stages.graph import NAMES
lazy from mtpipe.workflow.profiles import profile_names

if TYPE_CHECKING:
    _Place = str
else:
    # It arrives as the first of these, since a Path would spoil a URL. The second makes a shell complete file names.
    _Place = str | Path


def _stages(_: object) -> tuple[str, ...]:
    return NAMES


def _settings(_: object) -> list[str]:
    return [key for key, field in declared_keys(Settings) if field.description]


def _profiles(_: object) -> list[str]:
    return [*profile_names(), *map(str, Path().glob("*.toml"))]


Place = Annotated[_Place, Parameter(metavar="PATH")]  # a file, a folder or a URL
Output = Annotated[Place, Parameter(alias="-o")]
Files = Annotated[list[Place] | None, Parameter(consume_multiple=True)]
Text = Annotated[str, Parameter(allow_leading_hyphen=True, metavar="TEXT")]
Flag = Annotated[bool, Parameter(show_default=False)]
Count = Annotated[int, Parameter(validator=validators.Number(gte=0), metavar="N")]
Positive = Annotated[int, Parameter(validator=validators.Number(gte=1), metavar="N")]
Language = Annotated[str, Parameter(metavar="CODE")]
Encoding = Annotated[str, Parameter(metavar="NAME")]
Stage = Annotated[str, Parameter(metavar="STAGE", completer=_stages)]
Stages = Annotated[tuple[str, ...], Parameter(metavar="STAGE", completer=_stages, show_default=False)]
Overrides = Annotated[tuple[str, ...], Parameter(metavar="KEY=VALUE", completer=_settings, show_default=False)]
Cluster = Annotated[str, Parameter(metavar="NAME", completer=_profiles)]
