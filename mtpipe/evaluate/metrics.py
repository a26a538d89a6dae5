"""BLEU, chrF and TER of text, by sacreBLEU (Post 2018).

Each metric is a function of statistics that add up over sentences. `Scorer.statistics` makes a table of them, one row
a sentence, and `Scorer.summary` scores any such table, so shards can be scored apart and sentences resampled.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from sacrebleu.metrics import BLEU, CHRF, TER

from mtpipe.core.arrays import F64, to_numpy
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.evaluate import Evaluate
from mtpipe.evaluate.bleu import COLUMNS
from mtpipe.evaluate.ter import count_edits
from mtpipe.text.normalize import normalize
from mtpipe.text.parallel import read_test_set
from mtpipe.text.tokens import base_language

STATISTICS_FILE = "statistics.parquet"
WIDTHS = {"bleu": COLUMNS, "bleu_uncased": COLUMNS, "chrf": 3 * CHRF.CHAR_ORDER, "ter": 2}
# For scripts without spaces. sacreBLEU's other tokenisers for them need packages or downloads.
_TOKENISERS = {"zh": "zh", "ja": "char", "km": "char", "lo": "char", "my": "char", "th": "char"}


class _NistBleu(BLEU):
    def _get_closest_ref_len(self, hyp_len: int, ref_lens: list[int]) -> int:
        return min(ref_lens)

    def get_signature(self) -> Any:
        signature = super().get_signature()
        signature.update("bp", "shortest")
        return signature


class _CompiledTer(TER):
    def _compute_segment_statistics(self, hypothesis: str, ref_kwargs: dict[str, Any]) -> list[float]:
        texts = pa.array([hypothesis.split(), *ref_kwargs["ref_words"]], pa.list_(pa.string()))
        ids = Ragged(to_numpy(texts.offsets, np.int64), to_numpy(texts.values.dictionary_encode().indices, np.int32))
        return [min(count_edits(ids.row(0), ids.row(row)) for row in range(1, ids.rows)), ids.lengths()[1:].mean()]


class Scorer:
    def __init__(self, settings: Evaluate, language: str, tokenized: bool) -> None:
        self._language = base_language(language)
        script = None if tokenized else _TOKENISERS.get(self._language)
        tokeniser = "none" if tokenized else script or "13a"
        bleu = _NistBleu if settings.brevity == "shortest" else BLEU
        self._metrics: dict[str, Any] = {
            "bleu": bleu(lowercase=settings.lowercase, tokenize=tokeniser, force=True),
            "bleu_uncased": bleu(lowercase=True, tokenize=tokeniser, force=True),
            "chrf": CHRF(lowercase=settings.lowercase),
            "ter": _CompiledTer(normalized=bool(script), asian_support=bool(script)),
        }

    def _plain(self, text: str) -> str:
        """As translations are written, or a reference would lose matches to differences that no reader can see."""
        return normalize(text, self._language).replace("\0", " ")

    def statistics(self, hypotheses: Sequence[str], references: Sequence[Sequence[str]]) -> pa.Table:
        """The number of `references` and a list for each metric: all zeros for a sentence that has no reference."""
        if len(hypotheses) != len(references):
            raise InputError(
                f"There are {len(hypotheses):,} translations but references for {len(references):,} sentences. "
                "Give one list of references for each translation."
            )
        if any(isinstance(texts, str) for texts in references):
            raise InputError("Each sentence's references must be a list of strings, even if there is only one.")
        streams = [[[text] for text in map(self._plain, texts) if text.strip()] for texts in references]
        plain = list(map(self._plain, hypotheses))
        columns = {"references": pa.array(map(len, streams), pa.int32())}
        for name, metric in self._metrics.items():
            rows = [
                metric._extract_corpus_statistics([hypothesis], stream)[0] if stream else [0] * WIDTHS[name]
                for hypothesis, stream in zip(plain, streams, strict=True)
            ]
            columns[name] = pa.array(rows, pa.list_(pa.float64()))
        return pa.table(columns)

    def summary(self, statistics: pa.Table) -> dict[str, Any]:
        counts = to_numpy(statistics["references"], np.int32)
        counts = counts[counts > 0]
        if len(counts) == 0:
            raise InputError("There is nothing to score against: the references are empty. Check their files.")
        results, signatures = {}, {}
        for name, metric in self._metrics.items():
            results[name] = metric._compute_score_from_stats(statistics_of(statistics, name).sum(axis=0).tolist())
            metric.num_refs = int(counts[0]) if (counts == counts[0]).all() else -1  # which sacreBLEU shows as "var"
            signatures["signature" if name == "bleu" else f"{name}_signature"] = str(metric.get_signature())
        bleu = results["bleu"]
        details = {"precisions": bleu.precisions, "brevity_penalty": bleu.bp, "length_ratio": bleu.ratio}
        sentences = {"sentences": len(counts), "without_reference": len(statistics) - len(counts)}
        return {name: result.score for name, result in results.items()} | details | sentences | signatures


def statistics_of(table: pa.Table, metric: str) -> F64:
    """One metric's statistics, as [sentence, column]."""
    return to_numpy(table[metric].combine_chunks().flatten(), np.float64).reshape(-1, WIDTHS[metric])


def score(
    hypotheses: Sequence[str],
    references: Sequence[Sequence[str]],
    settings: Evaluate,
    *,
    language: str,
    tokenized: bool,
) -> dict[str, Any]:
    """Scores and signatures. `references` has a list for each sentence, in which an empty string is a missing one."""
    scorer = Scorer(settings, language, tokenized)
    return scorer.summary(scorer.statistics(hypotheses, references))


def score_files(
    hypothesis: str | Path,
    *references: str | Path,
    settings: Evaluate | None = None,
    language: str = "en",
    tokenized: bool = False,
    encoding: str = "utf-8",
) -> dict[str, Any]:
    """Scores a file of translations, one a line, against one or more files of references."""
    if not references:
        raise InputError(f"There is nothing to score {hypothesis} against. Name at least one reference file after it.")
    rows = read_test_set(str(hypothesis), list(map(str, references)), encoding)
    hypotheses, by_sentence = [row[0] for row in rows], [row[1:] for row in rows]
    return score(hypotheses, by_sentence, settings or Evaluate(), language=language, tokenized=tokenized)
