"""Gives the rules of each bucket of source sides their features, prunes them and sorts them."""

import logging
import shutil
from collections.abc import Iterator
from functools import lru_cache, reduce
from pathlib import Path
from typing import Any

import numpy as np

from mtpipe.core.files import read_json, shard_name, write_json
from mtpipe.core.settings.decode import Search
from mtpipe.core.settings.grammar import Pruning
from mtpipe.core.store import SCRATCH
from mtpipe.grammar.estimate import Estimator
from mtpipe.grammar.features import Totals
from mtpipe.grammar.kinds import kind_named
from mtpipe.grammar.lexicon import Lexicon
from mtpipe.grammar.matching import Arcs, IndexedText
from mtpipe.grammar.rules import RuleTable, write_rules
from mtpipe.grammar.tallies import Tallies
from mtpipe.model.filtering import Filter
from mtpipe.stages.job import Job, Summary
from mtpipe.stages.rule_shuffle import RuleShare, shares_of
from mtpipe.syntax.labellers import are_simple
from mtpipe.syntax.trees import ROOT
from mtpipe.text.pipeline import TextPipeline
from mtpipe.text.vocabulary import read_words

LABELS_SHOWN = 12
UNKNOWN_LABELS = 2  # an unknown word is given the labels that rare words most often have


def run(job: Job) -> Summary:
    counted, pruning, text = job.inputs["aggregate"], job.settings.grammar, None
    header = read_json(counted / "corpus" / "header.json")
    if pruning.filter_to:
        job.call(_read_filter, pruning.filter_to, job.settings.data.encoding, dict(job.inputs))
        text = job.output / SCRATCH / "filter.npz"
    buckets = job.map(_estimate, shares_of(job, counted), counted, pruning, text)
    description = {"features": buckets[0]["features"], "labelled": header["labelled"], "kind": header["kind"]}
    labels = job.call(_describe, description, counted, job.output / SCRATCH)
    rules = sum(bucket["rules"] for bucket in buckets)
    if not rules:
        message = "No rule was kept, so every word will be copied. Check the links, grammar.min_count and filter_to."
        logging.getLogger(__name__).warning(message)
    return {"rules": rules, **labels}


def _read_filter(out: Path, files: tuple[str, ...], encoding: str, inputs: dict[str, Path]) -> None:
    text = TextPipeline.load(inputs["prepare/text"])
    lines = Filter.joined([Filter.read(file, encoding, text, Search()) for file in files])
    forward, mirrored, *by_word = lines.indexed(read_words(inputs["prepare/vocab"] / "source.parquet"))
    np.savez(out / SCRATCH / "filter.npz", *forward, *mirrored, *by_word)


@lru_cache(1)
def _filter(path: Path) -> IndexedText:
    arrays, size = list(np.load(path).values()), len(Arcs._fields)
    return IndexedText(Arcs(*arrays[:size]), Arcs(*arrays[size : 2 * size]), *arrays[2 * size :])


@lru_cache(1)
def _totals(corpus: Path) -> Totals:
    labels, header = read_words(corpus / "labels.parquet").to_pylist(), read_json(corpus / "header.json")
    return Totals(Tallies.load(corpus / "tallies.npz"), are_simple(labels), labels, header["length_ratio"])


def _estimate(out: Path, share: RuleShare, counted: Path, pruning: Pruning, filter_file: Path | None) -> dict[str, Any]:
    corpus, text = counted / "corpus", _filter(filter_file) if filter_file else None
    kind, totals = kind_named(read_json(corpus / "header.json")["kind"]), _totals(corpus)
    estimator = Estimator(kind, Lexicon.load(corpus / "lexicon"), totals, pruning, text)
    used = np.zeros(len(totals.labels), np.bool_)
    found: dict[str, Any] = {"rules": 0}

    def tables() -> Iterator[RuleTable]:
        for pile in share.piles(out / SCRATCH):
            for table, found["features"] in estimator.estimate(pile):
                used[table.rules.labels.values] = True
                found["rules"] += table.rows
                yield table

    write_rules(out / "rules" / shard_name(share.number), tables())
    np.save(out / SCRATCH / f"labels-{share.number}.npy", used)
    return found


def _describe(out: Path, description: dict[str, Any], counted: Path, scratch: Path) -> Summary:
    """Returns the number of labels in use, and the commonest left-hand sides' shares of all that was extracted."""
    tallies, is_simple, labels, _ = _totals(counted / "corpus")
    used = reduce(np.logical_or, map(np.load, scratch.glob("labels-*.npy")))
    commonest = np.argsort(-tallies.rare_by_label * is_simple, kind="stable")[:UNKNOWN_LABELS]
    goal = labels.index(ROOT) if description["kind"] == "ghkm" and ROOT in labels else -1
    write_json(out / "grammar.json", description | {"unknown_labels": commonest.tolist(), "goal": goal})
    shutil.copy(counted / "corpus" / "labels.parquet", out)
    counts = tallies.by_label
    shown = np.argsort(-counts, kind="stable")[:LABELS_SHOWN].tolist()
    shares = {labels[at]: round(float(counts[at] / counts.sum()), 4) for at in shown if counts[at]}
    return {"labels": int(used.sum()), "label_shares": shares}
