"""Joshua's config, weights and glue."""

from mtpipe.grammar.formats.exported import GLUE, GRAMMAR, LM, WEIGHTS, Exported, Files, Weights, named_lines
from mtpipe.grammar.formats.spelling import GOAL
from mtpipe.lm.model import LN_10

CONFIG = "joshua.config"
COMMAND = "joshua -c {config}"
OOV_PENALTY = -100


def weight_lines(weights: Weights) -> list[str]:
    own = {"lm_0": weights.lm * LN_10, "lm_0_oov": weights.lm_unknown, "tm_glue_0": weights.glue}
    own |= {"OOVPenalty": weights.copy / OOV_PENALTY, "WordPenalty": -weights.word * LN_10}
    return named_lines(own | weights.rules)


def files(model: Exported) -> Files:
    config = [
        f"# Scores are mtpipe's plus {model.weights.boundary_score:.6f}.",
        f"tm = thrax -owner pt -maxspan {model.max_span} -path {model.path(GRAMMAR)}",
        f"tm = thrax -owner glue -maxspan -1 -path {model.path(GLUE)}",
        "feature-function = StateMinimizingLanguageModel -lm_type kenlm -oov_feature true "
        f"-lm_order {model.lm_order} -lm_file {model.path(LM)}",
        "feature-function = OOVPenalty",
        "feature-function = WordPenalty",
        "default-non-terminal = X",
        f"goal-symbol = {GOAL}",
        f"pop-limit = {model.pop_limit}",
        "mark-oovs = false",
        "output-format = %s",
        "",
        *weight_lines(model.weights),
    ]
    sides = {"<s>": 0, f"[{GOAL},1] </s>": 0} | {f"[{GOAL},1] [{label},2]": -1 for label in model.labels}
    glue = [f"[{GOAL}] ||| {side} ||| {side} ||| {cost}" for side, cost in sides.items()]
    return {CONFIG: config, GLUE: glue, WEIGHTS: weight_lines(model.weights)}
