"""A run's alignments and trees, with a line for each input pair."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from mtpipe.core.errors import InputError
from mtpipe.core.files import read_json, shards_in
from mtpipe.core.workdir import System
from mtpipe.grammar.formats.columns import as_bytes, link_text
from mtpipe.syntax.penn import write_trees
from mtpipe.syntax.trees import Trees
from mtpipe.text.pairs import Pairs, read_links
from mtpipe.text.vocabulary import decode, read_words


def alignments(system: System) -> Iterator[bytes]:
    prepared, aligned = _prepared(system), system.artifact("align").path
    return _for_each_pair(prepared, lambda shard, _: link_text(read_links(aligned / shard)))


def trees(system: System) -> Iterator[bytes]:
    prepared, parsed = _prepared(system), system.artifact("parse")
    if not (parsed.summary["given"] or parsed.summary["parsed"]):
        raise InputError(f"{system.workdir.path} has no trees: none were given, and its grammar needs none.")
    words = read_words(prepared / "vocab" / "target.parquet")

    def lines(shard: str, pairs: Pairs) -> pa.Array:
        return pa.array(write_trees(Trees.read(parsed.path / shard), decode(pairs.target, words)), pa.string())

    return _for_each_pair(prepared, lines)


def _prepared(system: System) -> Path:
    prepared = system.artifact("prepare").path
    if not (prepared / "pairs").is_dir():
        raise InputError(f"{system.workdir.path} took its model as given, so it has no alignments or trees.")
    return prepared


def _for_each_pair(prepared: Path, lines_of: Callable[[str, Pairs], pa.Array]) -> Iterator[bytes]:
    written = 0
    for shard in shards_in(prepared / "pairs"):
        pairs = Pairs.read(shard)
        row = np.full(pairs.line[-1] + 1 - written, -1)
        row[pairs.line - written] = np.arange(len(pairs.line))
        yield as_bytes(lines_of(shard.name, pairs).take(pa.array(row, mask=row < 0)).fill_null(""))
        written += len(row)
    yield b"\n" * (sum(corpus["lines"] for corpus in read_json(prepared / "corpora" / "corpora.json")) - written)
