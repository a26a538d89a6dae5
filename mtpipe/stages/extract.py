"""Labels each shard's target spans, then writes each of its rules to the bucket of its target side."""

from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from mtpipe.core.arrays import I32, read_arrays, save_arrays, to_numpy
from mtpipe.core.files import made, read_table, shards_in, write_json
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.grammar import Grammar
from mtpipe.core.shuffle import bucket_count
from mtpipe.core.store import SCRATCH
from mtpipe.grammar.counts import source_bounds, target_bucket
from mtpipe.grammar.features import X_LABEL
from mtpipe.grammar.kinds import Shard, kind_named
from mtpipe.grammar.lexicon import count_links, estimate_lexicon
from mtpipe.grammar.totals import source
from mtpipe.stages.align import MEMBERS
from mtpipe.stages.batches import read_columns
from mtpipe.stages.job import Job, Summary
from mtpipe.stages.parse import target_side
from mtpipe.stages.rule_shuffle import rule_sender, write_index
from mtpipe.syntax.spans import X
from mtpipe.syntax.trees import Nodes
from mtpipe.text.pairs import Pairs, read_links
from mtpipe.text.vocabulary import read_words

WORDS_PER_BUCKET = 4_000  # of both sides; they give some 100,000 rules, which is about what the cache holds
RULES_PER_BUCKET = 80_000
MOST_BUCKETS = 1 << 16  # every file says where each starts
SAMPLE = 20  # source sides for each of the second shuffle's buckets, to choose them by


class Plan(NamedTuple):
    inputs: dict[str, Path]
    output: Path
    grammar: Grammar
    buckets: int


def run(job: Job) -> Summary:
    shards = [path.name for path in shards_in(job.inputs["prepare/pairs"])]
    vocabularies = (job.inputs["prepare/vocab"] / f"{side}.parquet" for side in ("source", "target"))
    words = [int(read_table(path, ["count"])[0].to_numpy().sum()) for path in vocabularies]
    buckets = bucket_count(sum(words), WORDS_PER_BUCKET, MOST_BUCKETS)
    plan = Plan(dict(job.inputs), job.output, job.settings.grammar, buckets)
    if labelled := kind_named(plan.grammar.kind).label is not None:
        job.map(_label, shards, plan)
    labels = job.call(_number_labels, plan)
    found = job.map(_extract, shards, plan)
    counts = {name: sum(shard[name] for shard in found) for name in ("rows", "phrases", "x_phrases")}
    header = {
        "source_buckets": bucket_count(counts["rows"], RULES_PER_BUCKET, MOST_BUCKETS),
        "corpora": 1 + max(shard["corpus"] for shard in found),
        "length_ratio": words[1] / words[0],
        "labelled": labelled,
        "labels": labels,
        "kind": plan.grammar.kind,
        "aligners": len(link_folders(plan.inputs["align"])),
    }
    job.call(write_index, found, plan.buckets)
    job.call(_gather, plan, header)
    return counts


def _label(out: Path, shard: str, plan: Plan) -> None:
    label = kind_named(plan.grammar.kind).label
    assert label
    table, names, nodes = label(target_side(plan.inputs, shard), plan.grammar)
    np.savez(made(out / SCRATCH / "spans" / f"{shard}.npz"), table, *(nodes or ()))
    counts = np.bincount(table.ravel(), minlength=len(names))
    pq.write_table(pa.table({"word": names, "count": counts}), out / SCRATCH / "spans" / shard)


def _number_labels(out: Path, plan: Plan) -> int:
    """X is 0, and the others follow from the commonest. Returns their number."""
    counts: Counter[str] = Counter()
    for path in shards_in(plan.output / SCRATCH / "spans"):
        counts.update(dict(zip(*read_table(path).to_pydict().values(), strict=True)))
    names = [X, *sorted(counts.keys() - {X}, key=lambda name: (-counts[name], name))]
    pq.write_table(pa.table({"word": names}), made(out / "corpus" / "labels.parquet"))
    return len(names)


def _labels(shard: str, plan: Plan) -> tuple[I32, Nodes | None]:
    if not kind_named(plan.grammar.kind).label:
        return np.zeros(0, np.int32), None
    own, everyone = plan.output / SCRATCH / "spans" / shard, plan.output / "corpus" / "labels.parquet"
    ids = to_numpy(pc.index_in(read_words(own), value_set=read_words(everyone)), np.int32)
    table, *nodes = read_arrays(own.with_name(f"{shard}.npz"))
    return ids.take(table), Nodes(*nodes) if nodes else None


def link_folders(aligned: Path) -> list[Path]:
    """Of the aligners whose rules are pooled, or else of the one alignment."""
    return sorted(aligned.glob(f"{MEMBERS}/*")) or [aligned]


def _extract(out: Path, shard: str, plan: Plan) -> dict[str, Any]:
    pairs, labelled, samples = Pairs.read(plan.inputs["prepare/pairs"] / shard), _labels(shard, plan), []
    members = [read_links(folder / shard) for folder in link_folders(plan.inputs["align"])]
    linked = pa.concat_tables(count_links(pairs, links) for links in members)
    pq.write_table(linked, made(out / SCRATCH / "links" / shard))
    extract = kind_named(plan.grammar.kind).extract
    batches = chain.from_iterable(extract(Shard(pairs, links, *labelled), plan.grammar) for links in members)
    counts = {"corpus": int(pairs.corpus[0]), "phrases": 0, "x_phrases": 0}
    sender, chance = rule_sender(out, Path(shard).stem, plan.buckets), np.random.default_rng(0)
    for rules in batches:
        sender.send(rules, target_bucket(rules, plan.buckets))
        size = rules.rows.rows
        drawn = chance.integers(max(1, size), size=chance.poisson(size * SAMPLE / RULES_PER_BUCKET))
        samples.append(source(rules.take(drawn)).copied().to_bytes())
        phrases = rules.take(np.flatnonzero(rules.gaps() == 0))
        counts["phrases"] += int(phrases.columns["count"].sum())
        counts["x_phrases"] += int(phrases.columns["count"][phrases.lhs() == X_LABEL].sum())
    sample = pa.table({"source": pa.chunked_array(samples, pa.binary())})
    pq.write_table(sample, made(out / SCRATCH / "samples" / shard))
    return counts | sender.finish()


def _gather(out: Path, plan: Plan, header: dict[str, Any]) -> None:
    """Writes what the next stages need to know of the whole corpus."""
    links = map(read_table, shards_in(plan.output / SCRATCH / "links"))
    estimate_lexicon(links, out / SCRATCH).save(out / "corpus" / "lexicon")
    sample = read_columns(shards_in(plan.output / SCRATCH / "samples"))
    bounds = source_bounds(Ragged.from_bytes(sample["source"]), np.ones(len(sample)), header["source_buckets"])
    save_arrays(out / "corpus" / "bounds", bounds._asdict())
    write_json(out / "corpus" / "header.json", header)
