"""Translates the test set, in shards."""

import time
from pathlib import Path

from mtpipe.core.files import read_json
from mtpipe.core.settings.decode import Decode
from mtpipe.core.store import SCRATCH
from mtpipe.model.translator import Translator
from mtpipe.model.weights import complete_weights
from mtpipe.stages.decoding import Model, Shard, model_of, opened, shards_of
from mtpipe.stages.job import Job, Summary


def run(job: Job) -> Summary:
    shards = shards_of(job.inputs["prepare/test"])
    if not shards:
        return {}
    tuned = read_json(job.inputs["tune/weights"] / "weights.json")
    done = job.map(_translate, shards, model_of(job), tuned, job.settings.decode)
    job.call(_join, shards, job.output / SCRATCH)
    sentences, words, seconds, *tops = map(sum, zip(*done, strict=True))
    summary = {"sentences": sentences, "words": words, "words_per_s": round(words / max(seconds, 1e-6))}
    return summary | ({"top_s_without_glue": tops[0]} if tops else {})


def _translate(out: Path, shard: Shard, model: Model, tuned: dict[str, float], settings: Decode) -> list[float]:
    """Returns the number of sentences and of source words, and the CPU seconds that they took, without loading.

    A string-to-tree model adds how many of its trees are one sentence.
    """
    loaded, lines = opened(model), shard.read("source")
    translator = Translator(loaded, complete_weights(loaded.feature_names, tuned, settings.weights), settings)
    translator.translate(".")  # so that loading the kernels is not timed
    started = time.thread_time()
    if loaded.trees:
        decoded = list(translator.decode(lines, 1))
        translations = [translator.describe(one)[0].text for one in decoded]
        tops = [sum(loaded.trees.reaches_top(one.found, one.order[0]) for one in decoded)]
    else:
        translations, tops = translator.translate(lines), []
    seconds = time.thread_time() - started
    (out / SCRATCH / f"{shard.start}.txt").write_bytes("".join(f"{line}\n" for line in translations).encode())
    return [len(lines), len(loaded.text.source_tokens(lines).flatten()), seconds, *tops]


def _join(out: Path, shards: list[Shard], scratch: Path) -> None:
    with (out / "test.txt").open("wb") as file:
        file.writelines((scratch / f"{shard.start}.txt").read_bytes() for shard in shards)
