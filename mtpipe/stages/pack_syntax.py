"""Trains the syntax language model, which is packed with the string-to-tree grammar whose trees it scores."""

from pathlib import Path

import numpy as np

from mtpipe.core.arrays import read_arrays
from mtpipe.core.files import made, read_table, shards_in
from mtpipe.core.shuffle import bucket_count, read_bucket, write_buckets
from mtpipe.core.store import SCRATCH
from mtpipe.lm import syntax
from mtpipe.stages.job import Job
from mtpipe.syntax.trees import Trees
from mtpipe.text.pairs import Pairs

WORDS_PER_BUCKET = 100_000


def train_syntax_model(job: Job) -> None:
    counts = read_table(job.inputs["prepare/vocab"] / "target.parquet", ["count"])[0].to_numpy()
    buckets, scratch = bucket_count(int(counts.sum()), WORDS_PER_BUCKET), job.output / SCRATCH / syntax.FOLDER
    labels = job.map(_count_events, shards_in(job.inputs["prepare/pairs"]), job.inputs["parse"], buckets)
    sizes = job.map(_estimate_events, range(buckets), scratch)
    job.call(_join_tables, scratch, sizes, len(set().union(*labels)), len(counts))


def _count_events(out: Path, shard: Path, parsed: Path, buckets: int) -> list[str]:
    trees, path = Trees.read(parsed / shard.name), out / SCRATCH / syntax.FOLDER / "counts" / f"{shard.stem}.arrow"
    write_buckets(made(path), syntax.count_events(trees, Pairs.read(shard).target, buckets))
    return trees.labels


def _estimate_events(out: Path, bucket: int, scratch: Path) -> int:
    keys, values = syntax.estimate_bucket(read_bucket(sorted((scratch / "counts").iterdir()), bucket))
    np.savez(made(out / SCRATCH / syntax.FOLDER / f"{bucket}.npz"), keys, values)
    return len(keys)


def _join_tables(out: Path, scratch: Path, sizes: list[int], labels: int, words: int) -> None:
    tables = (read_arrays(scratch / f"{bucket}.npz") for bucket in range(len(sizes)))
    syntax.write_model(out / syntax.FOLDER, sizes, tables, labels, words)
