"""Spaces for Chinese and Japanese, which are written without them."""

import logging
from collections.abc import Callable, Iterator
from functools import cache

import pyarrow as pa
import pyarrow.compute as pc
lazy import regex

from mtpipe.core.errors import InputError

LANGUAGES = ("zh", "ja", "yue", "cmn", "zho", "jpn")
_JAPANESE = ("ja", "jpn")
_LETTER = r"[\p{Han}\p{Hiragana}\p{Katakana}ー]"
_UNIT = r"\p{Han}|\p{Hiragana}|[\p{Katakana}ー]+"  # a run of katakana is mostly one borrowed word
NUMERAL = "[零〇一二两兩三四五六七八九十百千万萬亿億]"
# jieba would join these to the word that follows, and no number could be read from that.
_NUMBER = rf"(?:第|百分之)?{NUMERAL}+(?:[点點](?:{NUMERAL}+[分刻]?|半)|{NUMERAL})"
_LETTERS_PER_SPACE = 6  # a line with spaces more often than this is cut into words already


def add_spaces(lines: pa.Array, language: str, method: str) -> pa.Array:
    """Cuts normalised lines into characters, or with jieba into words. Lines that have their spaces are kept."""
    spaces = pc.count_substring_regex(lines, rf"{_LETTER} (?:{_LETTER}|[。、，？！])")
    spaced = pc.greater_equal(pc.multiply(spaces, _LETTERS_PER_SPACE), pc.count_substring_regex(lines, _LETTER))
    if method == "jieba" and language not in _JAPANESE:
        cut = pa.array([_jieba()(line) for line in lines.to_pylist()], pa.string())
    else:
        cut = pc.replace_substring_regex(lines, _UNIT, r" \0 ")
    return pc.if_else(spaced, lines, cut)


@cache
def _jieba() -> Callable[[str], str]:
    try:
        import jieba
    except ImportError:
        raise InputError('text.chinese = "jieba" needs that package: pip install jieba.') from None
    jieba.setLogLevel(logging.WARNING)
    cutter = jieba.Tokenizer()
    # By itself jieba would load a cache from the shared temporary folder, where anyone can put one.
    cutter.FREQ, cutter.total = cutter.gen_pfdict(cutter.get_dict_file())
    cutter.initialized = True
    cut: Callable[[str], Iterator[str]] = cutter.cut
    han, number = regex.compile(r"\p{Han}+"), regex.compile(_NUMBER)

    def spaced(line: str) -> str:
        line = number.sub(lambda run: f" {' '.join(run[0])} ", line)
        return han.sub(lambda run: f" {' '.join(cut(run[0]))} ", line)

    return spaced
