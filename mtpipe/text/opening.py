"""The bytes of a user's file: local or at an fsspec URL, and unpacked if its name says that it is an archive."""

import lzma
import zipfile
import zlib
from collections.abc import Iterator
from compression import zstd
from contextlib import ExitStack, contextmanager
from os.path import expanduser  # which, unlike Path's, leaves a file named ~x alone
from pathlib import Path, PurePosixPath
from typing import BinaryIO, cast

lazy import fsspec

from mtpipe.core.errors import InputError

# What reading a bad archive raises.
DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError, zipfile.BadZipFile)
_SHOWN = 4  # of the files in an archive


@contextmanager
def opened(path: str) -> Iterator[BinaryIO]:
    is_zip = path.lower().endswith(".zip")
    with ExitStack() as stack:
        try:
            if "://" in path:
                filesystem, name = fsspec.url_to_fs(path)
                file = stack.enter_context(filesystem.open(name, "rb"))
            else:  # fsspec cannot open a pipe, and takes :: in a name for a chain of URLs
                name, file = path, stack.enter_context(Path(expanduser(path)).open("rb"))  # noqa: PTH111
            if is_zip:
                file = stack.enter_context(_only_member(zipfile.ZipFile(file), path))
            elif compression := fsspec.utils.infer_compression(name):
                file = stack.enter_context(fsspec.compression.compr[compression](file, mode="r"))
        except FileNotFoundError:
            raise InputError(f"{path} does not exist. Check the path.") from None
        except (OSError, ImportError, ValueError, RuntimeError, zipfile.BadZipFile) as error:
            reason = str(getattr(error, "strerror", None) or error).rstrip(".")
            raise InputError(f"{path} cannot be opened: {reason}. Check the path, and the file.") from None
        yield file


def _only_member(archive: zipfile.ZipFile, path: str) -> BinaryIO:
    """Or the only one of the kind that the archive's name gives: x.tmx.zip may also hold a README."""
    files = [one.filename for one in archive.infolist() if not one.is_dir()]
    names = [name for name in files if not PurePosixPath(name).name.startswith(".")]  # macOS adds such files
    kind = PurePosixPath(PurePosixPath(path).stem).suffix
    names = [name for name in names if kind and name.endswith(kind)] or names
    if len(names) != 1:
        shown = ", ".join([*map(repr, names[:_SHOWN]), *["..."] * (len(names) > _SHOWN)]) or "nothing"
        raise InputError(f"{path} holds {shown}, and one file is needed. Unpack it, and name that file.")
    return cast(BinaryIO, archive.open(names[0]))
