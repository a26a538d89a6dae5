"""The parse stage: trees for the target side of every shard, from the user's files, a command or mtpipe's parser."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from mtpipe.core.arrays import one_chunk
from mtpipe.core.errors import InputError
from mtpipe.core.files import digest_file, read_table, shards_in
from mtpipe.core.hashing import group
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.parse import Parse
from mtpipe.stages.job import Job, Summary
from mtpipe.syntax.external import parse_externally
from mtpipe.syntax.labellers import TargetSide
from mtpipe.syntax.moving import parse_unmoved
from mtpipe.syntax.parser import ENGLISH, Parser
from mtpipe.syntax.trees import Trees
from mtpipe.text.pairs import Pairs
from mtpipe.text.vocabulary import decode, read_words

log = logging.getLogger(__name__)

_GIVEN, _PARSED, _NOWHERE = "given", "parsed", "nowhere"  # where a shard's trees come from
_EXAMPLES = 10


def run(job: Job) -> Summary:
    """`given` and `parsed` count trees from files and from a parser; `failed_trees` counts the failures of both."""
    settings, wanted = job.settings, job.settings.needs_trees
    parser = settings.parse if wanted and settings.parse.available(settings.target) else None
    shards = shards_in(job.inputs["prepare/pairs"])
    given, vocab = job.inputs["prepare/trees"], job.inputs["prepare/vocab"]
    results = job.map(_parse, shards, given, vocab, parser, settings.text.speech)
    found, failed = Counter[str](), Counter[str]()
    for result in results:
        found[result["origin"]] += result["found"]
        failed[result["origin"]] += result["failed"]
    if failed[_PARSED] and not found[_PARSED]:
        raise InputError("parse.command gave no tree at all. It must write one a line, over the tokens that it reads.")
    if failed[_PARSED]:
        tried = failed[_PARSED] + found[_PARSED]
        log.warning(f"parse.command gave no tree for {failed[_PARSED]:,} of {tried:,} sentences; they get no labels.")
    if wanted and failed[_NOWHERE]:
        log.warning(
            f"{failed[_NOWHERE]:,} sentences have no trees, as there is no parser for {settings.target!r}. "
            "Give their corpus `trees`, or set parse.model or parse.command."
        )
    lines = [line for result in results if result["origin"] != _NOWHERE for line in result["lines"]]
    return {
        "sentences": found.total() + failed.total(),
        "given": found[_GIVEN],
        "parsed": found[_PARSED],
        "failed_trees": failed[_GIVEN] + failed[_PARSED],
        "failed_lines": lines[:_EXAMPLES],
    }


def target_side(inputs: Mapping[str, Path], shard: str) -> TargetSide:
    """All that is known of a shard's target sentences, for a later stage that labels them."""
    target = Pairs.read(inputs["prepare/pairs"] / shard).target
    words = decode(target, read_words(inputs["prepare/vocab"] / "target.parquet"))

    def given(key: str) -> pa.ListArray | None:
        folder = inputs.get(f"prepare/{key}")
        return one_chunk(read_table(folder / shard)[key]) if folder and (folder / shard).exists() else None

    return TargetSide(target.offsets, words, Trees.read(inputs["parse"] / shard), given("supertags"), given("entities"))


def _parse(out: Path, shard: Path, given: Path, vocab: Path, parser: Parse | None, speech: bool) -> Summary:
    pairs = Pairs.read(shard)
    if (given / shard.name).exists():
        origin, trees = _GIVEN, Trees.read(given / shard.name)
    elif parser:
        origin, trees = _PARSED, _trees(pairs.target, read_words(vocab / "target.parquet"), parser, speech)
    else:
        origin, trees = _NOWHERE, Trees.missing(pairs.target.rows)
    trees.write(out / shard.name)
    failed = pairs.line[np.diff(trees.nodes.offsets) == 0].tolist()
    return {
        "origin": origin,
        "found": len(pairs.line) - len(failed),
        "failed": len(failed),
        "lines": failed[:_EXAMPLES],
    }


def _trees(sentences: Ragged, words: pa.Array, parser: Parse, speech: bool) -> Trees:
    """A sentence that the shard repeats is parsed once."""
    same = group(sentences)
    distinct = decode(sentences.take(same.first), words)
    parse: Callable[[pa.ListArray], Trees]
    if parser.command:
        parse = partial(parse_externally, parser.command, timeout=parser.timeout)
    else:
        parse = _loaded(parser.model, digest_file(parser.model or ENGLISH)).parse
    found = parse_unmoved(parse, distinct) if speech else parse(distinct)
    return Trees.from_arrow(found.to_arrow().take(same.of_row))


@lru_cache(maxsize=1)
def _loaded(model: str | None, digest: str) -> Parser:
    """Once for each worker, and again if the file has changed."""
    return Parser.load(model)
