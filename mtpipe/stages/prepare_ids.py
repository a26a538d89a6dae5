"""Prepare, last steps: the pieces' word lists add up to vocabularies, and the pieces become shards of word ids."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mtpipe.core.arrays import one_chunk, to_numpy
from mtpipe.core.files import made, shard_name, write_json
from mtpipe.core.ragged import Ragged
from mtpipe.stages.prepare_read import Piece, read_scratch
from mtpipe.stages.prepare_syntax import SYNTAX
from mtpipe.text.case import usual_forms
from mtpipe.text.pairs import Pairs, write_links
from mtpipe.text.pipeline import SIDES, TextOptions, TextPipeline
from mtpipe.text.vocabulary import read_words

_ROWS_BETWEEN_SUMS = 1 << 20


def count_words(
    out: Path, side: str, folder: Path, pairs: list[Piece], mono: list[Piece], options: TextOptions
) -> None:
    """Writes a side's vocabulary and its usual forms; for the target side, the monolingual words too."""
    counts = added(read_scratch(piece.path(folder, side)) for piece in pairs)
    pipeline = TextPipeline(options, {side: usual_forms(counts)} if options.casing(side) == "smart" else {})
    pipeline.save_forms(out / "text")
    vocabulary = _vocabulary(counts, pipeline, side)
    pq.write_table(vocabulary, made(out / "vocab" / f"{side}.parquet"))
    if side == "target":
        extra = vocabulary[:0]
        if mono:
            extra = _vocabulary(added(read_scratch(piece.path(folder, side)) for piece in mono), pipeline, side)
            extra = extra.filter(pc.invert(pc.is_in(extra["word"], value_set=one_chunk(vocabulary["word"]))))
        pq.write_table(extra, made(out / "mono" / "vocab.parquet"))
        pipeline.save_options(out / "text")


def write_corpora(out: Path, corpora: list[dict[str, str | int]]) -> None:
    write_json(out / "corpora" / "corpora.json", corpora)


def added(lists: Iterable[pa.Table]) -> pa.Table:
    """The sum of word lists, in memory that grows with the vocabulary and not with the number of lists."""
    tables: list[pa.Table] = []
    waiting = 0
    for table in lists:
        tables.append(table)
        waiting += len(table)
        if waiting > len(tables[0]) + _ROWS_BETWEEN_SUMS:
            tables, waiting = [_sums(pa.concat_tables(tables), ["word", "first"])], 0
    return _sums(pa.concat_tables(tables), ["word", "first"])


def _sums(table: pa.Table, keys: list[str]) -> pa.Table:
    sums = table.group_by(keys, use_threads=False).aggregate([("count", "sum")])
    return sums.select([*keys, "count_sum"]).rename_columns([*keys, "count"])


def _cased(words: pa.Table, pipeline: TextPipeline, side: str) -> pa.Array:
    return pipeline.cased(one_chunk(words["word"]), to_numpy(words["first"], np.bool_), side)


def _vocabulary(counts: pa.Table, pipeline: TextPipeline, side: str) -> pa.Table:
    cased = pa.table({"word": _cased(counts, pipeline, side), "count": counts["count"]})
    return _sums(cased, ["word"]).sort_by([("count", "descending"), ("word", "ascending")])


def number_words(out: Path, shards: list[tuple[int, Piece]], folder: Path, first_lines: list[int]) -> None:
    """Writes some shards, of pairs or of monolingual text. They share one pass over the vocabulary."""
    pipeline, pieces = TextPipeline.load(folder / "text"), [piece for _, piece in shards]
    ids = {side: iter(_ids(folder, pieces, side, pipeline)) for side in SIDES}
    for number, piece in shards:
        name, rows = shard_name(number), read_scratch(piece.path(folder, "rows"))
        local = {side: Ragged.from_arrow(rows[side]) for side in SIDES if side in piece.source.files}
        sides = {side: Ragged(offsets, next(ids[side])[values]) for side, (offsets, values) in local.items()}
        if "source" not in sides:
            corpus = np.full(len(rows), piece.source.number - len(first_lines), np.int32)  # in data.monolingual
            pq.write_table(
                pa.table({"target": sides["target"].to_arrow(), "corpus": corpus}), made(out / "mono" / name)
            )
            continue
        lines = first_lines[piece.source.number] + to_numpy(rows["line"], np.int64)
        Pairs(lines, np.full(len(rows), piece.source.number, np.int32), **sides).write(out / "pairs" / name)
        if "links" in rows.column_names:
            write_links(out / "links" / name, Ragged.from_arrow(rows["links"]))
        for key in (key for key in SYNTAX if key in piece.source.files):
            pq.write_table(read_scratch(piece.path(folder, key)), made(out / key / name))


def _ids(folder: Path, pieces: list[Piece], side: str, pipeline: TextPipeline) -> list[np.ndarray]:
    """For each piece that has this side, the id of each row of its word list."""
    lists = [read_scratch(piece.path(folder, side)) for piece in pieces if side in piece.source.files]
    if not lists:
        return []
    files = [folder / "vocab" / f"{side}.parquet", *([folder / "mono" / "vocab.parquet"] if side == "target" else [])]
    vocabulary = pa.concat_arrays([read_words(file) for file in files])
    ids = to_numpy(pc.index_in(_cased(pa.concat_tables(lists), pipeline, side), value_set=vocabulary), np.int32)
    return np.split(ids, np.cumsum([len(words) for words in lists])[:-1])
