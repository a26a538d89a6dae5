"""Taking in a language model that the user brings."""

import lzma
import shutil
import zlib
from pathlib import Path

import fsspec

from mtpipe.core.errors import InputError
from mtpipe.lm.bridge import build_binary, is_binary, open_model


def take_in(given: str, arpa: Path, binary: Path) -> int:
    """Makes `binary` from an ARPA file or a KenLM binary, and `arpa` too from the former. Returns the model's order."""
    try:
        filesystem, name = fsspec.url_to_fs(given)
        with filesystem.open(name, "rb", compression="infer") as source, arpa.open("wb") as copy:
            shutil.copyfileobj(source, copy)
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{given} cannot be read ({error}). Check lm.file, or copy the file again.") from None
    try:
        if is_binary(arpa):
            arpa.rename(binary)
        else:
            build_binary(arpa, binary)
        return int(open_model(binary).order)
    except InputError as error:
        raise InputError(str(error).replace(str(arpa), given).replace(str(binary), given)) from None
