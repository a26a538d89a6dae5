"""A string-to-tree model's output trees, and the syntax language model that ranks the k best of them again."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa

from mtpipe.decode.base import BaseDecoder, Hypotheses
from mtpipe.decode.lattice import Lattice
from mtpipe.grammar.ghkm.output import TreeBuilder
from mtpipe.grammar.ghkm.shaping import are_sentences
from mtpipe.grammar.packed import Grammar
from mtpipe.lm.syntax import FEATURE, FOLDER, SyntaxModel
from mtpipe.syntax.penn import write_trees
from mtpipe.syntax.trees import ROOT, Trees


class TargetTrees:
    """Threads can share one."""

    def __init__(self, folder: Path, grammar: Grammar, labels: list[str], nbest: int) -> None:
        """`folder` is the packed grammar's. The syntax model, if it has one, ranks the `nbest` first translations."""
        self._builder, self._nbest = TreeBuilder(grammar.packed, labels), nbest
        self._model = SyntaxModel(folder / FOLDER) if nbest and (folder / FOLDER).is_dir() else None
        self.feature_names = [FEATURE] if self._model else []  # they follow the decoder's

    def trees(self, found: Hypotheses) -> Trees:
        return self._builder.trees(found.first_rule, found.rules, found.written)

    def bracketed(self, found: Hypotheses, rank: int, words: list[str]) -> str:
        (text,) = write_trees(self.trees(found.take(np.array([rank]))), pa.array([words], pa.list_(pa.string())))
        return text or f"({ROOT})"

    def reaches_top(self, found: Hypotheses, rank: int) -> bool:
        """Whether a derivation is one sentence, without glue."""
        return bool(are_sentences(self.trees(found.take(np.array([rank]))))[0])

    def decode(self, decoder: BaseDecoder, weights: Mapping[str, float], lattice: Lattice, k: int) -> Hypotheses:
        if not self._model:
            return decoder.decode(lattice, k)
        found = decoder.decode(lattice, max(k, self._nbest))
        logs = self._model.score(self.trees(found), found.words)
        score = found.score + weights.get(FEATURE, 0) * logs
        found = found._replace(score=score, features=np.column_stack([found.features, logs.astype(np.float32)]))
        return found.take(np.argsort(-score, kind="stable")[:k])
