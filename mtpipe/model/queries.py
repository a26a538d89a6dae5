"""What users type to look rules up, and whether a rule fits it."""

import json
import re
from collections.abc import Callable, Sequence
from itertools import chain, groupby

import pyarrow as pa

from mtpipe.core.errors import InputError
from mtpipe.grammar.ghkm.fragments import Gap, quoted

Side = Sequence[Gap | str]
_QUOTED = r'"(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})+"'
_IN_SIDE = re.compile(rf"(?P<word>{_QUOTED})(?!\S)|(?P<gap>x\d+(?::(?P<label>\S+))?)(?!\S)|\S+")
_IN_FRAGMENT = re.compile(rf"(?P<word>{_QUOTED})|(?P<open>[^\s()]+\()|x\d+:(?P<label>[^\s()]+)|[^\s()]+|[()]")


def fits(wanted: Side, side: Side, contains: bool) -> bool:
    def same(one: Gap | str, other: Gap | str) -> bool:
        return one.label in ("", other.label) if isinstance(one, Gap) and isinstance(other, Gap) else one == other

    spare = len(side) - len(wanted)
    return (contains or not spare) and any(
        all(map(same, wanted, side[start:], strict=False)) for start in range(spare + 1)
    )


def read_side(text: str, tokenize: Callable[[list[str]], pa.ListArray]) -> Side:
    side: list[Gap | str] = []
    for is_text, matches in groupby(_IN_SIDE.finditer(text), lambda match: not match.lastgroup):
        if is_text:
            side += chain(*tokenize([" ".join(match[0] for match in matches)]).to_pylist())
        else:
            side += (Gap(0, match["label"] or "") if match["gap"] else json.loads(match["word"]) for match in matches)
    if not side:
        raise InputError("A side to look up is empty. Give words, or gaps such as x0.")
    return side


def read_fragment(text: str) -> tuple[Side, Side]:
    """All its parts, in which a word is quoted, and its leaves."""
    parts: list[Gap | str] = []
    leaves: list[Gap | str] = []
    for match in _IN_FRAGMENT.finditer(text):
        if match["open"] or match[0] in "()":
            parts.append(match[0])
        elif match["label"]:
            leaves.append(Gap(0, match["label"]))
            parts.append(leaves[-1])
        else:
            leaves.append(word := json.loads(match["word"]) if match["word"] else match[0])
            parts.append(quoted(word))
    opened = [part for part in parts if isinstance(part, str) and part.endswith("(")]
    if not leaves or "(" in opened or opened[:1] != parts[:1] or len(opened) != parts.count(")"):
        raise InputError(f'{text[:80]!r} is not a fragment. Write one as rules print: NP(DT("the") x0:NN).')
    return parts, leaves
