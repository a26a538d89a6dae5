"""Scores the test set's translations, and keeps each sentence's statistics for tests and pages."""

from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq

from mtpipe.core.files import made, read_table, shard_name, shards_in
from mtpipe.core.settings.evaluate import Evaluate
from mtpipe.core.store import SCRATCH
from mtpipe.evaluate.metrics import STATISTICS_FILE, Scorer
from mtpipe.report.scoring import scored
from mtpipe.report.sentences import FILES, MOST_SENTENCES, write_columns
from mtpipe.stages.batches import read_columns
from mtpipe.stages.job import Job, Summary
from mtpipe.text.reading import read_lines

SHARD_SENTENCES = 400
Scoring = tuple[Evaluate, str, bool]  # the arguments of a Scorer


def run(job: Job) -> Summary:
    test = job.inputs["prepare/test"] / "set.parquet"
    if not test.exists():
        return {}
    scoring = (job.settings.evaluate, job.settings.target, job.settings.data.tokenized)
    starts = range(0, max(1, pq.read_metadata(test).num_rows), SHARD_SENTENCES)
    translations = job.inputs["decode"] / "test.txt"
    job.map(_count_matches, starts, translations, test, scoring)
    return {"test": job.call(_score, job.output / SCRATCH, translations, test, scoring)}


def _count_matches(out: Path, start: int, translations: Path, test: Path, scoring: Scoring) -> None:
    hypotheses = list(islice(read_lines(translations), start, start + SHARD_SENTENCES))
    references = read_table(test, ["references"])[0].slice(start, SHARD_SENTENCES).to_pylist()
    pq.write_table(Scorer(*scoring).statistics(hypotheses, references), made(out / SCRATCH / shard_name(start)))


def _score(out: Path, folder: Path, translations: Path, test: Path, scoring: Scoring) -> dict[str, Any]:
    statistics = read_columns(shards_in(folder))
    pq.write_table(statistics, out / STATISTICS_FILE)
    texts = read_table(test, ["source", "references"])[:MOST_SENTENCES].to_pydict()
    texts["translation"] = list(islice(read_lines(translations), MOST_SENTENCES))
    write_columns(out / FILES["evaluate"], scored(texts, statistics))
    return Scorer(*scoring).summary(statistics)
