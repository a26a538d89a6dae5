"""The one reader of users' text files. Only LF ends a line; a byte-order mark and the CR of a CRLF are dropped."""

import codecs
import lzma
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO, cast

from mtpipe.core.columns import Column, column_of
from mtpipe.core.errors import InputError
from mtpipe.core.manifests import SCHEME
from mtpipe.text import markup, tables

MAX_LINE = 1_000_000  # characters
_BLOCK = 1 << 18  # bytes; less than MAX_LINE, so only a line that began in an earlier block can be too long
_DAMAGE = (EOFError, OSError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


def read_lines(path: str | Path, encoding: str = "utf-8") -> Iterator[str]:
    """Every line of a local file or an fsspec URL, without its line end. `.gz`, `.bz2` and `.xz` are unpacked.

    Of a table, TMX or NIST file, each row's text in the column that the path names. A `manifest://` path is downloaded
    if need be, and is always UTF-8.
    """
    if str(path).startswith(SCHEME):
        from mtpipe.text.corpora import named_lines  # which needs this module

        return named_lines(str(path))
    column = column_of(str(path))
    if column.name or column.format in ("parquet", "tmx", "nist"):
        return _column_lines(column, encoding)
    return _plain_lines(column.file, encoding)


def read_with_references(source: str, references: Sequence[str], encoding: str) -> list[tuple[str, Iterator[str]]]:
    """Each text of a dev or test set, with its path. A NIST file gives all its references, in the source's order."""
    texts, column = [(source, read_lines(source, encoding))], column_of(source)
    like = _only_text(column, encoding) if column.format == "nist" else None
    for path in references:
        if (column := column_of(path)).format != "nist":
            texts.append((path, read_lines(path, encoding)))
            continue
        found = list(markup.nist(_plain_lines(column.file, encoding), column).values())
        texts += [(path, iter(markup.in_order(segments, like or found[0], path))) for segments in found]
    return texts


def _only_text(column: Column, encoding: str) -> markup.Segments:
    texts = markup.nist(_plain_lines(column.file, encoding), column)
    if len(texts) > 1:
        raise column.missing(texts)
    return texts.popitem()[1]


def _column_lines(column: Column, encoding: str) -> Iterator[str]:
    for number, text in enumerate(_texts(column, encoding), 1):
        if len(text) > MAX_LINE:
            raise _too_long(column.file, number)
        yield text.replace("\n", " ")


def _texts(column: Column, encoding: str) -> Iterator[str]:
    if column.format == "nist":
        yield from _only_text(column, encoding).values()
    elif column.format in ("parquet", "tmx"):
        with _opened(column.file) as file:
            try:
                yield from (markup.tmx if column.format == "tmx" else tables.parquet)(file, column)
            except _DAMAGE as error:
                raise InputError(f"{column.file} is damaged or cut short ({error}). Copy it again.") from None
    else:
        lines = _plain_lines(column.file, encoding)
        yield from (tables.json_lines if column.format == "jsonl" else tables.separated)(lines, column)


def _plain_lines(path: str, encoding: str) -> Iterator[str]:
    return chain.from_iterable(_file_blocks(path, encoding))


def stream_lines(file: BinaryIO, name: str, encoding: str = "utf-8") -> Iterator[str]:
    """Every line of a binary stream, each as soon as it has arrived. `name` is what errors call the stream."""
    return chain.from_iterable(stream_blocks(file, name, encoding))


def _file_blocks(path: str, encoding: str) -> Iterator[list[str]]:
    with _opened(path) as file:
        yield from stream_blocks(file, path, encoding)


def _opened(path: str) -> BinaryIO:
    import fsspec

    try:
        filesystem, name = fsspec.url_to_fs(path)
        return cast(BinaryIO, filesystem.open(name, "rb", compression="infer"))
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the path.") from None
    except (OSError, ImportError, ValueError, IndexError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be opened: {getattr(error, 'strerror', None) or error}.") from None


def _too_long(name: str, line: int) -> InputError:
    return InputError(f"{name}, line {line}: longer than {MAX_LINE:,} characters. Put one sentence on each line.")


def stream_blocks(file: BinaryIO, name: str, encoding: str) -> Iterator[list[str]]:
    """The lines that each read completes. Those before a fault come out before its error."""
    done, unfinished = 0, ""
    try:
        for text in _decoded(file, encoding):
            *lines, unfinished = (unfinished + text).replace("\r\n", "\n").split("\n")
            if len(lines[0] if lines else unfinished) > MAX_LINE:
                raise _too_long(name, done + 1)
            done += len(lines)
            yield lines
    except UnicodeError:
        raise InputError(
            f"{name}, line {done + 1}: this is not {encoding} text. Convert the file to {encoding}, "
            "or name its encoding, such as utf-16 or cp1252, in data.encoding or translate's --encoding."
        ) from None
    except _DAMAGE as error:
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
