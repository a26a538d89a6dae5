"""Settings for a model that the user brings, in place of training one."""

from pydantic import Field, field_validator

from mtpipe.core.settings.base import InputFile, Section


class Model(Section):
    config: InputFile | None = Field(
        None, description="A cdec.ini, moses.ini or joshua.config, whose grammar, LM and weights replace training."
    )

    @field_validator("config")
    @classmethod
    def _is_local(cls, path: str | None) -> str | None:
        if path and "://" in path:
            raise ValueError("a config names local files, so it must be local too; copy the model here")
        return path
