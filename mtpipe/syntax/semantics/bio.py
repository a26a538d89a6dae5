"""Entity tags as text: CoNLL columns, a line of tags for each sentence, or a line of word/TAG tokens."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.errors import InputError
from mtpipe.syntax.network.batches import token_offsets
from mtpipe.text.reading import MAX_LINE
from mtpipe.text.tokens import as_lists, chunks_of

DOCUMENT = "-DOCSTART-"
_TAG = r"(?:O|[BIESLU]-[^\s/]+)"
_BARE = re.compile(rf"\s*(?:{_TAG}\s+)*{_TAG}\s*")
_SLASHED = re.compile(r"\s*(?:\S+/[^\s/]+(?:\s+|$))++")
_COLUMNS = re.compile(rf"\s*\S+\s+(?:\S+\s+)*(?:{_TAG}|[A-Z]+)\s*")


def is_tagged(line: str) -> bool:
    return any(form.fullmatch(line) for form in (_BARE, _SLASHED, _COLUMNS))


def split_tags(lines: Iterable[str], name: str) -> Iterator[tuple[int, str]]:
    """Each sentence's first line, counted from 1, and its tokens as word/TAG or as bare tags."""
    numbered, head = enumerate(lines, 1), []
    for number, line in numbered:
        head.append((number, line))
        if line.strip():
            break
    number, line = head[-1] if head else (0, "")
    if _BARE.fullmatch(line) or _SLASHED.fullmatch(line) or not line.strip():
        yield from chain(head, numbered)
    elif is_tagged(line) or line.startswith(DOCUMENT):
        yield from _from_columns(chain(head, numbered), name)
    else:
        raise InputError(
            f"{name}, line {number}: these are not entity tags. Give a word and its tag on each line, with a blank "
            "line after each sentence; or a sentence on each line, as in B-PER O or Ali/B-PER left/O."
        )


def _from_columns(numbered: Iterable[tuple[int, str]], name: str) -> Iterator[tuple[int, str]]:
    """Every blank line ends a sentence, so a second one stands for an empty sentence."""
    tokens: list[str] = []
    number, new_document = 0, False
    for number, line in numbered:
        columns = line.split()
        if columns and columns[0] != DOCUMENT:
            tokens.append(f"{columns[0]}/{columns[-1]}")
        elif tokens or not (columns or new_document):
            yield number - len(tokens), " ".join(tokens)
            tokens = []
        new_document = columns[:1] == [DOCUMENT]
        if len(tokens) > MAX_LINE:
            raise InputError(f"{name}, line {number}: this sentence does not end. Put a blank line after each.")
    if tokens:
        yield number + 1 - len(tokens), " ".join(tokens)


def read_tags(texts: Sequence[str]) -> tuple[pa.ListArray, pa.ListArray]:
    """Each sentence's tags and its words. A word is "" where only the tag is given."""
    tokens = chunks_of(texts)
    fields, offsets = pc.extract_regex(tokens.flatten(), r"^(?:(?P<word>.*)/)?(?P<tag>.+)$"), token_offsets(tokens)
    return as_lists(offsets, fields.field("tag")), as_lists(offsets, fields.field("word"))


def are_wordless(words: pa.ListArray) -> pa.Array:
    """For each sentence that `read_tags` gave: can it be told from another by its length alone?"""
    return pc.equal(pc.binary_join(words, ""), "")
