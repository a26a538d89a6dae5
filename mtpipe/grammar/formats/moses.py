"""The configs, weights and glue of Moses and Moses2.

Moses copies only words that have no rule of their own, so the glue table also has a rule that copies each known word.
Moses2 has no feature for words that the LM lacks, so its glue table scores those copies itself.
"""

import math

from mtpipe.grammar.formats.exported import GLUE, GRAMMAR, LM, WEIGHTS, Exported, Files, Weights
from mtpipe.grammar.formats.spelling import GOAL

CONFIG = "moses.ini"
COMMAND = "moses -f {config}"
UNKNOWN_PENALTY = -100
_NO_LIMIT = 1_000_000  # 0 does not mean that everywhere
_GLUE_2, _PROBING = "glue.moses2", "probing"


def weight_lines(weights: Weights, moses2: bool = False) -> list[str]:
    unknown = [weights.lm_unknown]
    features = {
        "LM0": [weights.lm] + ([] if moses2 else unknown),
        "WordPenalty0": [-weights.word],
        "UnknownWordPenalty0": [(weights.copy + moses2 * weights.lm_unknown) / UNKNOWN_PENALTY],
        "TranslationModel0": list(weights.rules.values()),
        "TranslationModel1": [weights.glue, weights.copy] + (unknown if moses2 else []),
    }
    return [f"{name}= " + " ".join(f"{value:.9g}" for value in values) for name, values in features.items()]


def files(model: Exported) -> Files:
    in_memory, probing = ("PhraseDictionaryMemory", GRAMMAR), ("ProbingPT", _PROBING)
    make_probing = (
        f"# First run: CreateProbingPT --scfg --log-prob --num-scores {len(model.weights.rules)} "
        f"--input-pt {model.path(GRAMMAR)} --output-dir {model.path(_PROBING)}"
    )
    return {
        CONFIG: _config(model, *in_memory, moses2=False),
        "moses2.ini": _config(model, *in_memory, moses2=True),
        "moses2-probing.ini": [make_probing, *_config(model, *probing, moses2=True)],
        GLUE: _glue(model, scores=2),
        _GLUE_2: _glue(model, scores=3),
        WEIGHTS: weight_lines(model.weights),
    }


def _config(model: Exported, kind: str, table: str, moses2: bool) -> list[str]:
    options = f"input-factor=0 output-factor=0 table-limit={_NO_LIMIT}"
    features = [
        "UnknownWordPenalty",
        "WordPenalty",
        f"{kind} name=TranslationModel0 num-features={len(model.weights.rules)} path={model.path(table)} {options}",
        f"PhraseDictionaryMemory name=TranslationModel1 num-features={2 + moses2} "
        f"path={model.path(_GLUE_2 if moses2 else GLUE)} {options}",
        f"KENLM name=LM0 factor=0 path={model.path(LM)} order={model.lm_order}" + ("" if moses2 else " oov-feature=1"),
    ]
    sections: dict[str, list[str] | list[int]] = {
        "search-algorithm": [3],
        "inputtype": [3],
        "input-factors": [0],
        "non-terminals": ["X"],
        "mapping": ["0 T 0", "1 T 1"],
        "max-chart-span": [model.max_span, 1000],
        "cube-pruning-pop-limit": [model.pop_limit],
        **({} if moses2 else {"rule-limit": [_NO_LIMIT]}),
        "feature": features,
        "weight": weight_lines(model.weights, moses2),
    }
    return [
        f"# Scores are mtpipe's plus {model.weights.boundary_score:.6f}.",
        f"# TranslationModel0 has: {' '.join(model.weights.rules)}",
        *(str(line) for name, lines in sections.items() for line in ("", f"[{name}]", *lines)),
    ]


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
