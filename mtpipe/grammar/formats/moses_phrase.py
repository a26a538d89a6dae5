"""The tables, configs and weights of a phrase-based model for Moses and Moses2.

Moses2 has no feature for words that the LM lacks, and takes every unknown word for one. So a second table copies those
that the LM has.
"""

import math
from collections.abc import Mapping
from typing import Any

import pyarrow as pa
from numpy.typing import NDArray

from mtpipe.grammar.formats import moses
from mtpipe.grammar.formats.columns import concatenated, link_text
from mtpipe.grammar.formats.exported import WEIGHTS, Exported, Files, Weights
from mtpipe.grammar.formats.moses import COMMAND as COMMAND
from mtpipe.grammar.formats.moses import CONFIG as CONFIG
from mtpipe.grammar.formats.writing import RuleWriter, exponentials, numbers
from mtpipe.grammar.phrase.reordering import DISTORTION, LOG_PROBABILITIES, POPS_PER_LIMIT, REORDERING, WIDTH
from mtpipe.grammar.rules import RuleTable

PHRASE_TABLE, REORDERING_TABLE, _COPIES = "phrase-table", "reordering-table", "copies.moses2"
_CUBE_PRUNING = 1
_LONGEST_PHRASE = 1000


def _pairs(writer: RuleWriter, table: RuleTable) -> list[pa.Array | str]:
    return [writer.side(table.rules, "source"), " ||| ", writer.side(table.rules, "target"), " |||"]


def phrase_lines(writer: RuleWriter, table: RuleTable, features: Mapping[str, NDArray[Any]]) -> pa.Array:
    counts = [numbers(" 0 0 ", table.columns["count"])] if "count" in table.columns else []
    scores, links = exponentials(features.values()), link_text(table.rules.links)
    return concatenated(*_pairs(writer, table), *scores, " ||| ", links, " |||", *counts)


def reordering_lines(writer: RuleWriter, table: RuleTable) -> pa.Array:
    return concatenated(*_pairs(writer, table), *exponentials(table.columns[name] for name in LOG_PROBABILITIES))


def weight_lines(weights: Weights, moses2: bool = False) -> list[str]:
    reordering = [weights.phrases[name] for name in REORDERING]
    own = {"Distortion0": [-weights.phrases[DISTORTION]], "LexicalReordering0": reordering}
    return moses.lines_of(weights, moses2, own | ({"TranslationModel1": [weights.copy]} if moses2 else {}))


def files(model: Exported) -> Files:
    copies = [word for word, unknown in model.copies.items() if not unknown]
    return moses.configs(model, _config, PHRASE_TABLE, "") | {
        _COPIES: [f"{word} ||| {word} ||| {math.e:.9g} ||| 0-0" for word in copies],
        WEIGHTS: weight_lines(model.weights),
    }


def _config(model: Exported, kind: str, table: str, moses2: bool) -> list[str]:
    options = f"num-features={WIDTH} type=wbe-msd-bidirectional-fe-allff input-factor=0 output-factor=0"
    own = ["Distortion", f"LexicalReordering name=LexicalReordering0 {options} path={model.path(REORDERING_TABLE)}"]
    if moses2:
        own.append(moses.table_line(model, "PhraseDictionaryMemory", 1, 1, _COPIES))
    sections: moses.Sections = {
        "search-algorithm": [_CUBE_PRUNING],
        "input-factors": [0],
        "mapping": ["0 T 0", "1 T 1"][: 1 + moses2],
        "distortion-limit": [model.distortion_limit],
        "max-phrase-length": [_LONGEST_PHRASE],
        "cube-pruning-pop-limit": [POPS_PER_LIMIT * model.pop_limit],
        "feature": moses.feature_lines(model, kind, table, own, moses2),
        "weight": weight_lines(model.weights, moses2),
    }
    return moses.config_of(model, 0, sections)
