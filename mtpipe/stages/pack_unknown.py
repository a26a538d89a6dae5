"""The pack stage's tasks for unknown words. See unknown/learning.py for the files that they write."""

import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.files import made, read_table, shards_in, write_text
from mtpipe.core.settings.workflow import Settings
from mtpipe.core.store import SCRATCH
from mtpipe.grammar.lexicon import count_links, estimate_lexicon
from mtpipe.stages.batches import read_sides
from mtpipe.stages.job import Job, Summary
from mtpipe.stages.nested import train_here
from mtpipe.text.pairs import Pairs, read_links
from mtpipe.text.vocabulary import read_words
from mtpipe.unknown import learning
from mtpipe.unknown.features import FOLDER
from mtpipe.unknown.mining import END, START
from mtpipe.unknown.scripts import are_latin

_SHARDS_PER_TASK = 8
_LETTER_SYSTEM = {  # a grammar without gaps, so that letters keep their order
    "source": "letters",
    "target": "letters",
    "align": {"members": ["hmm"], "stem_length": 0},
    "grammar": {"kind": "hiero", "max_gaps": 0, "max_span": 6, "max_phrase_words": 4, "top_rules": 20}
    | {"features": ["sides", "unaligned", "gaps", "unlabelled", "labels"]},
    "lm": {"order": 6, "monolingual": False, "classes": 0},
    "unknown": {"transliterate": False, "relatives": False},
}


def learners(job: Job) -> list[Callable[[Path], Summary]]:
    """Counts the corpus, and returns the tasks that learn from the counts."""
    settings = job.settings.unknown
    if "align" not in job.inputs:
        return []
    spells = settings.transliterate and job.call(_has_other_scripts, job.inputs["prepare/vocab"])
    if not (spells or settings.relatives):
        return []
    pairs = [(shard, job.inputs["align"] / shard.name) for shard in shards_in(job.inputs["prepare/pairs"])]
    shards = [*pairs, *((shard, None) for shard in shards_in(job.inputs["prepare/mono"]))]
    batches = [shards[at : at + _SHARDS_PER_TASK] for at in range(0, len(shards), _SHARDS_PER_TASK)]
    job.map(_count_words, enumerate(batches))
    job.call(_add_up, job.output / SCRATCH, job.inputs["prepare/vocab"], job.inputs["prepare/mono"])
    paths = {"folder": job.output / FOLDER, "vocabulary": job.inputs["prepare/vocab"] / "source.parquet"}
    tasks: list[Callable[[Path], Summary]] = [partial(_learn_edits, **paths)] if settings.relatives else []
    return [partial(_learn_letters, **paths, least=settings.min_names), *tasks] if spells else tasks


def _has_other_scripts(out: Path, vocab: Path) -> bool:
    return not are_latin(read_words(vocab / "source.parquet")).all()


def _count_words(out: Path, batch: tuple[int, list[tuple[Path, Path | None]]]) -> None:
    number, shards = batch
    [text] = read_sides([shard for shard, _ in shards], "target")
    np.save(made(out / SCRATCH / "words" / f"{number}.npy"), np.bincount(text.values))
    for shard, links in shards:
        if links:
            counts = count_links(Pairs.read(shard), read_links(links))
            pq.write_table(counts, made(out / SCRATCH / "links" / shard.name))


def _add_up(out: Path, scratch: Path, vocab: Path, mono: Path) -> None:
    source, target = read_words(vocab / "source.parquet"), read_words(vocab / "target.parquet")
    words = pa.concat_arrays([target, read_words(mono / "vocab.parquet")])
    counts = np.zeros(len(words), np.int64)
    for some in map(np.load, (scratch / "words").iterdir()):
        counts[: len(some)] += some
    learning.write_words(out / FOLDER, words, counts)
    lexicon = estimate_lexicon(map(read_table, shards_in(scratch / "links")), out / SCRATCH)
    learning.write_translations(out / FOLDER, lexicon, source, target)


def _learn_edits(out: Path, folder: Path, vocabulary: Path) -> Summary:
    return {"edits": learning.write_edits(out / FOLDER, folder, read_words(vocabulary))}


def _learn_letters(out: Path, folder: Path, vocabulary: Path, least: int) -> Summary:
    source, target = learning.mine_names(folder, read_words(vocabulary))
    if len(source) >= least:
        scratch, kept = out / SCRATCH / learning.LETTERS, out / FOLDER / learning.LETTERS
        texts = {"source": source, "target": target, "mono": learning.target_spellings(folder)}
        for name, words in texts.items():
            write_text(scratch / name, "\n".join(" ".join(f"{START}{word}{END}") for word in words.to_pylist()))
        corpus = {"source": "source", "target": "target"}
        data = {"train": [corpus], "monolingual": ["mono"], "tokenized": True, "shard_words": 1_000_000}
        settings = Settings.model_validate(_LETTER_SYSTEM | {"data": data}, context={"root": str(scratch)})
        train_here(settings, scratch)  # the distinct words of a corpus are few, whatever its size
        for part in ("pack", "prepare/vocab"):
            shutil.copytree(scratch / part, kept, dirs_exist_ok=True)
        shutil.copy(scratch / "lm" / "lm.binary", kept)
        shutil.rmtree(scratch)
    return {"names": len(source)}
