"""Making a combination: the members translate dev, their weights are tuned on it, and the test set is scored."""

import os
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.arrays import F64
from mtpipe.core.errors import InputError
from mtpipe.core.files import PathLike, write_json, write_text
from mtpipe.core.settings.evaluate import Brevity, Evaluate
from mtpipe.core.settings.tune import Tune
from mtpipe.core.store import FORMAT
from mtpipe.core.workdir import System
from mtpipe.evaluate.bleu import bleu, sentence_statistics
from mtpipe.evaluate.metrics import STATISTICS_FILE, Scorer
from mtpipe.model.combination import LENGTH, Candidates, Judge, Lists, check_apart, numbered_tokens
from mtpipe.model.destination import new_folder
from mtpipe.model.files import COMBINATION, REFERENCES
from mtpipe.model.members import HeldOut, Member, members_of, own_set, read_set
from mtpipe.text.tokens import Tokenizer
from mtpipe.tune import optimise
from mtpipe.tune.pool import Pool

MOST_NBEST = 2000
_SHARPNESS = 1.0  # the standard deviation of the log probabilities in a mean list


def combine(
    *systems: PathLike,
    output: PathLike,
    dev: Sequence[PathLike] = (),
    test: Sequence[PathLike] = (),
    test_nbest: Sequence[PathLike] = (),
    nbest: int = 50,
    target_lang: str = "en",
    workers: int = 1,
) -> dict[str, Any]:
    """Writes a model that chooses by consensus among the systems' translations, and returns its weights and scores.

    A system is WORKDIR (all of its variants), WORKDIR:VARIANT, an exported model, or an n-best file for dev, with its
    file for the test set in `test_nbest`. `dev` and `test` are a source file and its references; by default they are
    those of the first work directory.
    """
    if not 1 <= nbest <= MOST_NBEST or workers < 1:
        raise InputError(f"Give --nbest from 1 to {MOST_NBEST}, and --workers of 1 or more.")
    members = members_of(_names(systems), _names(test_nbest))
    check_apart(Path(output), [member.model for member in members if member.model])
    first = next((member.system for member in members if member.system), None)
    tuning, testing = (
        read_set(_names(files), name) if files else own_set(first, name)
        for name, files in (("dev", dev), ("test", test))
    )
    if not tuning:
        raise InputError("There is no dev set to tune the combination on. Give --dev SOURCE REFERENCE.")
    can_test = all(member.model or "test" in member.files for member in members)
    if (test_nbest and not testing) or (test and not can_test):
        raise InputError("To score n-best files, give both --test SOURCE REFERENCE and --test-nbest.")
    evaluate, tokenizer = _scoring(members, first, target_lang)
    with new_folder(Path(output)) as folder, ThreadPoolExecutor(workers) as threads:
        lists = [member.translate(tuning, nbest, threads) for member in members]
        judge = Judge(tokenizer, list(map(_scale, lists)))
        weights, scores = _tune(judge, list(zip(*lists, strict=True)), tuning.references, evaluate.brevity)
        names = [member.name for member in members]
        header: dict[str, Any] = {
            "format": FORMAT,
            "weights": dict(zip([*(f"risk:{name}" for name in names), LENGTH], weights.tolist(), strict=True)),
            "dev_bleu": {"members": dict(zip(names, scores, strict=False)), "combined": scores[-1]},
            "nbest": nbest,
            "tokenizer": asdict(tokenizer),
        }
        if testing and can_test:
            started = time.process_time()
            tested = [member.translate(testing, nbest, threads) for member in members]
            texts = [_choice(judge.candidates(some), weights) for some in zip(*tested, strict=True)]
            words = sum(len(line.split()) for line in testing.texts)
            header["words_per_s"] = round(words / max(time.process_time() - started, 1e-6))
            scorer = Scorer(evaluate, tokenizer.language, tokenizer.tokenized)
            header["test"] = _score(folder, texts, testing, scorer)
        header["members"] = [
            {"scale": scale} | member.save(folder, f"lists-{at}.json", Path(output))
            for at, (member, scale) in enumerate(zip(members, judge.scales, strict=True))
        ]
        write_json(folder / COMBINATION, header)
    return header


def _names(paths: Sequence[PathLike]) -> list[str]:
    return [os.fspath(path) for path in paths]


def _scoring(members: list[Member], first: System | None, target_lang: str) -> tuple[Evaluate, Tokenizer]:
    texts = {member.name: member.text_options() for member in members if member.model}
    kinds = {(options.source, options.target, options.tokenized): name for name, options in texts.items()}
    if len(kinds) > 1:
        one, other, *_ = kinds.values()
        raise InputError(f"{one} and {other} differ in source, target or data.tokenized. Combine systems that agree.")
    _, target, tokenized = next(iter(kinds), ("", target_lang, False))
    return Evaluate(**first.record["settings"]["evaluate"]) if first else Evaluate(), Tokenizer(target, tokenized)


def _scale(lists: Lists) -> float:
    """Toolkits and tuning runs score on scales of their own, so each is measured."""
    spread = np.mean([np.std([one.score for one in found]) for found in lists if len(found) > 1] or 0)
    return float(_SHARPNESS / (spread or 1))


def _tune(judge: Judge, lists: list[Lists], references: list[list[str]], brevity: Brevity) -> tuple[F64, list[float]]:
    """The weights, and the uncased BLEU of each member and then of the combination."""
    pools, alone = [], []
    for by_member, expected in zip(lists, references, strict=True):
        found, tokens, features = judge.candidates(by_member)
        words, count = numbered_tokens(pa.concat_arrays([tokens, judge.tokens([*expected])])), len(found)
        first = np.array([count, words.rows])
        statistics = sentence_statistics(words, np.zeros(words.rows, np.int32), words, first, brevity)[:count]
        pools.append(Pool(np.array([0, count]), features.astype(np.float32), statistics))
        places = {one.text: at for at, one in enumerate(found)}
        alone.append([statistics[places[some[0].text]] if some else 0 * statistics[0] for some in by_member])
    pool, is_risk = Pool.concatenate(pools), np.arange(len(judge.scales) + 1) < len(judge.scales)
    equal = np.where(is_risk, -1.0, 0)
    weights = max(equal, optimise(pool, equal, Tune(), 0, is_risk), key=pool.bleu)
    scores = [*map(bleu, np.array(alone, np.float64).sum(axis=0)), pool.bleu(weights)]
    return weights / (-weights[is_risk].sum() or 1), [round(score, 2) for score in scores]


def _choice(candidates: Candidates, weights: F64) -> str:
    return candidates.translations[int((candidates.features * weights).sum(axis=1).argmax())].text


def _score(folder: Path, texts: list[str], test: HeldOut, scorer: Scorer) -> dict[str, Any]:
    """Leaves what `compare` reads."""
    statistics = scorer.statistics(texts, test.references)
    write_text(folder / "test.txt", "".join(f"{text}\n" for text in texts))
    pq.write_table(statistics, folder / STATISTICS_FILE)
    pq.write_table(pa.table({"references": test.references}), folder / REFERENCES)
    return scorer.summary(statistics)
