"""What all sections of the settings share."""

import os
import posixpath
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationInfo


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class InputPath(str):
    """The absolute path or fsspec URL of one of the user's files. Its content is part of an artifact's key."""


def resolve(path: str, root: str) -> str:
    if "://" in path:
        return path
    local = Path(os.path.expanduser(path))  # noqa: PTH111 (Path raises on a name such as ~dev.fr)
    if "://" in root and not local.is_absolute():
        scheme, _, rest = root.partition("://")
        return f"{scheme}://{posixpath.normpath(f'{rest}/{path}')}"
    return str(Path(root, local).absolute())


def _input_path(path: str, info: ValidationInfo) -> InputPath:
    return InputPath(resolve(path, (info.context or {}).get("root", ".")))


InputFile = Annotated[str, AfterValidator(_input_path)]
