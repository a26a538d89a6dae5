"""Supertags from the user's files: CCGbank AUTO derivations, or `word|POS|supertag` tokens."""

import re
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.errors import InputError

_HEADER = re.compile(r"ID=[^\s|]*(\s+\w+=[^\s|]*)*\s*")
_DERIVATION = r"^\s*\(\s*<[TL] "
_LEAF = r"\(\s*<L (\S+) (\S+) \S+ (\S+) \S+?>\s*\)"
_BRANCH = r"\(\s*<T \S+ \d+ \d+>"
_TOKEN = r"^(?P<word>.+)\|[^|]*\|(?P<supertag>[^|]+)$"
_STARTS_WELL = re.compile(rf"{_DERIVATION}|\s*\S+\|[^|\s]*\|\S")


def split_supertags(lines: Iterable[str], name: str) -> Iterator[tuple[int, str]]:
    """The line number and the text of each sentence, which is empty if the file shows that it failed.

    A sentence is a line. In an AUTO file it follows an `ID=` line, and other blank lines mean nothing.
    """
    header, has_headers, checked = 0, False, False
    for number, line in enumerate(lines, 1):
        if _HEADER.fullmatch(line):
            if header:
                yield header, ""
            header, has_headers = number, True
        elif line.strip() or not has_headers:
            if line.strip() and not checked:
                if not _STARTS_WELL.match(line):
                    raise InputError(
                        f"{name}, line {number}: these are not supertags. "
                        "Give CCGbank AUTO derivations, or one sentence a line as word|POS|supertag tokens."
                    )
                checked = True
            header = 0
            yield number, line.strip()
    if header:
        yield header, ""


def read_supertags(texts: Sequence[str]) -> tuple[pa.ListArray, pa.ListArray]:
    """Each sentence's supertags and its words. Both are empty for a sentence that failed or is malformed."""
    text = pa.array(texts, pa.string())
    # A derivation is rewritten as tokens: its branches and their closing brackets go, and its leaves stay.
    leaves = pc.replace_substring_regex(pc.replace_substring_regex(text, _LEAF, r" \3|\2|\1 "), _BRANCH, " ")
    leaves = pc.replace_substring_regex(leaves, r"\s[\s)]*(\s|$)", " ")
    text = pc.ascii_trim_whitespace(pc.if_else(pc.match_substring_regex(text, _DERIVATION), leaves, text))
    # EasyCCG writes a failure as one leaf.
    text = pc.replace_substring_regex(text, r"^fail\|[^|\s]*\|\S+$", "")

    tokens = pc.ascii_split_whitespace(text)
    fields = pc.extract_regex(tokens.flatten(), _TOKEN)
    malformed = pc.list_parent_indices(tokens).filter(fields.is_null())
    failed = pc.is_in(pa.array(range(len(texts)), pa.int64()), malformed)
    supertags, words = (
        pc.if_else(failed, pa.scalar([], tokens.type), pa.ListArray.from_arrays(tokens.offsets, fields.field(name)))
        for name in ("supertag", "word")
    )
    return supertags, words
