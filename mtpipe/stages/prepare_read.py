"""Prepare, first step: the user's files are read to their ends and cut into shards of raw lines."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice, tee
from operator import itemgetter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.errors import InputError
from mtpipe.core.files import made
from mtpipe.core.settings.data import Data, HeldOut
from mtpipe.core.store import SCRATCH
from mtpipe.stages.job import Job
from mtpipe.syntax.ccg.reading import split_supertags
from mtpipe.syntax.penn import split_trees
from mtpipe.syntax.semantics.bio import split_tags
from mtpipe.text.corpora import fetch_named
from mtpipe.text.parallel import read_parallel, read_test_set
from mtpipe.text.pipeline import SIDES
from mtpipe.text.plf import is_plf, read_plf
from mtpipe.text.reading import read_lines
from mtpipe.text.tokens import Tokenizer, sentence_keys

# Files in which an entry may take more than a line, and what finds each entry and its line.
_SPLITTERS: dict[str, Callable[[Iterable[str], str], Iterator[tuple[int, str]]]] = {
    "trees": split_trees,
    "supertags": split_supertags,
    "entities": split_tags,
}


class Source(NamedTuple):
    """A parallel corpus, or a file of monolingual text."""

    number: int  # its place in data.train; the monolingual files follow
    files: dict[str, str]  # by their keys in a corpus; monolingual text has only a target


class Piece(NamedTuple):
    """Some consecutive lines of a source, on their way to being a shard."""

    source: Source
    first: int  # its first line, from 0

    def path(self, folder: Path, part: str) -> Path:
        return folder / SCRATCH / f"{self.source.number}-{self.first}.{part}.arrow"


def write_scratch(path: Path, table: pa.Table) -> None:
    with pa.ipc.new_file(str(path), table.schema) as writer:
        writer.write_table(table)


def read_scratch(path: Path) -> pa.Table:
    return pa.ipc.open_file(pa.memory_map(str(path))).read_all()


def keys_path(folder: Path, name: str) -> Path:
    return folder / SCRATCH / f"{name}.keys.arrow"


def read_corpus(out: Path, source: Source, data: Data) -> dict[str, Any]:
    """Writes pieces of about data.shard_words words. Returns the first line of each, and the number of lines."""
    starts: list[int] = []
    waiting: list[pa.Table] = []
    written = words = 0

    def write() -> None:
        nonlocal written
        piece = pa.concat_tables(waiting)
        waiting.clear()
        if len(piece):
            write_scratch(Piece(source, written).path(out, "raw"), piece)
            starts.append(written)
            written += len(piece)

    for batch, sizes in _batches(source.files, data.encoding):
        totals, start = np.cumsum(sizes), 0
        full = data.shard_words - words  # the total at which the piece in hand is full
        while (end := int(np.searchsorted(totals, full)) + 1) <= len(batch):
            waiting.append(batch[start:end])
            write()
            start, full = end, totals[end - 1] + data.shard_words
        waiting.append(batch[start:])
        words = data.shard_words - (full - totals[-1])
    if waiting:
        write()
    return {"starts": starts, "lines": written}


def _batches(files: dict[str, str], encoding: str) -> Iterator[tuple[pa.Table, np.ndarray]]:
    """Rows of all the files, and how many words each row has."""
    entries = {key: read_lines(path, encoding) for key, path in files.items()}
    numbers = {}
    for key in (key for key in files if key in _SPLITTERS):
        for_numbers, for_texts = tee(_SPLITTERS[key](entries[key], files[key]))
        numbers[f"{key}_line"], entries[key] = map(itemgetter(0), for_numbers), map(itemgetter(1), for_texts)
    for batch in read_parallel(list(files.values()), list(entries.values())):
        columns = dict(zip(files, batch, strict=True))
        sizes = sum(np.fromiter(map(len, map(str.split, columns[side])), np.int64) for side in SIDES if side in files)
        table = {key: pa.array(column, pa.string()) for key, column in columns.items()}
        table |= {key: pa.array(islice(lines, len(batch[0])), pa.int64()) for key, lines in numbers.items()}
        yield pa.table(table), np.asarray(sizes)


def held_out_sets(data: Data) -> dict[str, HeldOut]:
    return {name: files for name, files in (("dev", data.dev), ("test", data.test)) if files}


def take_in_held_out(job: Job, tokenizer: Tokenizer) -> None:
    sets = held_out_sets(job.settings.data)
    fetch_named([path for files in sets.values() for path in (files.source, *files.references)])
    job.map(read_held_out, sets.items(), job.settings.data.encoding, tokenizer)


def read_held_out(out: Path, named: tuple[str, HeldOut], encoding: str, tokenizer: Tokenizer) -> None:
    """Writes a dev or test set, and the keys by which its sentences can be found in the training pairs."""
    name, files = named
    rows = read_test_set(files.source, files.references, encoding)
    if not any(row[0].strip() for row in rows):
        raise InputError(f"{files.source} has no sentences. Give a file that has, or leave it out of data.{name}.")
    table = pa.table({"source": [row[0] for row in rows], "references": [row[1:] for row in rows]})
    if is_plf(files.source):  # reports show a lattice's best path
        best = [" ".join(graph.best_words()) for graph in read_plf(table["source"].to_pylist(), files.source)]
        table = table.set_column(0, "source", pa.array(best)).append_column("lattice", table["source"])
    pq.write_table(table, made(out / name / "set.parquet"))
    write_scratch(keys_path(out, name), pa.table({"key": sentence_keys(tokenizer.tokens(table["source"]))}))
