"""BLEU, chrF and TER of text, with the tokens, formulas and signatures of sacreBLEU (Post 2018), counted by kernels.

Each metric is a function of statistics that add up over sentences. `Scorer.statistics` makes a table of them, one row
a sentence, and `Scorer.summary` scores any such table, so shards can be scored apart and sentences resampled.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.tokenizers.tokenizer_13a import Tokenizer13a

from mtpipe.core.arrays import F32, F64, I64, offsets_of, rows_of, to_numpy
from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.evaluate import Evaluate
from mtpipe.evaluate.bleu import COLUMNS, sentence_statistics
from mtpipe.evaluate.ngrams import shared_ngrams
from mtpipe.evaluate.ter import count_edits
from mtpipe.text.normalize import normalize
from mtpipe.text.parallel import read_test_set
from mtpipe.text.tokens import base_language

_BLOCK = 4096  # sentences
STATISTICS_FILE = "statistics.parquet"
WIDTHS = {"bleu": COLUMNS, "bleu_uncased": COLUMNS, "chrf": 3 * CHRF.CHAR_ORDER, "ter": 2}
# For scripts without spaces. sacreBLEU's other tokenisers for them need packages or downloads.
_TOKENISERS = {"zh": "zh", "ja": "char", "km": "char", "lo": "char", "my": "char", "th": "char"}


class _NistBleu(BLEU):
    def get_signature(self) -> Any:
        signature = super().get_signature()
        signature.update("bp", "shortest")
        return signature


class _Block(NamedTuple):
    """Sentences that have a reference."""

    texts: list[str]  # the hypotheses, then all references
    first_reference: I64  # for each hypothesis, and for the end: counted from the first reference

    def sides(self, rows: Ragged) -> tuple[Ragged, Ragged]:
        hypotheses = len(self.first_reference) - 1
        return rows.take(np.arange(hypotheses)), rows.take(np.arange(hypotheses, rows.rows))

    def words(self, metric: Any) -> tuple[Ragged, Ragged]:
        """Hypotheses and references as ids of the metric's tokens."""
        tokens = pa.array([metric._preprocess_segment(text).split() for text in self.texts], pa.list_(pa.string()))
        ids = to_numpy(tokens.values.dictionary_encode().indices, np.int32)
        return self.sides(Ragged(to_numpy(tokens.offsets, np.int64), ids))

    def characters(self, metric: Any) -> tuple[Ragged, Ragged]:
        texts = ["".join(metric._preprocess_segment(text).split()) for text in self.texts]
        codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.int32).copy()
        return self.sides(Ragged(offsets_of(np.fromiter(map(len, texts), np.int64)), codes))


def _word_by_word() -> Callable[[str], str]:
    """The 13a rules never look past a space, so each distinct word need go through them only once."""
    rules = Tokenizer13a()
    known = cache(lambda word: word if word.isalnum() else rules(word))
    return lambda text: " ".join(map(known, text.split(" ")))


def _chrf(block: _Block, metric: Any) -> list[list[float]]:
    """Against the reference that gives the best score."""
    hypotheses, references = block.characters(metric)
    hypotheses, orders = hypotheses.take(rows_of(block.first_reference)), np.arange(CHRF.CHAR_ORDER)
    given, wanted = ((side.lengths()[:, None] - orders).clip(0) for side in (hypotheses, references))
    counts = given * (wanted > 0), wanted, shared_ngrams(hypotheses, references, len(orders))
    rows = np.stack(counts, axis=-1).reshape(references.rows, -1).tolist()
    return [max(rows[start:end], key=metric._compute_f_score) for start, end in pairwise(block.first_reference)]


def _ter(block: _Block, metric: Any) -> F64:
    hypotheses, references = block.words(metric)
    sentences, firsts = rows_of(block.first_reference), block.first_reference[:-1]
    edits = [count_edits(hypotheses.row(sentence), references.row(row)) for row, sentence in enumerate(sentences)]
    lengths = np.add.reduceat(references.lengths(), firsts) / np.diff(block.first_reference)
    return np.column_stack([np.minimum.reduceat(edits, firsts), lengths])


class Scorer:
    def __init__(self, settings: Evaluate, language: str, tokenized: bool) -> None:
        self._language, self._brevity = base_language(language), settings.brevity
        script = None if tokenized else _TOKENISERS.get(self._language)
        tokeniser = "none" if tokenized else script or "13a"
        bleu = _NistBleu if settings.brevity == "shortest" else BLEU
        self._metrics: dict[str, Any] = {
            "bleu": bleu(lowercase=settings.lowercase, tokenize=tokeniser, force=True),
            "bleu_uncased": bleu(lowercase=True, tokenize=tokeniser, force=True),
            "chrf": CHRF(lowercase=settings.lowercase),
            "ter": TER(normalized=bool(script), asian_support=bool(script)),
        }
        if tokeniser == "13a":
            self._metrics["bleu"].tokenizer = self._metrics["bleu_uncased"].tokenizer = _word_by_word()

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
        plain = [[text for text in map(self._plain, texts) if text.strip()] for texts in references]
        counts = np.fromiter(map(len, plain), np.int32)
        scored, found = np.flatnonzero(counts), {name: np.zeros((len(plain), WIDTHS[name])) for name in WIDTHS}
        for start in range(0, len(scored), _BLOCK):
            rows = scored[start : start + _BLOCK]
            texts = [*(self._plain(hypotheses[row]) for row in rows), *(text for row in rows for text in plain[row])]
            block = _Block(texts, offsets_of(counts[rows]))
            for name, count in (("bleu", self._bleu), ("bleu_uncased", self._bleu), ("chrf", _chrf), ("ter", _ter)):
                found[name][rows] = count(block, self._metrics[name])
        lists = {name: pa.array(rows.tolist(), pa.list_(pa.float64())) for name, rows in found.items()}
        return pa.table({"references": counts} | lists)

    def _bleu(self, block: _Block, metric: Any) -> F32:
        hypotheses, references = block.words(metric)
        sentences = np.arange(hypotheses.rows, dtype=np.int32)
        return sentence_statistics(hypotheses, sentences, references, block.first_reference, self._brevity)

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
