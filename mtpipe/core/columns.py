"""How a path names one column of a file that has several: `FILE#COLUMN`, or `FILE#FORMAT:COLUMN`."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from mtpipe.core.errors import InputError

FORMATS = ("tsv", "csv", "bars", "jsonl", "parquet", "tmx", "nist")
PACKED = (".gz", ".bz2", ".xz", ".zst", ".zip")  # the suffixes of archives
MAYBE_PACKED = f"(?:{'|'.join(map(re.escape, PACKED))})?"
_SHOWN = 12
_BY_SUFFIX = {name: name for name in FORMATS} | {"ndjson": "jsonl", "sgm": "nist", "sgml": "nist", "xml": "nist"}
_SUFFIX = rf"\.({'|'.join(_BY_SUFFIX)}){MAYBE_PACKED}"
_STATED = re.compile(rf"(.+)#({'|'.join(FORMATS)}):([^#/]*)", re.DOTALL)
_IMPLIED = re.compile(rf"(.+{_SUFFIX})(?:#([^#/]*))?", re.DOTALL | re.IGNORECASE)


class Column(NamedTuple):
    file: str
    format: str  # empty for plain text
    name: str  # empty if the path gives none

    def missing(self, names: Iterable[str], where: str = "") -> InputError:
        """The error for a file that has only these columns."""
        some = [repr(name[:40])[1:-1] for name in names if name][:_SHOWN]
        fault = f"there is no column {self.name!r}" if self.name else "the path names no column"
        remedy = f"End the path in #COLUMN, with one of: {', '.join(some)}" if some else "It has none with text"
        return InputError(f"{self.file}{where}: {fault}. {remedy}.")


def column_of(path: str) -> Column:
    """A `#` anywhere else is part of the file's name."""
    if found := _STATED.fullmatch(path):
        return Column(*found.groups())
    if found := _IMPLIED.fullmatch(path):
        return Column(found[1], _BY_SUFFIX[found[2].casefold()], found[3] or "")
    return Column(path, "", "")
