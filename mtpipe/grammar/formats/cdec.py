"""cdec's config, weights and glue."""

from mtpipe.grammar.formats.exported import GLUE, GRAMMAR, LM, WEIGHTS, Exported, Files, Weights, named_lines
from mtpipe.grammar.formats.spelling import GOAL
from mtpipe.lm.model import LN_10

CONFIG = "cdec.ini"
COMMAND = "cdec -c {config}"


def weight_lines(weights: Weights) -> list[str]:
    own = {"LanguageModel": weights.lm * LN_10, "LanguageModel_OOV": weights.lm_unknown, "Glue": weights.glue}
    own |= {} if weights.lattice is None else {"LatticeCost_0": weights.lattice}
    return named_lines(own | {"PassThrough": weights.copy, "WordPenalty": -weights.word * LN_10} | weights.rules)


def files(model: Exported) -> Files:
    config = [
        "formalism=scfg",
        f"grammar={model.path(GRAMMAR)}",
        f"scfg_extra_glue_grammar={model.path(GLUE)}",
        "scfg_no_hiero_glue_grammar=true",
        f"goal={GOAL}",
        "add_pass_through_rules=true",
        f"scfg_max_span_limit={model.max_span}",
        f"cubepruning_pop_limit={model.pop_limit}",
        "feature_function=WordPenalty",
        f"feature_function=KLanguageModel {model.path(LM)}",
        f"weights={model.path(WEIGHTS)}",
    ]
    glue = [f"[{GOAL}] ||| [{label},1] ||| [1] ||| Glue=0" for label in model.labels]
    glue += [f"[{GOAL}] ||| [{GOAL},1] [{label},2] ||| [1] [2] ||| Glue=1" for label in model.labels]
    return {CONFIG: config, GLUE: glue, WEIGHTS: weight_lines(model.weights)}
