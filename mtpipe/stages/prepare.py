"""The prepare stage: the user's files become shards of word ids, with their vocabularies, links and trees."""

import logging
from collections import Counter
from typing import Any

from mtpipe.core.errors import InputError
from mtpipe.core.settings.data import Corpus, Data
from mtpipe.stages.job import Job, Summary
from mtpipe.stages.prepare_case import train_truecaser
from mtpipe.stages.prepare_ids import count_words, number_words, write_corpora
from mtpipe.stages.prepare_read import Piece, Source, held_out_sets, read_corpus, take_in_held_out
from mtpipe.stages.prepare_syntax import SYNTAX
from mtpipe.stages.prepare_tokens import EXAMPLES, tokenize_monolingual, tokenize_pairs
from mtpipe.text.corpora import fetch_named
from mtpipe.text.links import check_convention
from mtpipe.text.pipeline import SIDES, TextOptions

Result = dict[str, Any]

_SHARDS_PER_TASK = 8  # in the last step, where reading the vocabulary costs more than a shard does
_DROPPED = {
    "empty": "pairs with an empty side",
    "too_long": "pairs over data.max_length",
    "ratio": "pairs over data.max_ratio",
}
_FAULTS = {
    "failed_trees": "failed trees",
    "failed_supertags": "failed supertag lines",
    "failed_entities": "sentences whose entity tags do not fit",
    "bad_links": "links out of range",
    "unlinked": "pairs with no link",
    "dev_in_train": "dev sentences also in training",
    "test_in_train": "test sentences also in training",
}


def run(job: Job) -> Summary:
    settings, data = job.settings, job.settings.data
    text = settings.text
    options = TextOptions(settings.source, settings.target, data.tokenized, text.case, text.chinese, text.speech)
    if data.tokenized and options.case == "lower":
        logging.getLogger(__name__).warning("text.case has no effect, because data.tokenized keeps case.")

    files = [*map(_files, data.train), *({"target": path} for path in data.monolingual)]
    # On the driver, since a grid's workers often share its cache but have no way out to the internet.
    fetch_named([path for paths in files for path in paths.values()])
    take_in_held_out(job, options.tokenizer("source"))
    sources = [Source(number, paths) for number, paths in enumerate(files)]
    cuts = job.map(read_corpus, sources, data)
    pieces = [Piece(source, first) for source, cut in zip(sources, cuts, strict=True) for first in cut["starts"]]
    pairs = [piece for piece in pieces if "source" in piece.source.files]
    mono = pieces[len(pairs) :]

    results = job.map(tokenize_pairs, pairs, job.output, data, options)
    summary = _summary(results, data)
    _check(summary, data, pairs, results)
    sentences = job.map(tokenize_monolingual, mono, job.output, options)
    pairs = [piece for piece, result in zip(pairs, results, strict=True) if result["counts"]["pairs_kept"]]
    mono = [piece for piece, count in zip(mono, sentences, strict=True) if count]

    job.map(count_words, SIDES, job.output, pairs, mono, options)
    if options.casing("target") == "lower":
        job.call(train_truecaser, pairs + mono, job.output, data.shard_words)
    lines = [cut["lines"] for cut in cuts]
    first_lines = [sum(lines[:number]) for number in range(len(data.train))]
    shards = [*enumerate(pairs), *enumerate(mono)]
    groups = [shards[at : at + _SHARDS_PER_TASK] for at in range(0, len(shards), _SHARDS_PER_TASK)]
    job.map(number_words, groups, job.output, first_lines)
    corpora = [{"first_line": first, "lines": count} for first, count in zip(first_lines, lines, strict=False)]
    job.call(write_corpora, corpora)
    _log(summary)
    return summary


def _files(corpus: Corpus) -> dict[str, str]:
    return {key: str(path) for key in (*SIDES, "alignments", *SYNTAX) if (path := getattr(corpus, key))}


def _total(results: list[Result], part: str) -> Counter[str]:
    total: Counter[str] = Counter()
    for result in results:
        total.update(result[part])
    return total


def _summary(results: list[Result], data: Data) -> Summary:
    counts = _total(results, "counts")
    examples = {
        reason: [place for result in results for place in result["examples"].get(reason, ())]
        for reason in _DROPPED | _FAULTS
    }
    for name, files in held_out_sets(data).items():
        seen = sorted({row for result in results for row in result["seen"].get(name, ())})
        counts[f"{name}_in_train"] = len(seen)
        examples[f"{name}_in_train"] = [f"{files.source}:{row + 1}" for row in seen]
    return {
        "pairs_read": counts["pairs_read"],
        "pairs_kept": counts["pairs_kept"],
        "dropped": {reason: counts[reason] for reason in _DROPPED if counts[reason]},
        **{key: counts[key] for key in (*_FAULTS, "source_words", "target_words")},
        "examples": {reason: places[:EXAMPLES] for reason, places in examples.items() if places},
    }


def _check(summary: Summary, data: Data, pieces: list[Piece], results: list[Result]) -> None:
    """Refuses what only the totals show: nothing to train on, or links or trees that do not go with their text."""
    if not summary["pairs_kept"]:
        found = _counted(summary, summary["dropped"], _DROPPED) or "they are empty"
        raise InputError(
            f"{data.train[0].source} and {data.train[0].target} leave no pair to train on ({found}). "
            "Give one sentence a line, ended by LF, with its translation on the same line of the other file."
        )
    for number, corpus in enumerate(data.train):
        own = [result for piece, result in zip(pieces, results, strict=True) if piece.source.number == number]
        counts, examples = _total(own, "counts"), _summary(own, data)["examples"]
        if corpus.alignments and counts["pairs_kept"]:
            where = _spoken(examples["bad_links"][0]) if counts["bad_links"] else corpus.alignments
            check_convention(_total(own, "evidence"), corpus.links_from, corpus.links_swapped, where)
        for key in SYNTAX:
            if 2 * counts[f"failed_{key}"] > counts["pairs_kept"]:
                raise InputError(
                    f"{_spoken(examples[f'failed_{key}'][0])}: the {key} of {counts[f'failed_{key}']:,} of "
                    f"{counts['pairs_kept']:,} sentences failed, or are over other words than {corpus.target} has. "
                    f"Give that text with the very tokens that were parsed, or leave the {key} out."
                )


def _spoken(place: str) -> str:
    return ", line ".join(place.rsplit(":", 1))


def _counted(summary: Summary, counts: dict[str, Any], wording: dict[str, str]) -> str:
    return "; ".join(
        f"{words}: {counts[reason]:,} (first at {summary['examples'][reason][0].rpartition('/')[2]})"
        for reason, words in wording.items()
        if counts.get(reason)
    )


def _log(summary: Summary) -> None:
    dropped, faults = _counted(summary, summary["dropped"], _DROPPED), _counted(summary, summary, _FAULTS)
    parts = [f"Kept {summary['pairs_kept']:,} of {summary['pairs_read']:,} pairs."]
    parts += [f"{heading} {text}." for heading, text in (("Dropped", dropped), ("Found", faults)) if text]
    logging.getLogger(__name__).info(" ".join(parts))
