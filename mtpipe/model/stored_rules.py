"""A run's rule table, read a bucket at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.core.files import read_json, shards_in
from mtpipe.core.settings.decode import Decode
from mtpipe.core.workdir import System
from mtpipe.grammar.formats.columns import BLOCK_LINES
from mtpipe.grammar.matching import ANY_SPAN
from mtpipe.grammar.rules import RuleTable, read_row_groups
from mtpipe.model.filtering import Filter
from mtpipe.text.pipeline import TextPipeline
from mtpipe.text.vocabulary import read_words


class StoredRules(NamedTuple):
    folder: Path  # the estimate stage's
    vocab: Path
    features: list[str]
    source: pa.Array  # the vocabularies
    target: pa.Array
    labels: list[str]

    @staticmethod
    def of(system: System) -> StoredRules:
        folder, vocab = system.artifact("estimate").path, StoredRules.vocab_of(system)
        words = read_words(vocab / "source.parquet"), read_words(vocab / "target.parquet")
        labels = read_words(folder / "labels.parquet").to_pylist()
        return StoredRules(folder, vocab, read_json(folder / "grammar.json")["features"], *words, labels)

    @staticmethod
    def vocab_of(system: System) -> Path:
        """A model that was given has the words of its grammar."""
        trained = system.artifact("prepare").path / "vocab"
        return trained if trained.is_dir() else system.artifact("estimate").path / "vocab"

    def buckets(self, text: Filter | None = None, max_span: int = ANY_SPAN) -> Iterator[RuleTable]:
        """With a text, only the rules that match it."""
        index = None if text is None else text.indexed(self.source)
        for table in map(RuleTable.from_arrow, read_row_groups(shards_in(self.folder / "rules"))):
            table.columns.update({name: table.columns[name].astype(np.float32) for name in self.features})
            yield table.take(np.flatnonzero(index.matches(table.rules.source, max_span))) if index else table

    def blocks(self, text: Filter | None = None, max_span: int = ANY_SPAN) -> Iterator[RuleTable]:
        """The same, in pieces whose text takes little memory."""
        for table in self.buckets(text, max_span):
            for start in range(0, table.rows, BLOCK_LINES):
                yield table.take(np.arange(start, min(start + BLOCK_LINES, table.rows)))


def read_input(system: System, path: str, for_peer: bool) -> Filter:
    settings, text = system.record["settings"], TextPipeline.load(system.artifact("prepare").path / "text")
    return Filter.read(path, settings["data"]["encoding"], text, Decode(**settings["decode"]), for_peer)
