"""The one reader of users' text files. Only LF ends a line; a byte-order mark and the CR of a CRLF are dropped."""

import codecs
import lzma
import zipfile
import zlib
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from mtpipe.core.errors import InputError
from mtpipe.core.manifests import SCHEME

MAX_LINE = 1_000_000  # characters
_BLOCK = 1 << 18  # bytes; less than MAX_LINE, so only a line that began in an earlier block can be too long


def read_lines(path: str | Path, encoding: str = "utf-8") -> Iterator[str]:
    """Every line of a local file or an fsspec URL, without its line end. `.gz`, `.bz2` and `.xz` are unpacked.

    A `manifest://` path is downloaded if need be, and is always UTF-8.
    """
    if str(path).startswith(SCHEME):
        from mtpipe.text.corpora import named_lines  # which needs this module

        return named_lines(str(path))
    return chain.from_iterable(_file_blocks(str(path), encoding))


def stream_lines(file: BinaryIO, name: str, encoding: str = "utf-8") -> Iterator[str]:
    """Every line of a binary stream, each as soon as it has arrived. `name` is what errors call the stream."""
    return chain.from_iterable(stream_blocks(file, name, encoding))


def _file_blocks(path: str, encoding: str) -> Iterator[list[str]]:
    import fsspec

    try:
        filesystem, name = fsspec.url_to_fs(path)
        file = filesystem.open(name, "rb", compression="infer")
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except (OSError, ImportError, ValueError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be opened: {getattr(error, 'strerror', None) or error}.") from None
    with file:
        yield from stream_blocks(file, path, encoding)


def stream_blocks(file: BinaryIO, name: str, encoding: str) -> Iterator[list[str]]:
    """The lines that each read completes. Those before a fault come out before its error."""
    done, unfinished = 0, ""
    try:
        for text in _decoded(file, encoding):
            *lines, unfinished = (unfinished + text).replace("\r\n", "\n").split("\n")
            if len(lines[0] if lines else unfinished) > MAX_LINE:
                raise InputError(
                    f"{name}, line {done + 1}: longer than {MAX_LINE:,} characters. Put one sentence on each line."
                )
            done += len(lines)
            yield lines
    except UnicodeError:
        raise InputError(
            f"{name}, line {done + 1}: this is not {encoding} text. Convert the file to {encoding}, "
            "or name its encoding, such as utf-16 or cp1252, in data.encoding or translate's --encoding."
        ) from None
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"{name} is damaged or cut short after {done:,} lines ({error}). Copy it again.") from None
    if unfinished:
        yield [unfinished.removesuffix("\r")]


def _decoded(file: BinaryIO, encoding: str) -> Iterator[str]:
    try:
        "".encode(encoding)
    except LookupError:
        raise InputError(f"Python knows no encoding {encoding!r}. Try utf-8, utf-16 or cp1252.") from None
    decoder = codecs.getincrementaldecoder(encoding)()
    read = getattr(file, "read1", file.read)  # read1 does not wait for a pipe to fill a block
    started = False
    while True:
        data, fault = read(_BLOCK), None
        state = decoder.getstate()
        try:
            text = decoder.decode(data, final=not data)
        except UnicodeDecodeError as error:
            decoder.setstate(state)
            text, fault = decoder.decode(data[: max(0, len(data) - len(error.object) + error.start)]), error
        if text and not started:
            text, started = text.removeprefix("\ufeff"), True
            if text.count("\0") > max(3, len(text) // 4):  # English in UTF-16 is valid UTF-8, but half of it is NUL
                raise UnicodeError
        yield text
        if fault:
            raise fault
        if not data:
            return
