"""Reading the config of any of the three toolkits."""

import re
from itertools import islice
from pathlib import Path

from mtpipe.core.errors import InputError
from mtpipe.grammar.formats import read_cdec, read_joshua, read_moses
from mtpipe.grammar.formats.given import Given, config_lines

_TELLTALES = {r"\[(feature|ttable-file)\]": read_moses, r"(formalism|grammar)\s*=": read_cdec, r"tm\s*=": read_joshua}
_PEEK = 10_000  # lines


def read_config(path: Path) -> Given:
    """Tells the toolkit by the content. Reads the weights, but no more than the start of a grammar."""
    try:
        lines = [line.text for line in islice(config_lines(path), _PEEK)]
    except InputError:
        if not path.is_file():
            raise
        lines = []  # it is not text
    for pattern, reader in _TELLTALES.items():
        if any(re.match(pattern, line) for line in lines):
            given: Given = reader.read(path.absolute())
            break
    else:
        raise InputError(f"{path} is not a cdec.ini, a moses.ini or a joshua.config. Give one, or a model's folder.")
    spans = {table.max_span for table in given.tables if not table.is_glue}
    if not spans:
        raise InputError(f"{path} names no grammar, apart from glue. Add one.")
    if min(spans) < 1:
        raise InputError(f"{path} has a span limit of {min(spans)}, so no rule would apply. Make it 1 or more.")
    if len(spans) > 1:
        given.notes.append(f"All grammars get the longest of their span limits, {max(spans)}.")
    return given
