"""Symbols are kept as Tiburon's files spell them, quotes included. These go between them and any text."""

import re

EMPTY = "*e*"
_BARE = re.compile(r'(?!.*->)[^\x00-\x20\s()"%#@.:&]+')
_NAMES = {"&": "amp", '"': "quot", "%": "percnt", ">": "gt", "\n": "NewLine", "\r": "CR"}
_LETTERS = {name: letter for letter, name in _NAMES.items()}
_ENTITY = re.compile(f"&({'|'.join(_LETTERS)});")
_UNSAFE = re.compile(f'["%\n\r]|(?<=-)>|&(?=(?:{"|".join(_LETTERS)});)')


def symbol_of(text: str) -> str:
    """The symbol that stands for a word in every kind of file.

    The format has no escapes, so what Tiburon would misread even in quotes is written as an entity, such as &percnt;.
    """
    if _BARE.fullmatch(text) and text != EMPTY:
        return text
    return '"""' if text == '"' else '"' + _UNSAFE.sub(lambda match: f"&{_NAMES[match[0]]};", text) + '"'


def text_of(symbol: str) -> str:
    """The word that a symbol stands for."""
    return _ENTITY.sub(lambda match: _LETTERS[match[1]], symbol[1:-1]) if symbol.startswith('"') else symbol
