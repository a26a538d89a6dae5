"""The test set's derivations, as columns for the pages: the rules that each sentence uses, and then each rule once."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import pyarrow as pa

from mtpipe.core.errors import InputError
from mtpipe.core.ragged import Ragged
from mtpipe.decode.options import COPY
from mtpipe.grammar.ghkm.fragments import LABEL_SHIFT
from mtpipe.grammar.packed import Grammar
from mtpipe.model.loaded import LoadedModel
from mtpipe.model.read_path import reading_of
from mtpipe.model.rule_rows import rules_at
from mtpipe.model.tagging import SourceTagger, is_modality
from mtpipe.model.translator import Decoded, Translator
from mtpipe.report.sentences import Columns
from mtpipe.syntax.semantics.graft import split_label
from mtpipe.syntax.semantics.marks import Marks
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT
from mtpipe.text.vocabulary import read_words


@lru_cache(1)
def _tagger(model: LoadedModel) -> SourceTagger | None:
    try:
        return SourceTagger(Translator(model, {}))
    except InputError:  # it has no grafts
        return None


def derivation(model: LoadedModel, decoded: Decoded, tokens: list[str]) -> Columns:
    """One sentence's entries. Its steps are in pre-order, without glue; a negative rule is a copy or an offer."""
    (line, batch, found, (rank, *_)), read = decoded, reading_of(decoded, tokens)
    steps = np.arange(*found.first_rule[rank : rank + 2])
    steps = steps[(found.rules[steps] >= 0) | (found.rules[steps] <= COPY)]
    spans = read.in_tokens(found.spans[steps])
    marks = Marks.none()
    if len(line) == 1 and (tagger := _tagger(model)):  # a line in pieces can be too long for it
        marks = tagger.marks(found.rules[steps], spans.astype(np.int32), read.ids).disjoint()
    return {
        "marks": list(zip(marks.start.tolist(), marks.end.tolist(), map(_colour, marks.kind.to_pylist()), strict=True)),
        "tokens": read.tokens,
        "unknown": np.flatnonzero(read.ids < 0).tolist(),
        "words": model.spell(found.words.row(rank).tolist(), batch),
        "score": round(float(found.score[rank]), 2),
        "steps": np.column_stack([found.rules[steps], spans, found.written[steps]]).tolist(),
    }


def used_rules(sentences: list[Columns], packed: Path, tables: list[Path]) -> Columns:
    """A rule's `gaps` say which of its target symbols are gaps. `labels` has the name and the colour of each in use."""
    numbers = np.unique(np.array([number for one in sentences for number, *_ in one["steps"]], np.int64))
    numbers, grammar = numbers[numbers >= 0], Grammar.open(packed)
    labels, target, fragments = grammar.column("labels"), grammar.column("target"), grammar.column("fragment")
    labels, target = labels.take(numbers), target.take(numbers)
    fragment = fragments.take(numbers) if len(fragments.offsets) else Ragged.from_lists([[]] * len(numbers))
    links, lhs = Ragged.from_bytes(rules_at(tables, numbers, ["links"])["links"]), labels.values[labels.offsets[:-1]]
    used = np.union1d(lhs, fragment.values >> LABEL_SHIFT)
    names = read_words(packed / "labels.parquet").take(pa.array(used)).to_pylist()
    coloured = ((name, _colour(split_label(name)[1])) for name in names)
    columns = {
        "gaps": Ragged(target.offsets, (target.values < 0).astype(np.int32)),
        "fragment": fragment,
        "link_source": Ragged(links.offsets, links.values >> LINK_SHIFT),
        "link_target": Ragged(links.offsets, links.values & LINK_MASK),
    }
    rules = {"number": numbers.tolist(), "label": lhs.tolist()} | {k: rows.to_lists() for k, rows in columns.items()}
    return {"rules": rules, "labels": dict(zip(used.tolist(), coloured, strict=True))}


def _colour(graft: str) -> str:
    return graft and ("modality" if is_modality(graft) else "entity")
