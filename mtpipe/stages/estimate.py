"""Gives the rules of each bucket of source sides their features, prunes them and sorts them."""

import logging
import shutil
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from mtpipe.core.files import read_json, shard_name, write_json
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.grammar import Pruning
from mtpipe.core.shuffle import read_bucket
from mtpipe.core.store import SCRATCH
from mtpipe.grammar.compact import Compact
from mtpipe.grammar.estimate import estimate, rare_word_labels
from mtpipe.grammar.features import Totals
from mtpipe.grammar.kinds import kind_named
from mtpipe.grammar.lexicon import Lexicon
from mtpipe.grammar.matching import IndexedText
from mtpipe.stages.job import Job, Summary
from mtpipe.syntax.labellers import are_simple
from mtpipe.syntax.trees import ROOT
from mtpipe.text.pipeline import TextPipeline
from mtpipe.text.reading import read_lines
from mtpipe.text.vocabulary import encode, read_words

UNKNOWN_LABELS = 2  # an unknown word is given the labels that rare words most often have


def run(job: Job) -> Summary:
    counted, pruning, text = job.inputs["aggregate"], job.settings.grammar, None
    header = read_json(counted / "corpus" / "header.json")
    if pruning.filter_to:
        job.call(_read_filter, pruning.filter_to, job.settings.data.encoding, dict(job.inputs))
        text = job.output / SCRATCH / "filter.npz"
    buckets = job.map(_estimate, range(header["source_buckets"]), counted, pruning, text)
    description = {"features": buckets[0]["features"], "labelled": header["labelled"], "kind": header["kind"]}
    labels = job.call(_describe, description, counted, job.output / SCRATCH)
    rules = sum(bucket["rules"] for bucket in buckets)
    if not rules:
        message = "No rule was kept, so every word will be copied. Check the links, grammar.min_count and filter_to."
        logging.getLogger(__name__).warning(message)
    return {"rules": rules, "labels": labels}


def _read_filter(out: Path, files: tuple[str, ...], encoding: str, inputs: dict[str, Path]) -> None:
    lines = [line for file in files for line in read_lines(file, encoding)]
    tokens = TextPipeline.load(inputs["prepare/text"]).source_tokens(lines)
    words = read_words(inputs["prepare/vocab"] / "source.parquet")
    np.savez(out / SCRATCH / "filter.npz", *encode(tokens, words), len(words))


@lru_cache(1)
def _filter(path: Path) -> IndexedText:
    offsets, values, vocabulary = np.load(path).values()
    return IndexedText.of(Ragged(offsets, values), int(vocabulary))


@lru_cache(1)
def _totals(corpus: Path) -> Totals:
    labels, header = read_words(corpus / "labels.parquet").to_pylist(), read_json(corpus / "header.json")
    return Totals(np.load(corpus / "label_totals.npy"), are_simple(labels), labels, header["length_ratio"])


def _estimate(out: Path, bucket: int, counted: Path, pruning: Pruning, filter_file: Path | None) -> dict[str, Any]:
    table = Compact.from_arrow(read_bucket(sorted((counted / "rules").iterdir()), bucket))
    text = _filter(filter_file) if filter_file else None
    lexicon, header = Lexicon.load(counted / "corpus" / "lexicon"), read_json(counted / "corpus" / "header.json")
    kept, features = estimate(table, kind_named(header["kind"]), lexicon, _totals(counted / "corpus"), pruning, text)
    kept.write(out / "rules" / shard_name(bucket))
    used = np.flatnonzero(np.bincount(kept.rules.labels.values))
    rare = np.bincount(rare_word_labels(table, header["aligners"]))
    np.savez(out / SCRATCH / f"labels-{bucket}.npz", used=used, rare=rare)
    return {"rules": kept.rows, "features": features}


def _describe(out: Path, description: dict[str, Any], counted: Path, scratch: Path) -> int:
    """Returns the number of labels in use."""
    is_simple = _totals(counted / "corpus").is_simple
    used, rare = np.zeros(len(is_simple), np.bool_), np.zeros(len(is_simple), np.int64)
    for bucket in map(np.load, scratch.glob("labels-*.npz")):
        used[bucket["used"]] = True
        rare[: len(bucket["rare"])] += bucket["rare"]
    commonest = np.argsort(-rare * is_simple, kind="stable")[:UNKNOWN_LABELS]
    labels = _totals(counted / "corpus").labels
    goal = labels.index(ROOT) if description["kind"] == "ghkm" and ROOT in labels else -1
    write_json(out / "grammar.json", description | {"unknown_labels": commonest.tolist(), "goal": goal})
    shutil.copy(counted / "corpus" / "labels.parquet", out)
    return int(used.sum())
