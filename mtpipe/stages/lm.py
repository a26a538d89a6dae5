"""The language models: the main one, estimated or the user's own, and any further ones under `more/`."""

import logging
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.arrays import I32, one_chunk
from mtpipe.core.errors import InputError
from mtpipe.core.files import made, read_table, shards_in
from mtpipe.core.settings.lm import CLASS_MODEL, Lm
from mtpipe.core.store import SCRATCH
from mtpipe.lm import classes, kneser_ney
from mtpipe.lm.binary import count_unigrams
from mtpipe.lm.given import take_in
from mtpipe.lm.model import LanguageModel
from mtpipe.model.lm_spelling import MORE
from mtpipe.stages.batches import Numbered, read_sides
from mtpipe.stages.job import Job, Summary
from mtpipe.stages.lm_estimate import Text, estimate, read_vocabulary

ARPA, BINARY, CLASSES = "lm.arpa", "lm.binary", "classes.parquet"
_CLASSES, _WORDS_FOR_CLASSES = 200, 100_000  # less text gives too few words to cluster


def run(job: Job) -> Summary:
    settings = job.settings.lm
    if settings.file:
        summary = {"order": job.call(_take_in, settings.file)}
        if "prepare/pairs" not in job.inputs or not (settings.per_text or settings.groups or settings.classes):
            return summary
    folders = {"train": job.inputs["prepare/pairs"], "mono": job.inputs["prepare/mono"]}
    vocabularies = [job.inputs["prepare/vocab"] / "target.parquet", folders["mono"] / "vocab.parquet"]
    everything = Text.of([shard for folder in folders.values() for shard in shards_in(folder)], vocabularies)
    parts = {}
    if settings.per_text or settings.groups:
        parts = _parts(folders, vocabularies, settings)
    elif settings.monolingual and not settings.file and (shards := shards_in(folders["mono"])):
        parts = {"mono": Text.of(shards, vocabularies)}
    if not settings.file:
        summary = estimate(job, everything, settings.order, BINARY, ARPA)
        _warn_of_fallback(summary["discounts"])
    further = {name: (text, settings.order) for name, text in parts.items()}
    by_default = 0 if settings.file or everything.words < _WORDS_FOR_CLASSES else _CLASSES
    if count := by_default if settings.classes is None else settings.classes:
        further[CLASS_MODEL] = _in_classes(job, everything, count), settings.class_order
    more = {name: estimate(job, text, order, f"{MORE}/{name}.binary") for name, (text, order) in further.items()}
    job.map(_map_words, more, job.output, vocabularies)
    return summary | ({MORE: more} if more else {})


def _take_in(out: Path, given: str) -> int:
    return take_in(given, out / ARPA, out / BINARY)


def _warn_of_fallback(discounts: list[kneser_ney.Discounts]) -> None:
    """Not for unigrams, whose counts of counts fail for any small vocabulary, and matter little."""
    if failed := [str(order) for order, used in enumerate(discounts[1:], 2) if used is kneser_ney.FALLBACK]:
        logging.getLogger(__name__).warning(
            "The target text is too small or too repetitive to estimate Kneser-Ney discounts for n-grams of length %s. "
            "Using the fallback discounts %s for those.",
            ", ".join(failed),
            kneser_ney.FALLBACK,
        )


def _parts(folders: dict[str, Path], vocabularies: list[Path], settings: Lm) -> dict[str, Text]:
    """The groups that the user named, and the largest texts outside them."""
    shards: dict[str, list[Path]] = {}
    for kind, folder in folders.items():
        for shard in shards_in(folder):
            corpus = read_table(shard, ["corpus"])["corpus"][0].as_py()
            shards.setdefault(f"{kind}_{corpus + 1}", []).append(shard)
    grouped = {text for texts in settings.groups.values() for text in texts}
    if missing := sorted(grouped - shards.keys()):
        raise InputError(f"lm.groups names {missing[0]}, which is no text or is empty. Use {', '.join(shards)}.")
    parts = {
        name: Text.of([shard for text in shards if text in texts for shard in shards[text]], vocabularies)
        for name, texts in settings.groups.items()
    }
    if settings.per_text and (len(shards) > 1 or settings.file):  # else it would be the main model again
        texts = {name: Text.of(own, vocabularies) for name, own in shards.items() if name not in grouped}
        largest = sorted(texts, key=lambda name: -texts[name].words)[: settings.max_texts]
        parts |= {name: texts[name] for name in largest}
    return parts


def _in_classes(job: Job, text: Text, count: int) -> Text:
    job.map(_count_bigrams, enumerate(text.batches))
    job.call(_cluster, job.output / SCRATCH, len(text.batches), text.vocabularies, count)
    scratch = job.output / SCRATCH
    return text._replace(vocabularies=[scratch / "classes.parquet"], classes=scratch / "classes.npy")


def _count_bigrams(out: Path, batch: Numbered) -> None:
    index, shards = batch
    for name, counts in zip(("words", "bigrams"), classes.count_text(*read_sides(shards, "target")), strict=True):
        np.save(out / SCRATCH / f"{name}-{index}.npy", counts)


def _cluster(out: Path, scratch: Path, batches: int, vocabularies: list[Path], count: int) -> None:
    def counts(name: str) -> Iterator[classes.Counts]:
        return (classes.Counts(*np.load(scratch / f"{name}-{index}.npy")) for index in range(batches))

    words = read_vocabulary(vocabularies)
    class_of = classes.find_classes(counts("words"), counts("bigrams"), len(words), count)
    names = pa.array([f"c{number}" for number in range(class_of.max() + 1)], pa.string())
    np.save(out / SCRATCH / "classes.npy", class_of)
    pq.write_table(pa.table({"word": names}), out / SCRATCH / "classes.parquet")
    common = class_of != classes.RARE
    table = pa.table({"word": words.filter(common), "class": names.take(class_of[common])})
    pq.write_table(table, made(out / MORE / CLASSES))


def _map_words(out: Path, name: str, output: Path, vocabularies: list[Path]) -> None:
    """For each word of the main model, by KenLM's index, writes its index in a further one, or that of its class."""
    if name == CLASS_MODEL:
        words, spelt = map(one_chunk, read_table(output / MORE / CLASSES).columns)
    else:
        words = spelt = read_vocabulary(vocabularies)
    main, further = _indices(output / BINARY, words), _indices(output / MORE / f"{name}.binary", spelt)
    index_of = np.zeros(count_unigrams(output / BINARY) + 1, np.int32)  # KenLM adds <unk> to a model without it
    index_of[main[main > 0]] = further[main > 0]
    np.save(made(out / MORE / f"{name}.npy"), index_of)


def _indices(path: Path, words: pa.Array) -> I32:
    model = LanguageModel(path, words[:0])
    return np.concatenate([[model.begin, model.end], model.indices(words.to_pylist())]).astype(np.int32)
