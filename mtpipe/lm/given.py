"""Taking in a language model that the user brings."""

import shutil
from pathlib import Path

from mtpipe.core.errors import InputError
from mtpipe.lm.bridge import build_binary, is_binary, open_model
from mtpipe.text.opening import DAMAGE, opened


def take_in(given: str, arpa: Path, binary: Path) -> int:
    """Makes `binary` from an ARPA file or a KenLM binary, and `arpa` too from the former. Returns the model's order."""
    try:
        with opened(given) as source, arpa.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    except DAMAGE as error:
        raise InputError(f"{given} cannot be read ({error}). Check lm.file, or copy the file again.") from None
    try:
        if is_binary(arpa):
            arpa.rename(binary)
        else:
            build_binary(arpa, binary)
        return int(open_model(binary).order)
    except InputError as error:
        raise InputError(str(error).replace(str(arpa), given).replace(str(binary), given)) from None
