"""How a path names one column of a file that has several: `FILE#COLUMN`, or `FILE#FORMAT:COLUMN`."""

import re
from typing import NamedTuple

FORMATS = ("tsv", "bars", "jsonl", "parquet", "tmx", "nist")
_BY_SUFFIX = {name: name for name in FORMATS} | {"ndjson": "jsonl", "sgm": "nist", "sgml": "nist", "xml": "nist"}
_SUFFIX = rf"\.({'|'.join(_BY_SUFFIX)})(?:\.(?:gz|bz2|xz|zip))?"
_STATED = re.compile(rf"(.+)#({'|'.join(FORMATS)}):([^#/]*)", re.DOTALL)
_IMPLIED = re.compile(rf"(.+{_SUFFIX})(?:#([^#/]*))?", re.DOTALL | re.IGNORECASE)


class Column(NamedTuple):
    file: str
    format: str  # empty for plain text
    name: str  # empty if the path gives none


def column_of(path: str) -> Column:
    """A `#` anywhere else is part of the file's name."""
    if found := _STATED.fullmatch(path):
        return Column(*found.groups())
    if found := _IMPLIED.fullmatch(path):
        return Column(found[1], _BY_SUFFIX[found[2].casefold()], found[3] or "")
    return Column(path, "", "")
