"""Counts the rules of each bucket of target sides, and sends them on to the buckets of their source sides."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.files import made, read_json, shard_name, shards_in
from mtpipe.core.ragged import Ragged
from mtpipe.core.shuffle import read_bucket, write_buckets
from mtpipe.core.sorting import range_of_rows
from mtpipe.core.store import SCRATCH
from mtpipe.grammar.compact import SOURCE, Compact
from mtpipe.grammar.counts import merge
from mtpipe.stages.job import Job, Summary
from mtpipe.text.vocabulary import read_words


def run(job: Job) -> Summary:
    extracted = job.inputs["extract"]
    rules = job.map(_count, range(read_json(extracted / "corpus" / "header.json")["buckets"]), extracted)
    job.call(_total_labels, job.output / SCRATCH, extracted)
    return {"rules": sum(rules)}


def _count(out: Path, bucket: int, extracted: Path) -> int:
    header = read_json(extracted / "corpus" / "header.json")
    found = Compact.from_arrow(read_bucket(sorted((extracted / "rules").iterdir()), bucket))
    table = merge(found, header["corpora"], header["labelled"], header["fragments"])
    ranges = range_of_rows(table.part(SOURCE), Ragged.from_lists(header["source_bounds"]))
    write_buckets(made(out / "rules" / f"{bucket:05d}.arrow"), table.in_buckets(ranges, header["source_buckets"]))
    by_label = np.bincount(table.lhs(), table.columns["count"]).astype(np.int64)
    pq.write_table(pa.table({"count": by_label}), out / SCRATCH / shard_name(bucket))
    return table.rows.rows


def _total_labels(out: Path, counted: Path, extracted: Path) -> None:
    shutil.copytree(extracted / "corpus", out / "corpus")
    totals = np.zeros(len(read_words(extracted / "corpus" / "labels.parquet")), np.int64)
    for path in shards_in(counted):
        counts = pq.ParquetFile(path).read()["count"].to_numpy()
        totals[: len(counts)] += counts
    np.save(out / "corpus" / "label_totals.npy", totals)
