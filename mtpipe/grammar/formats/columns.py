"""Columns of text: joining and cutting them with Arrow, and taking them from and to files."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import I64
from mtpipe.core.ragged import Ragged
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT
from mtpipe.text.reading import read_lines

BLOCK_LINES = 50_000


def joined(offsets: I64, tokens: pa.Array, separator: str = " ") -> pa.Array:
    """Each row's tokens as one string."""
    return pc.binary_join(pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), tokens), separator)


def concatenated(*parts: pa.Array | str) -> pa.Array:
    """Row by row, leaving out nulls. Each row needs one part that is not null."""
    return pc.binary_join_element_wise(*parts, "", null_handling="skip")


def link_text(links: Ragged) -> pa.Array:
    """Each row's links in Pharaoh format."""
    encoded = pa.array(links.values).dictionary_encode()
    written = [f"{link >> LINK_SHIFT}-{link & LINK_MASK}" for link in encoded.dictionary.to_pylist()]
    return joined(links.offsets, pa.array(written, pa.string()).take(encoded.indices))


def as_bytes(lines: pa.Array) -> bytes:
    """The lines as a file holds them."""
    return bytes(joined(np.array([0, len(lines)]), lines, "\n")[0].as_buffer()) + b"\n" if len(lines) else b""


def line_blocks(path: Path | str) -> Iterator[pa.Array]:
    """A file's lines, BLOCK_LINES at a time."""
    lines = read_lines(path)
    while block := list(islice(lines, BLOCK_LINES)):
        yield pa.array(block, pa.string())
