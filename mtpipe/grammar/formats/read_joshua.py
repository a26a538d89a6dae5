"""Reading a joshua.config."""

import re
from pathlib import Path

from mtpipe.grammar.formats.given import Given, Line, Table, config_lines
from mtpipe.grammar.formats.joshua import OOV_PENALTY
from mtpipe.lm.model import LN_10

_LANGUAGE_MODELS = ("LanguageModel", "StateMinimizingLanguageModel")
_UNSUPPORTED = ("fuzzymatching", "constrainparse", "useposlabels", "sourceannotations", "segmentoovs", "parse")
_FLAG = re.compile(r"-[a-zA-Z]\S+")


def read(path: Path) -> Given:
    given, lines = Given("joshua", [path], copy=0, copy_all=True), list(config_lines(path))
    pairs = [line.option() for line in lines if "=" in line.text]
    options = [(line, re.sub(r"[-_]", "", key).lower(), value) for line, key, value in pairs]
    weights = given.rule_weights
    for line, key, value in options:
        if key == "weightsfile":
            given.files.append(line.file(value))
            for name, weight in map(Line.weight, config_lines(given.files[-1])):
                weights[name] = weights.get(name, 0) + weight
    weights |= dict(line.weight() for line in lines if "=" not in line.text)

    counted: list[str] = []  # the owners of rules that PhrasePenalty counts
    for line, key, value in options:
        match key:
            case "tm":
                given.tables.append(_table(line, *value.split()))
            case "lm" if len(value.split()) == 6:  # the old form: type, order, three options, file
                _add_feature(given, line, counted, "LanguageModel", "-lm_file", value.split()[-1])
            case "featurefunction" | "lm":
                _add_feature(given, line, counted, *value.split())
            case "defaultnonterminal":
                given.default_label = value.removeprefix("[").removesuffix("]")
            case "trueoovsonly":
                given.copy_all = value.lower() != "true"
            case "poplimit":
                given.pop_limit = line.whole(value)
            case "search" if value != "cky":
                raise line.error("this is a phrase-based model, and mtpipe takes chart models only")
            case "oovlist":
                raise line.unsupported("oov-list")
            case "lowercase" if value.lower() == "true":
                given.notes.append("Joshua would make the input lower case. Give it in lower case.")
            case _ if key in _UNSUPPORTED and value.lower() == "true":
                raise line.unsupported(line.text)
    given.tables = [t._replace(counted_as=("PhrasePenalty",)) if t.prefix in counted else t for t in given.tables]
    if not any(table.is_glue for table in given.tables):
        given.glue = weights.get("tm_glue_0", 0)
    return given


def _flags(arguments: tuple[str, ...]) -> dict[str, str]:
    """`-key value` pairs, in which a value may be missing."""
    pairs = zip(arguments, (*arguments[1:], ""), strict=False)
    return {key[1:]: "" if _FLAG.match(value) else value for key, value in pairs if _FLAG.match(key)}


def _table(line: Line, kind: str = "", *arguments: str) -> Table:
    flags = _flags(arguments) or dict(zip(("owner", "maxspan", "path"), arguments, strict=False))
    if kind in ("moses", "phrase"):
        raise line.error("this is a phrase-based model, and mtpipe takes chart models only")
    if not all(map(flags.get, ("owner", "maxspan", "path"))):
        raise line.error("write a grammar as tm = thrax -owner pt -maxspan 20 -path FILE")
    span = line.whole(flags["maxspan"])
    return Table(line.file(flags["path"]), f"tm_{flags['owner']}_", span, span < 0 or flags["owner"] == "glue")


def _add_feature(given: Given, line: Line, counted: list[str], kind: str = "", *arguments: str) -> None:
    flags, weights = _flags(arguments), given.rule_weights
    if kind in _LANGUAGE_MODELS and "class_map" not in flags:
        if not flags.get("lm_file"):
            raise line.error("the language model has no file. Add -lm_file FILE")
        given.set_lm(line, flags["lm_file"])
        given.lm = weights.get("lm_0", 0) / LN_10
        given.lm_unknown = weights.get("lm_0_oov", 0) if "oov_feature" in flags else 0
    elif kind == "WordPenalty":
        given.word = weights.get(kind, 0) * (line.real(flags["value"]) if "value" in flags else -1 / LN_10)
    elif kind == "OOVPenalty":
        given.copy = weights.get(kind, 0) * OOV_PENALTY
    elif kind == "PhrasePenalty":
        counted.append(f"tm_{flags.get('owner', 'pt')}_")
    elif kind != "SourcePath":  # which is 0 for plain text
        raise line.unsupported(f"the feature function {' '.join((kind, *arguments))}")
