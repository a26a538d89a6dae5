"""Reading a cdec.ini."""

from pathlib import Path

from mtpipe.core.errors import InputError
from mtpipe.grammar.formats.given import Given, Line, Table, config_lines
from mtpipe.lm.model import LN_10

_UNNAMED = "PhraseModel_"
_DEFAULT_SPAN = 10
_UNSUPPORTED = ("per_sentence_grammar_file", "coarse_to_fine_beam_prune", "cmph_perfect_feature_hash")
_LATER_PASSES = ("weights2", "weights3", "feature_function2", "feature_function3")
_WEIGHT_FILES = ("weights", "weights.txt", "weights.final")  # for a config that leaves them to the option -w


def read(path: Path) -> Given:
    options = [line._replace(text=line.text.partition("#")[0]).option() for line in config_lines(path)]
    weights_file = _weights_file(path, [line.file(value) for line, key, value in options if key == "weights"])
    weights = dict(line.weight() for line in config_lines(weights_file))
    given, span = Given("cdec", [path, weights_file], rule_weights=weights, glue=weights.get("Glue", 0)), _DEFAULT_SPAN
    for line, key, value in options:
        is_on = value.lower() not in ("false", "0", "no", "off")
        match key:
            case "formalism" if value.lower() != "scfg":
                raise line.error(f"mtpipe takes formalism=scfg only, not {value}")
            case "grammar" | "scfg_extra_glue_grammar":
                given.tables.append(Table(line.file(value), _UNNAMED, is_glue=key != "grammar"))
            case "scfg_no_hiero_glue_grammar":  # cdec sees only that such a switch is there, whatever its value
                given.glue = None
            case "add_pass_through_rules":
                given.copy_all, given.copy = True, weights.get("PassThrough", 0)
            case "scfg_max_span_limit":
                span = line.whole(value)
            case "scfg_default_nt":
                given.default_label = value
            case "cubepruning_pop_limit":
                given.pop_limit = line.whole(value)
            case "feature_function":
                _add_feature(given, line, *value.split())
            case _ if is_on and key in (*_UNSUPPORTED, *_LATER_PASSES, "add_extra_pass_through_features"):
                raise line.unsupported(key)
    given.tables = [table._replace(max_span=span) for table in given.tables]
    return given


def _weights_file(config: Path, named: list[Path]) -> Path:
    for path in [*named, *(config.with_name(name) for name in _WEIGHT_FILES)]:
        if path.is_file():
            return path
    raise InputError(f"{config} names no weights. Add the line weights=FILE, or put a file `weights` beside it.")


def _add_feature(given: Given, line: Line, kind: str = "", *arguments: str) -> None:
    weights, rest, name = given.rule_weights, list(arguments), "LanguageModel"
    if kind == "WordPenalty":
        given.word = -weights.get(kind, 0) / LN_10
    elif kind == "KLanguageModel":
        if "-n" in rest[:-1]:
            name = rest.pop(rest.index("-n") + 1)
            rest.remove("-n")
        if len(rest) != 1:
            raise line.error("mtpipe takes KLanguageModel with a file and, at most, -n NAME. Correct the line")
        given.set_lm(line, rest[0])
        given.lm, given.lm_unknown = weights.get(name, 0) / LN_10, weights.get(f"{name}_OOV", 0)
    else:
        raise line.unsupported(f"the feature function {kind}")
