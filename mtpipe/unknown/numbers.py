"""Chinese numbers and times, read by their markers, so that one that was never seen in training comes out right.

An expression is as long as it can be, and only the whole of it is offered. The offers compete with the grammar's rules,
which know the idioms. cn2an reads whole numbers; what 点, 第 and 分之 make of them is decided here.
"""

import re
from collections.abc import Callable, Container, Iterator, Sequence
from decimal import Decimal
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

lazy import cn2an

from mtpipe.text.graphs import WordGraph
from mtpipe.text.unspaced import NUMERAL
from mtpipe.unknown.features import Offer
from mtpipe.unknown.numerals import cardinals, ordinals, times

CHINESE = ("zh", "yue", "cmn", "zho")
_LONGEST = 24  # characters in an expression
_VARIANTS = str.maketrans("〇兩萬億點鐘樣幾數", "零两万亿点钟样几数")
_DIGITS = str.maketrans("零一二三四五六七八九", "0123456789")
_SCALES = {"": 1, "百": 100, "千": 10**3, "万": 10**4, "十万": 10**5, "百万": 10**6, "千万": 10**7, "亿": 10**8}
_SCALES |= {"十亿": 10**9, "万亿": 10**12}
_NUMERAL = re.compile(rf"{NUMERAL}|\d")
_RUN = r"(?:[零一二两三四五六七八九十百千万亿]|\d+(?:,\d{3})*(?:\.\d+)?)+"
_EXPRESSION = re.compile(
    rf"(?P<prefix>第|百分之)?(?P<whole>{_RUN})"
    rf"(?:分之(?P<part>{_RUN})|(?P<dot>点)(?:(?!一[点起定样直切般些])(?P<after>半|[一三]刻|[钟整]|{_RUN}(?:分(?![钟之]))?))?)?"
)
_SCALED = re.compile(rf"(\d+(?:\.\d+)?)({'|'.join(_SCALES)})")
_MINUTES = {"": 0, "钟": 0, "整": 0, "一刻": 15, "半": 30, "三刻": 45}
_TIMES_OF_DAY = ("午", "凌晨", "早上", "晚上", "夜里", "半夜", "深夜")


class Reading(NamedTuple):
    start: int  # in characters
    end: int
    text: str


def readings(text: str, english: bool = True) -> Iterator[Reading]:
    """All the ways to write each number or time of a text. Other languages than English get only figures."""
    text = re.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), text.translate(_VARIANTS))
    for found in _EXPRESSION.finditer(text):
        is_vague = text.endswith(("几", "数"), 0, found.start())  # 数十万 is some hundreds of thousands
        if len(found[0]) <= _LONGEST and not found[0].isascii() and not is_vague:
            for end, written in _read(found, english):
                yield from (Reading(found.start(), end, one) for one in written)


def _read(found: re.Match[str], english: bool) -> Iterator[tuple[int, list[str]]]:
    """Where each sense of an expression ends, and how it is written."""
    prefix, whole, part, dot, after = found.groups("")
    value = _value("一" + whole if whole[0] in "百千万" and (part or prefix) else whole)
    if value is None:
        return
    if prefix == "第":
        yield found.end("whole"), ordinals(int(value), english) if value % 1 == 0 else []
        return
    if part:
        above = _value(part)
        yield found.end(), [] if above is None else [f"{above:f}/{value:f}"]
        return
    if whole + dot == "一点" and not after and not found.string.endswith(_TIMES_OF_DAY, 0, found.start()):
        return  # a little
    fraction = after.removesuffix("分")
    decimal = None if fraction[:1].isascii() else _scaled(f"{value:f}.{fraction.translate(_DIGITS)}")
    end, number = (found.end("whole"), value) if decimal is None else (found.start("after") + len(fraction), decimal)
    if prefix:
        yield end, [f"{number:f}%", *([f"{number:f} percent"] if english else [])]
        return
    minutes = _minutes(after) if dot and value in range(25) else None
    if minutes is not None:
        yield found.end(), times(int(value), minutes, english)
    if decimal is None and _is_spelt_out(whole):
        yield end, [whole.translate(_DIGITS)]
    elif (decimal is not None or not whole.isascii()) and not (minutes is not None and after and decimal is None):
        yield end, cardinals(number, english)


def _is_spelt_out(run: str) -> bool:
    """Digit by digit, as a year is. Two digits are more often a guess: 三四 is three or four."""
    figures = run.translate(_DIGITS)
    return figures.isascii() and not re.search(r"\d", run) and (len(run) > 2 or (len(run) == 2 and "零" in run))


def _scaled(text: str) -> Decimal | None:
    if not (found := _SCALED.fullmatch(text.replace(",", ""))):
        return None
    return (Decimal(found[1]) * _SCALES[found[2]]).normalize() if found[2] else Decimal(found[1])


def _value(run: str) -> Decimal | None:
    if (scaled := _scaled(run.translate(_DIGITS) if len(run) == 1 or _is_spelt_out(run) else run)) is not None:
        return scaled
    if run[0] in "百千万亿" or "." in run or (len(run) > 1 and (run[-1] == "两" or not re.search("[十百千万亿]", run))):
        return None
    try:
        return Decimal(int(cn2an.cn2an(run.replace(",", ""), "smart")))
    except ValueError, KeyError:
        return None


def _minutes(after: str) -> int | None:
    """What follows 点, if it makes a clock time. Single digits, as in 三点五, do so only with 分."""
    if after in _MINUTES:
        return _MINUTES[after]
    value = _value(after.removesuffix("分"))
    is_clock = after[-1] == "分" or "十" in after or (len(after) == 2 and (after.isascii() or after[0] == "零"))
    return int(value) if value is not None and is_clock and value in range(60) else None


class Numbers:
    """Offers for the runs of tokens that are numbers. Threads can share one."""

    def __init__(self, known: Container[str], tokenize: Callable[[str], tuple[str, ...]], english: bool) -> None:
        self._known, self._tokenize, self._english = known, lru_cache(1 << 12)(tokenize), english

    def in_sentence(self, tokens: Sequence[str]) -> list[tuple[list[int], Offer]]:
        """With the places of the tokens that each translates. One character that training had is left to its rules."""
        apart = (one[-1:].isascii() and following[:1].isascii() for one, following in pairwise([*tokens, ""]))
        texts = [(token or " ") + " " * gap for token, gap in zip(tokens, apart, strict=True)]
        starts = {start: at for at, start in enumerate(accumulate(map(len, texts[:-1]), initial=0))}
        ends = {start + len(tokens[at]): at + 1 for start, at in starts.items()}
        offers = []
        for start, end, text in readings("".join(texts), self._english):
            if start in starts and end in ends and (end - start > 1 or tokens[starts[start]] not in self._known):
                features = {"number": 1.0, "number_length": end - start, "number_in_words": text[0].isalpha()}
                offers.append((list(range(starts[start], ends[end])), Offer(self._tokenize(text), features)))
        return offers

    def in_lattice(self, graph: WordGraph, tokens: Sequence[str]) -> list[tuple[list[int], Offer]]:
        """Those on the best path through each numeral."""
        ways, seen, offers = graph.ways(), set[int](), dict[object, tuple[list[int], Offer]]()
        for arc, token in enumerate(tokens):
            if arc not in seen and _NUMERAL.search(token):
                seen.update(path := graph.path_through(arc, ways).tolist())
                for places, offer in self.in_sentence([tokens[at] for at in path]):
                    arcs = [path[at] for at in places]
                    offers[(*arcs, *offer.words)] = arcs, offer
        return list(offers.values())
