"""Decodes the dev set and optimises the weights over all k-best lists so far, until dev BLEU stops rising."""

import logging
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mtpipe.core.arrays import F32, I64, offsets_of, to_numpy
from mtpipe.core.files import write_json
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.evaluate import Brevity
from mtpipe.core.settings.tune import Tune
from mtpipe.core.store import SCRATCH
from mtpipe.decode.base import MISMATCHES, Hypotheses
from mtpipe.evaluate.bleu import bleu, sentence_statistics
from mtpipe.model.files import WEIGHTS
from mtpipe.model.loaded import Batch, LoadedModel
from mtpipe.model.weights import complete_weights
from mtpipe.stages.decoding import Model, Shard, model_of, opened, shards_of
from mtpipe.stages.job import Job, Summary
from mtpipe.text.tokens import as_lists, lengths_of
from mtpipe.tune import optimise
from mtpipe.tune.pool import Pool

Weights = dict[str, float]
ROUGH_ROUNDS, ROUGH_EFFORT = 3, 0.25  # the first weights are far off, so a share of the pop limit will do
MANY_WORDS, USUAL_POPS = 10_000, 200  # with more words, or fewer at a higher pop limit, half of it saves time
STRIDES = (0.35, 0.7, 0.7, 1)  # shares of the way to the optimised weights: a small pool leads them too far
LEAST_GAIN = 0.05  # of BLEU, for a round to count as a rise


class Round(NamedTuple):
    number: int
    weights: Weights
    effort: float
    settings: Tune
    brevity: Brevity
    scratch: Path


def _pool_name(shard: Shard, number: int) -> str:
    return f"pool-{number}-{shard.start}.npz"


def run(job: Job) -> Summary:
    model, settings, shards = model_of(job), job.settings.tune, shards_of(job.inputs["prepare/dev"])
    tried = [job.call(_starting_weights, model)]
    scores: list[float] = []
    effort, last_rise = settings.effort or _usual_effort(job, shards, model), 0
    for number in range(settings.rounds if shards else 0):
        rough = number < min(ROUGH_ROUNDS, settings.rounds - 1)
        now = Round(
            number,
            tried[-1],
            min(effort, ROUGH_EFFORT) if rough else effort,
            settings,
            job.settings.evaluate.brevity,
            job.output / SCRATCH,
        )
        score = bleu(np.sum(job.map(_decode, shards, model, now), axis=0))
        logging.getLogger(__name__).info("tune: round %d, dev BLEU %.2f", number + 1, score)
        if scores and score >= max(scores) + LEAST_GAIN:
            last_rise = number
        scores.append(score)
        if number - last_rise >= settings.patience or number + 1 == settings.rounds:
            break
        tried.append(job.call(_optimise, shards, now))
    weights = tried[int(np.argmax(scores or [0]))]
    job.call(_save, weights)
    return {"weights": weights, "dev_bleu": [round(score, 2) for score in scores]}


def _usual_effort(job: Job, shards: list[Shard], model: Model) -> float:
    words = sum(job.map(_count_words, shards, model))
    return 0.5 if words * max(1, model.search.pop_limit / USUAL_POPS) > MANY_WORDS else 1


def _starting_weights(out: Path, model: Model) -> Weights:
    return complete_weights(opened(model).feature_names, model.files.starting_weights(), {})


class _References(NamedTuple):
    tokens: pa.ListArray
    first: I64  # each sentence's first reference


@lru_cache(256)
def _encoded(shard: Shard, model: Model) -> tuple[Batch, _References]:
    """What no weight changes, which a worker keeps from round to round."""
    loaded, references = opened(model), shard.read("references")
    tokens = loaded.text.reference_tokens([line for lines in references for line in lines])
    first = offsets_of(np.array([len(lines) for lines in references]))
    return loaded.encode(shard.inputs()), _References(tokens, first)


def _count_words(out: Path, shard: Shard, model: Model) -> int:
    return sum(len(piece.words) for line in _encoded(shard, model)[0].lines for piece in line)


def _decode(out: Path, shard: Shard, model: Model, now: Round) -> list[float]:
    """Adds this round's k-best lists to the shard's pool, and returns the statistics of their best translations."""
    loaded, (batch, references) = opened(model), _encoded(shard, model)
    lists = [loaded.decode(pieces, now.weights, now.settings.nbest, now.effort) for pieces in batch.lines]
    offsets = offsets_of(np.array([len(found.score) for found in lists]))
    statistics = _statistics(lists, references, loaded, batch, now)
    pool = Pool(offsets, np.concatenate([found.features for found in lists]), statistics)
    if now.number:
        pool = Pool.merge([Pool.load(now.scratch / _pool_name(shard, now.number - 1)), pool])
    pool.save(out / SCRATCH / _pool_name(shard, now.number))
    return list(statistics[offsets[:-1]].sum(axis=0).tolist())


def _statistics(lists: list[Hypotheses], references: _References, model: LoadedModel, batch: Batch, now: Round) -> F32:
    """BLEU's statistics, with the words of the hypotheses and of the references numbered afresh."""
    ids = pa.array(np.concatenate([found.words.values for found in lists])).dictionary_encode()
    used = pa.array(model.spell(ids.dictionary.to_pylist(), batch), pa.string())
    offsets = offsets_of(np.concatenate([found.words.lengths() for found in lists]))
    written, expected = model.text.as_read(as_lists(offsets, used.take(ids.indices))), references.tokens
    words = pa.concat_arrays([some.flatten().cast(pa.string()) for some in (written, expected)]).dictionary_encode()
    same = (pc.utf8_lower(words.dictionary) if now.settings.lowercase else words.dictionary).dictionary_encode()
    numbers, count = to_numpy(same.indices.take(words.indices), np.int32), len(written.flatten())
    return sentence_statistics(
        Ragged(offsets_of(lengths_of(written)), numbers[:count]),
        np.repeat(np.arange(len(lists), dtype=np.int32), [len(found.score) for found in lists]),
        Ragged(offsets_of(lengths_of(expected)), numbers[count:]),
        references.first,
        now.brevity,
    )


def _optimise(out: Path, shards: list[Shard], now: Round) -> Weights:
    pool = Pool.concatenate([Pool.load(now.scratch / _pool_name(shard, now.number)) for shard in shards])
    costs = np.array([name in MISMATCHES for name in now.weights])
    weights, stride = np.array(list(now.weights.values())), STRIDES[min(now.number, len(STRIDES) - 1)]
    weights += stride * (optimise(pool, weights, now.settings, now.number, costs) - weights)
    return dict(zip(now.weights, weights.tolist(), strict=True))


def _save(out: Path, weights: Weights) -> None:
    write_json(out / WEIGHTS, weights)
