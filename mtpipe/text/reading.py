"""The one reader of users' text files. Only LF ends a line; a byte-order mark and the CR of a CRLF are dropped."""

import codecs
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from mtpipe.core.columns import Column, column_of
from mtpipe.core.errors import InputError
from mtpipe.core.manifests import SCHEME
from mtpipe.text import markup, tables
from mtpipe.text.opening import DAMAGE, opened
lazy from mtpipe.text.corpora import named_lines

MAX_LINE = 1_000_000  # characters
_BLOCK = 1 << 18  # bytes; less than MAX_LINE, so only a line that began in an earlier block can be too long
_ONLY_LF = "End lines with LF, not with CR alone."


def read_lines(path: str | Path, encoding: str = "utf-8") -> Iterator[str]:
    """Every line of a local file or an fsspec URL, without its line end. An archive is unpacked.

    Of a table, TMX or NIST file, each row's text in the column that the path names. A `manifest://` path is downloaded
    if need be, and is always UTF-8.
    """
    if str(path).startswith(SCHEME):
        return named_lines(str(path))
    column = column_of(str(path))
    if column.name or column.format in ("parquet", "tmx", "nist"):
        return _column_lines(column, encoding)
    return _plain_lines(column.file, encoding)


def read_sentences(path: str | Path, encoding: str = "utf-8") -> Iterator[str]:
    """As `read_lines`, but `-` is standard input, and whole rows of a table do not pass for sentences."""
    if path == "-":
        return stream_lines(sys.stdin.buffer, "standard input", encoding)
    column = column_of(str(path))
    if column.format and not str(path).startswith(SCHEME):
        return _column_lines(column, encoding)
    return read_lines(path, encoding)


def read_with_references(source: str, references: Sequence[str], encoding: str) -> list[tuple[str, Iterator[str]]]:
    """Each text of a dev or test set, with its path. A NIST file gives all its references, in the source's order."""
    texts, column = [(source, read_sentences(source, encoding))], column_of(source)
    like = _only_text(column, encoding) if column.format == "nist" else None
    for path in references:
        if (column := column_of(path)).format != "nist":
            texts.append((path, read_sentences(path, encoding)))
            continue
        for segments in markup.nist(_plain_lines(column.file, encoding), column).values():
            like = like or segments
            texts.append((path, iter(markup.in_order(segments, like, path))))
    return texts


def _only_text(column: Column, encoding: str) -> markup.Segments:
    texts = markup.nist(_plain_lines(column.file, encoding), column)
    if len(texts) > 1:
        raise column.missing(texts)
    return texts.popitem()[1]


def _column_lines(column: Column, encoding: str) -> Iterator[str]:
    for number, text in enumerate(_texts(column, encoding), 1):
        if len(text) > MAX_LINE:
            raise _too_long(column.file, number, text)
        yield text.replace("\n", " ")


def _texts(column: Column, encoding: str) -> Iterator[str]:
    if column.format == "nist":
        yield from _only_text(column, encoding).values()
    elif column.format in ("parquet", "tmx"):
        with opened(column.file) as file:
            try:
                yield from (markup.tmx if column.format == "tmx" else tables.parquet)(file, column)
            except DAMAGE as error:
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
    with opened(path) as file:
        yield from stream_blocks(file, path, encoding)


def _too_long(name: str, number: int, line: str) -> InputError:
    remedy = _ONLY_LF if line.count("\r") > 1 else "Put one sentence on each line."
    return InputError(f"{name}, line {number}: longer than {MAX_LINE:,} characters. {remedy}")


def stream_blocks(file: BinaryIO, name: str, encoding: str) -> Iterator[list[str]]:
    """The lines that each read completes. Those before a fault come out before its error."""
    done, unfinished = 0, ""
    try:
        for text in _decoded(file, encoding):
            # Files that were joined with `cat` have their byte-order marks at the starts of lines.
            text = (unfinished + text).removeprefix("\ufeff").replace("\n\ufeff", "\n")
            *lines, unfinished = text.replace("\r\n", "\n").split("\n")
            if len(first := lines[0] if lines else unfinished) > MAX_LINE:
                raise _too_long(name, done + 1, first)
            done += len(lines)
            yield lines
    except UnicodeError:
        raise InputError(
            f"{name}, line {done + 1}: this is not {encoding} text. Convert the file to {encoding}, "
            "or name its encoding, such as utf-16 or cp1252, in data.encoding or --encoding."
        ) from None
    except DAMAGE as error:
        raise InputError(f"{name} is damaged or cut short after {done:,} lines ({error}). Copy it again.") from None
    if not done and unfinished.count("\r") > 1:
        raise InputError(f"{name} has no LF, so it would be one sentence. {_ONLY_LF}")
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
            started = True
            if text.count("\0") > max(3, len(text) // 4):  # English in UTF-16 is valid UTF-8, but half of it is NUL
                raise UnicodeError
        yield text
        if fault:
            raise fault
        if not data:
            return
