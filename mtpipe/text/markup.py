"""TMX translation memories and NIST test sets. Neither reader opens a DTD or expands an entity that a file declares."""

import html
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO
from xml.parsers import expat

from mtpipe.core.columns import Column
from mtpipe.core.errors import InputError

MAX_UNIT = 1 << 23  # bytes of TMX from the end of one unit to the end of the next
MAX_SET = 1 << 26  # characters in a NIST file, which is read whole
_BLOCK = 1 << 18
_CODES = {"bpt", "ept", "it", "ph", "ut"}  # these hold the formatting of the original document, not its text

Segments = dict[tuple[str, str], str]  # by the ids of document and segment
_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(?P<name>doc|seg|(?:src|ref|tst)set)(?P<attributes>\s[^<>]*+)?>"
    r"(?:(?<!/>)(?P<text>(?:(?!</?(?:seg|doc|...set)\b).)*+)</seg\s*>)?",
    re.DOTALL | re.IGNORECASE,
)
_ATTRIBUTE = re.compile(r"""\b(\w++)\s*=\s*("[^"]*+"|'[^']*+'|[^\s/]++)""")
_ENTITY = re.compile(r"&(?:amp|lt|gt|quot|apos|#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6});")


class _Units:
    """Follows the parser through a TMX file."""

    def __init__(self, column: Column) -> None:
        self.column, self.wanted = column, _code(column.name)
        self.finished: list[str] = []
        self.languages: dict[str, None] = {}
        self._texts: dict[str, list[str]] = {}  # of the unit in hand, by language
        self._language, self._in_segment, self._codes = "", False, 0

    def start(self, name: str, attributes: dict[str, str]) -> None:
        if name == "tuv":
            self._language = _code(attributes.get("xml:lang") or attributes.get("lang", ""))
            self.languages[self._language] = None
        elif name == "seg" and self._language not in self._texts:  # a second one is an alternative
            self._texts[self._language], self._in_segment = [], True
        self._codes += name in _CODES

    def text(self, text: str) -> None:
        if self._in_segment and not self._codes:
            self._texts.setdefault(self._language, []).append(text)

    def end(self, name: str) -> None:
        self._codes -= name in _CODES
        self._in_segment &= name != "seg"
        if name == "tu":
            language = self.chosen(self._texts)
            self.finished.append(" ".join("".join(self._texts[language]).split()) if language else "")
            self._texts = {}

    def chosen(self, languages: Iterable[str]) -> str:
        """`en` stands for `en-US` too, where there is no plain `en`."""
        fitting = (code for code in languages if self.wanted in (code, code.partition("-")[0]))
        return min(fitting, key=len, default="")

    def refuse_entity(self, name: str, *_: object) -> None:
        raise InputError(f"{self.column.file} has an entity of its own, {name[:30]}. Write its text in its place.")


def _code(language: str) -> str:
    return language.lower().replace("_", "-")


def tmx(file: BinaryIO, column: Column) -> Iterator[str]:
    """A text for each unit, which is empty if the unit lacks the language. The file names its own encoding."""
    parser, units, waiting = expat.ParserCreate(), _Units(column), 0
    parser.StartElementHandler, parser.EndElementHandler = units.start, units.end
    parser.CharacterDataHandler, parser.buffer_text = units.text, True
    parser.EntityDeclHandler = parser.SkippedEntityHandler = units.refuse_entity
    while True:
        block = file.read(_BLOCK)
        try:
            parser.Parse(block, not block)
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise InputError(f"{column.file} cannot be read as TMX ({error}). Repair it, or copy it again.") from None
        waiting = 0 if units.finished else waiting + len(block)
        if waiting > MAX_UNIT:
            raise InputError(
                f"{column.file}, line {parser.CurrentLineNumber}: no <tu> ends within {MAX_UNIT >> 20} MB. "
                "Give TMX with a sentence in each unit."
            )
        if units.finished and not column.name:
            break
        yield from units.finished
        units.finished.clear()
        if not block:
            break
    if not units.chosen(units.languages):
        raise column.missing(units.languages)


def nist(lines: Iterable[str], column: Column) -> dict[str, Segments]:
    """The texts of a file, by their refid or sysid; just one, if the column names it.

    It is not read as XML, because the older sets are SGML, with bare `&` and `<` in their text.
    """
    parts, size = [], 0
    for line in lines:
        parts.append(line)
        if (size := size + len(line) + 1) > MAX_SET:
            raise InputError(f"{column.file} has over {MAX_SET:,} characters, too many for a test set. Split it.")
    text, texts = "\n".join(parts), dict[str, Segments]()
    of_set = name = document = ""
    for tag in (tag for tag in _TAG.finditer(text) if tag["name"]):
        given = {key.lower(): value.strip("\"'") for key, value in _ATTRIBUTE.findall(tag["attributes"] or "")}
        if tag["name"].lower() == "doc":
            name, document = given.get("sysid", of_set), given.get("docid", "")
        elif tag["name"].lower() != "seg":
            name = of_set = given.get("refid") or given.get("sysid", "")
        else:
            segments = texts.setdefault(name, {})
            key = document, given.get("id", str(len(segments)))
            if key in segments or (tag["text"] is None and not tag[0].endswith("/>")):
                fault = "has the id of an earlier one" if key in segments else "has no </seg>"
                line_number = text.count("\n", 0, tag.start()) + 1
                raise InputError(f"{column.file}, line {line_number}: this segment {fault}. Correct it.")
            segments[key] = " ".join(_ENTITY.sub(lambda found: html.unescape(found[0]), tag["text"] or "").split())
    if not texts:
        raise InputError(f"{column.file} has no <seg>, so it is no NIST test set. If it is plain text, rename it.")
    if column.name and column.name not in texts:
        raise column.missing(texts)
    return {column.name: texts[column.name]} if column.name else texts


def in_order(segments: Segments, like: Segments, file: str) -> list[str]:
    """NIST matches segments by their ids, and files may list the documents in any order."""
    if odd := sorted(segments.keys() ^ like.keys()):
        raise InputError(
            f"{file} has {len(segments)} segments for the source's {len(like)}, and only one of them has segment "
            f"{odd[0][1]!r} of document {odd[0][0]!r}. Give the references that go with this source."
        )
    return [segments[key] for key in like]
