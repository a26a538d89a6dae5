"""Builds a prepare artifact straight from tokens, for the tests of the stages that follow it."""

import gzip
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.files import made, shard_name
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.workflow import Settings
from mtpipe.text.pairs import Pairs


def settings_with(**sections):
    data = {"train": [{"source": "unread", "target": "unread"}]}
    return Settings.model_validate({"source": "xx", "target": "en", "data": data} | sections)


def read_tokens(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="\n") as lines:
        return [line.split() for line in lines]


def _write_vocabulary(path, sentences, known=()):
    counts = Counter(word for sentence in sentences for word in sentence if word not in known).most_common()
    words, totals = [word for word, _ in counts], [count for _, count in counts]
    pq.write_table(pa.table({"word": pa.array(words, pa.string()), "count": pa.array(totals, pa.int64())}), made(path))
    return {word: index for index, word in enumerate([*known, *words])}


def _encode(sentences, ids):
    return Ragged.from_lists([ids[word] for word in sentence] for sentence in sentences)


def write_prepared(folder, sources, targets, mono=(), shard_pairs=5000):
    source_ids = _write_vocabulary(folder / "vocab/source.parquet", sources)
    target_ids = _write_vocabulary(folder / "vocab/target.parquet", targets)
    target_ids = _write_vocabulary(folder / "mono/vocab.parquet", mono, target_ids)
    for index, start in enumerate(range(0, len(sources), shard_pairs)):
        rows = slice(start, start + shard_pairs)
        source, target = _encode(sources[rows], source_ids), _encode(targets[rows], target_ids)
        pairs = Pairs(start + np.arange(source.rows), np.zeros(source.rows, np.int32), source, target)
        pairs.write(folder / "pairs" / shard_name(index))
    for index, start in enumerate(range(0, len(mono), shard_pairs)):
        text = _encode(mono[start : start + shard_pairs], target_ids)
        pq.write_table(pa.table({"target": text.to_arrow()}), folder / "mono" / shard_name(index))
    return folder
