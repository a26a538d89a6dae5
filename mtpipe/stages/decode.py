"""Translates the test set, in shards, and keeps the derivations for the report."""

import json
import time
from collections import Counter
from itertools import groupby
from pathlib import Path

from mtpipe.core.files import read_json, shards_in
from mtpipe.core.settings.decode import Decode
from mtpipe.core.store import SCRATCH
from mtpipe.model.translator import Translator
from mtpipe.model.weights import complete_weights
from mtpipe.report.derivations import derivation, used_rules
from mtpipe.report.sentences import FILES, MOST_SENTENCES, Columns, write_columns
from mtpipe.stages.decoding import Model, Shard, model_of, opened, shards_of
from mtpipe.stages.job import Job, Summary


def run(job: Job) -> Summary:
    shards = shards_of(job.inputs["prepare/test"])
    if not shards:
        return {}
    tuned, total = read_json(job.inputs["tune/weights"] / "weights.json"), Counter[str]()
    for counts in job.map(_translate, shards, model_of(job), tuned, job.settings.decode):
        total.update(counts)
    job.call(_join, shards, job.output / SCRATCH, job.inputs["pack"], job.inputs["estimate/rules"])
    seconds = total.pop("seconds")
    return {**total, "words_per_s": round(total["words"] / max(seconds, 1e-6))}


def _translate(out: Path, shard: Shard, model: Model, tuned: dict[str, float], settings: Decode) -> Summary:
    """Returns counts, with the CPU seconds that translating took, without loading."""
    loaded, lines, inputs, translations = opened(model), shard.read("source"), shard.inputs(), list[str]()
    translator = Translator(loaded, complete_weights(loaded.feature_names, tuned, settings.weights), settings)
    list(translator.decode(["."], 1))  # so that loading the kernels is not timed
    started = time.thread_time()
    decoded = list(translator.decode(inputs, 1))
    for _, some in groupby(decoded, lambda one: id(one.batch)):
        batch = list(some)
        translations += loaded.output([one.found.words.row(one.order[0]).tolist() for one in batch], batch[0].batch)
    seconds = time.thread_time() - started

    tokens = loaded.text.source_tokens(lines).to_pylist()
    entries = [derivation(loaded, *pair) for pair in zip(decoded, tokens, strict=True)]
    (out / SCRATCH / f"{shard.start}.txt").write_bytes("".join(f"{line}\n" for line in translations).encode())
    (out / SCRATCH / f"{shard.start}.json").write_text(json.dumps(entries[: max(0, MOST_SENTENCES - shard.start)]))
    counts = {"sentences": len(lines), "words": sum(map(len, tokens)), "seconds": seconds}
    counts["unknown_words"] = sum(len(entry["unknown"]) for entry in entries)
    if loaded.trees:
        counts["top_s_without_glue"] = sum(loaded.trees.reaches_top(one.found, one.order[0]) for one in decoded)
    return counts


def _join(out: Path, shards: list[Shard], scratch: Path, packed: Path, rules: Path) -> None:
    with (out / "test.txt").open("wb") as file:
        file.writelines((scratch / f"{shard.start}.txt").read_bytes() for shard in shards)
    entries: list[Columns] = [entry for shard in shards for entry in read_json(scratch / f"{shard.start}.json")]
    columns = {name: [entry[name] for entry in entries] for name in entries[0]}
    write_columns(out / FILES["decode"], columns | used_rules(entries, packed, shards_in(rules)))
