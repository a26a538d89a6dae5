"""The parse stage: trees for the target side of every shard, from the user's files, a command or mtpipe's parser."""

import logging
import shutil
from functools import lru_cache
from pathlib import Path

import numpy as np

from mtpipe.core.errors import InputError
from mtpipe.core.files import digest_file, shards_in
from mtpipe.core.hashing import group
from mtpipe.core.settings.parse import Parse
from mtpipe.stages.job import Job, Summary
from mtpipe.syntax.external import parse_externally
from mtpipe.syntax.parser import ENGLISH, Parser
from mtpipe.syntax.trees import Trees
from mtpipe.text.pairs import Pairs
from mtpipe.text.vocabulary import decode, read_words

log = logging.getLogger(__name__)

_COUNTS = ("sentences", "given", "parsed", "failed_trees")
_EXAMPLES = 10


def run(job: Job) -> Summary:
    """`given` sentences came with a file of trees, whose failures the prepare stage has counted."""
    settings, wanted = job.settings, job.settings.grammar.needs_trees
    parser = settings.parse if wanted and settings.parse.available(settings.target) else None
    shards = shards_in(job.inputs["prepare/pairs"])
    results = job.map(_parse, shards, job.inputs["prepare/trees"], job.inputs["prepare/vocab"], parser)
    sentences, given, parsed, failed = totals = [sum(result.get(name, 0) for result in results) for name in _COUNTS]
    if failed and not parsed:
        raise InputError("parse.command gave no tree at all. It must write one a line, over the tokens that it reads.")
    if failed:
        log.warning(f"parse.command gave no tree for {failed:,} of {failed + parsed:,} sentences; they get no labels.")
    if wanted and not parser and given < sentences:
        log.warning(
            f"{sentences - given:,} sentences have no trees, as there is no parser for {settings.target!r}. "
            "Give their corpus `trees`, or set parse.model or parse.command."
        )
    lines = [line for result in results for line in result.get("failed_lines", [])]
    return dict(zip(_COUNTS, totals, strict=True)) | {"failed_lines": lines[:_EXAMPLES]}


def _parse(out: Path, shard: Path, given: Path, vocab: Path, parser: Parse | None) -> Summary:
    pairs = Pairs.read(shard)
    count = pairs.target.rows
    if (given / shard.name).exists():
        shutil.copyfile(given / shard.name, out / shard.name)
        return {"sentences": count, "given": count}
    if parser is None:
        Trees.missing(count).write(out / shard.name)
        return {"sentences": count}
    same = group(pairs.target)
    distinct = decode(pairs.target.take(same.first), read_words(vocab / "target.parquet"))
    if parser.command:
        found = parse_externally(parser.command, distinct, parser.timeout)
    else:
        found = _loaded(parser.model, digest_file(parser.model or ENGLISH)).parse(distinct)
    trees = Trees.from_arrow(found.to_arrow().take(same.of_row))
    trees.write(out / shard.name)
    failed = pairs.line[np.diff(trees.nodes.offsets) == 0].tolist()
    return {
        "sentences": count,
        "parsed": count - len(failed),
        "failed_trees": len(failed),
        "failed_lines": failed[:_EXAMPLES],
    }


@lru_cache(maxsize=1)
def _loaded(model: str | None, digest: str) -> Parser:
    """Once for each worker, and again if the file has changed."""
    return Parser.load(model)
