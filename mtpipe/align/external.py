"""Links from other programs: eflomal, or any command that reads fast_align's format and writes Pharaoh's."""

import importlib
import shlex
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.align.events import Stems
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.align import External
from mtpipe.syntax.external import run_command
from mtpipe.text.links import GivenLinks
from mtpipe.text.vocabulary import decode

_BARS, _ESCAPED_BARS = "|||", "&#124;&#124;&#124;"


def by_eflomal(sides: Sequence[Ragged], stems: Stems) -> tuple[Ragged, Ragged]:
    """The links of each direction. eflomal is given the numbers of the stems for words."""
    texts = [_lines(side, pa.array(ids).cast(pa.string())).to_pylist() for side, ids in zip(sides, stems, strict=True)]
    with TemporaryDirectory() as folder:
        files = Path(folder, "forward"), Path(folder, "reverse")
        importlib.import_module("eflomal").Aligner().align(*texts, *map(str, files))
        forward, backward = (_given(file.read_text().splitlines(), sides, "eflomal").read(0, False) for file in files)
    return forward[0], backward[0]


def by_command(sides: Sequence[Ragged], words: Sequence[pa.Array], name: str, aligner: External) -> Ragged:
    spelt = (pc.replace_substring(own, _BARS, _ESCAPED_BARS).cast(pa.string()) for own in words)
    lines = pc.binary_join_element_wise(*map(_lines, sides, spelt, strict=True), f" {_BARS} ").to_pylist()
    run = run_command(aligner.command, lines, aligner.timeout, f"align.external.{name}")
    who = f"align.external.{name}.command ({shlex.join(aligner.command)})"
    advice = "It must write a line of links, such as 0-0 1-2, for each pair: source first, and counted from 0."
    if run.fault or len(run.lines) != len(lines):
        how = run.fault or f"wrote {len(run.lines):,} lines for {len(lines):,} pairs"
        said = f", and said {run.last_words!r}" if run.last_words else ""
        raise InputError(f"{who} {how}{said}. {advice}")
    links, bad = _given(run.lines, sides, f"The output of {who}").read(0, False)
    if bad.any():
        line = int(np.argmax(bad > 0))
        raise InputError(f"{who} wrote a link beyond the words of {lines[line][:200]!r}. {advice}")
    if not len(links.values):
        raise InputError(f"{who} wrote no link at all. {advice}")
    return links


def _lines(sentences: Ragged, words: pa.Array) -> pa.Array:
    return pc.binary_join(decode(sentences, words), " ")


def _given(lines: list[str], sides: Sequence[Ragged], name: str) -> GivenLinks:
    return GivenLinks(lines, np.arange(1, len(lines) + 1), name, *(side.lengths() for side in sides))
