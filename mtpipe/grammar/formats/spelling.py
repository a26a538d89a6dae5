"""How words and labels are written for each toolkit, so that none is taken for syntax and no two fall together.

Moses has escapes of its own for everything. cdec has none and Joshua has three, so a word that either would misread
is written with numeric character references, and all other words stay as they are.
"""

import re
from collections.abc import Callable
from typing import Literal
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.compute as pc

Toolkit = Literal["cdec", "moses", "joshua"]
GOAL = "GOAL"  # the label of exported glue rules

_MOSES = {"&": "&amp;", "|": "&#124;", "<": "&lt;", ">": "&gt;", "'": "&apos;", '"': "&quot;"}
_MOSES |= {"[": "&#91;", "]": "&#93;"}
_FROM_MOSES = {escape: letter for letter, escape in _MOSES.items()} | {"&bar;": "|", "&bra;": "[", "&ket;": "]"}
_JOSHUA = {"[": "-lsb-", "]": "-rsb-", "|": "-pipe-"}
_MOSES_ESCAPE = re.compile("|".join(_FROM_MOSES))
_TO_MOSES, _TO_JOSHUA = str.maketrans(_MOSES), str.maketrans(_JOSHUA)
_REFERENCES = {letter: f"&#{ord(letter)};" for letter in "&|<>[](*-"}
_TO_REFERENCES, _REFERENCE = str.maketrans(_REFERENCES), re.compile("|".join(_REFERENCES.values()))
# A separator, a gap, the LM's own symbols, an empty arc, or the start of a lattice or of SGML.
_SYNTAX = re.compile(r"\|\|\||^\[.+\]$|^\\*<(/?s|unk|UNK)>$|^\*EPS\*$|^\(\(\(|^<(?i:seg)")
_MAY_CHANGE = r"""[&|<>'"\[\](*]|-(lsb|rsb|pipe)"""
_LABEL_SYNTAX = re.compile(rf"[%,\[\]|<>\s]|^G(?={GOAL[1:]}$|oal$)")  # cdec keeps `Goal` for itself


def write_word(word: str, toolkit: Toolkit) -> str:
    if toolkit == "moses":
        return word.translate(_TO_MOSES)
    native = word.translate(_TO_JOSHUA) if toolkit == "joshua" else word
    misread = _SYNTAX.search(native) or _REFERENCE.search(word) or _read_native(native, toolkit) != word
    return word.translate(_TO_REFERENCES) if misread else native


def read_word(written: str, toolkit: Toolkit) -> str:
    if toolkit == "moses":
        return _MOSES_ESCAPE.sub(lambda escape: _FROM_MOSES[escape[0]], written)
    word = _REFERENCE.sub(lambda reference: chr(int(reference[0][2:-1])), written)
    return word if word != written and write_word(word, toolkit) == written else _read_native(written, toolkit)


def _read_native(written: str, toolkit: Toolkit) -> str:
    for letter, escape in _JOSHUA.items() if toolkit == "joshua" else ():
        written = written.replace(escape, letter)
    return written


def write_label(label: str) -> str:
    """The same for all three: percent escapes."""
    return _LABEL_SYNTAX.sub(lambda found: "".join(f"%{byte:02X}" for byte in found[0].encode()), label)


def read_label(written: str) -> str:
    return unquote(written) if write_label(unquote(written)) == written else written


def may_change(text: pa.Array) -> pa.Array:
    """False for words, or lines of words, that are the same in every spelling."""
    return pc.match_substring_regex(text, _MAY_CHANGE)


def respelled(words: pa.Array, respell: Callable[[str], str]) -> pa.Array:
    """Calls `respell` once for each distinct word that may change."""
    encoded = words.cast(pa.string()).dictionary_encode()
    special = may_change(encoded.dictionary)
    changed = pa.array(map(respell, encoded.dictionary.filter(special).to_pylist()), pa.string())
    return pc.replace_with_mask(encoded.dictionary, special, changed).take(encoded.indices)


def write_words(words: pa.Array, toolkit: Toolkit) -> pa.Array:
    return respelled(words, lambda word: write_word(word, toolkit))
