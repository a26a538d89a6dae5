"""The configs, weights and glue of Moses and Moses2.

Moses copies only words that have no rule of their own, so the glue table also has a rule that copies each known word.
Moses2 has no feature for words that the LM lacks, so its glue table scores those copies itself.
"""

import math
from collections.abc import Callable

from mtpipe.grammar.formats.exported import GLUE, GRAMMAR, LM, WEIGHTS, Exported, Files, Weights
from mtpipe.grammar.formats.spelling import GOAL

CONFIG = "moses.ini"
COMMAND = "moses -f {config}"
UNKNOWN_PENALTY = -100
_NO_LIMIT = 1_000_000  # 0 does not mean that everywhere
_GLUE_2, _PROBING = "glue.moses2", "probing"
Sections = dict[str, list[str] | list[int]]


def lines_of(weights: Weights, moses2: bool, own: dict[str, list[float]]) -> list[str]:
    """The weights that every model has, then those of its kind."""
    features = {
        "LM0": [weights.lm] + ([] if moses2 else [weights.lm_unknown]),
        "WordPenalty0": [-weights.word],
        "UnknownWordPenalty0": [(weights.copy + moses2 * weights.lm_unknown) / UNKNOWN_PENALTY],
        "TranslationModel0": list(weights.rules.values()),
    }
    return [f"{name}= " + " ".join(f"{value:.9g}" for value in values) for name, values in (features | own).items()]


def weight_lines(weights: Weights, moses2: bool = False) -> list[str]:
    return lines_of(
        weights, moses2, {"TranslationModel1": [weights.glue, weights.copy, weights.lm_unknown][: 2 + moses2]}
    )


def configs(
    model: Exported, config: Callable[[Exported, str, str, bool], list[str]], table: str, probing_options: str
) -> Files:
    """For Moses, and for Moses2 with the table as text and as a binary."""
    make_probing = (
        f"# First run: CreateProbingPT {probing_options}--log-prob --num-scores {len(model.weights.rules)} "
        f"--input-pt {model.path(table)} --output-dir {model.path(_PROBING)}"
    )
    return {
        CONFIG: config(model, "PhraseDictionaryMemory", table, False),
        "moses2.ini": config(model, "PhraseDictionaryMemory", table, True),
        "moses2-probing.ini": [make_probing, *config(model, "ProbingPT", _PROBING, True)],
    }


def table_line(model: Exported, kind: str, number: int, scores: int, table: str) -> str:
    options = f"input-factor=0 output-factor=0 table-limit={_NO_LIMIT}"
    return f"{kind} name=TranslationModel{number} num-features={scores} path={model.path(table)} {options}"


def feature_lines(model: Exported, kind: str, table: str, own: list[str], moses2: bool) -> list[str]:
    lm = f"KENLM name=LM0 factor=0 path={model.path(LM)} order={model.lm_order}" + ("" if moses2 else " oov-feature=1")
    return ["UnknownWordPenalty", "WordPenalty", table_line(model, kind, 0, len(model.weights.rules), table), *own, lm]


def config_of(model: Exported, added_score: float, sections: Sections) -> list[str]:
    return [
        f"# Scores are mtpipe's plus {added_score:.6f}.",
        f"# TranslationModel0 has: {' '.join(model.weights.rules)}",
        *(str(line) for name, lines in sections.items() for line in ("", f"[{name}]", *lines)),
    ]


def files(model: Exported) -> Files:
    return configs(model, _config, GRAMMAR, "--scfg ") | {
        GLUE: _glue(model, scores=2),
        _GLUE_2: _glue(model, scores=3),
        WEIGHTS: weight_lines(model.weights),
    }


def _config(model: Exported, kind: str, table: str, moses2: bool) -> list[str]:
    glue = table_line(model, "PhraseDictionaryMemory", 1, 2 + moses2, _GLUE_2 if moses2 else GLUE)
    sections: Sections = {
        "search-algorithm": [3],
        "inputtype": [3],
        "input-factors": [0],
        "non-terminals": ["X"],
        "mapping": ["0 T 0", "1 T 1"],
        "max-chart-span": [model.max_span, 1000],
        "cube-pruning-pop-limit": [model.pop_limit],
        **({} if moses2 else {"rule-limit": [_NO_LIMIT]}),
        "feature": feature_lines(model, kind, table, [glue], moses2),
        "weight": weight_lines(model.weights, moses2),
    }
    return config_of(model, model.weights.boundary_score, sections)


def _glue(model: Exported, scores: int) -> list[str]:
    def rule(side: str, lhs: str, links: str, *values: float) -> str:
        written = " ".join(f"{math.exp(value):.9g}" for value in values[:scores])
        return f"{side} [X] ||| {side} [{lhs}] ||| {written} ||| {links} ||| 0"

    return [
        rule("<s>", GOAL, "0-0", 0, 0, 0),
        rule(f"[X][{GOAL}] </s>", GOAL, "0-0 1-1", 0, 0, 0),
        *(rule(f"[X][{GOAL}] [X][{label}]", GOAL, "0-0 1-1", 1, 0, 0) for label in model.labels),
        *(rule(word, "X", "0-0", 0, 1, unknown) for word, unknown in model.copies.items()),
    ]
