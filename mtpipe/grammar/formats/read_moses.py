"""Reading the moses.ini of a chart model or a phrase-based one."""

from collections import Counter, defaultdict
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mtpipe.grammar.formats.given import LONGEST_SPAN, Given, Line, Phrases, Table, config_lines
from mtpipe.grammar.formats.moses import UNKNOWN_PENALTY
from mtpipe.grammar.phrase.reordering import DISTORTION, NEXT, POPS_PER_LIMIT, PREVIOUS, REORDERING, WIDTH
from mtpipe.text.reading import read_lines

Sections = dict[str, list[Line]]  # each starts with its heading

_PHRASE_SEARCHES, _CHART_SEARCHES = ("0", "1"), ("3", "5", "6")
_TEXT_TABLES = ("PhraseDictionaryMemory", "PhraseDictionaryScope3", "RuleTable")
_BINARY_TABLES = ("ProbingPT", "PhraseDictionaryOnDisk", "PhraseDictionaryCompact")
_LANGUAGE_MODELS = ("KENLM", "SRILM", "IRSTLM")
_UNSUPPORTED = ("weight-file", "drop-unknown", "alternate-weight-setting", "source-label-overlap", "placeholder-factor")
_UNSUPPORTED_FOR_PHRASES = ("monotone-at-punctuation", "early-distortion-cost")
# The parts of a reordering model's type. The first two say how it was trained, and decode alike.
_REORDERING_TYPE = {"wbe", "phrase", "msd", "fe", "allff", "unidirectional", "backward", "forward", "bidirectional"}
_DIRECTIONS = {"forward": range(NEXT, WIDTH), "bidirectional": range(WIDTH)}
_DEFAULT_SPAN, _DEFAULT_POP_LIMIT = 20, 1000
_PEEK = 1000  # lines, among which a glue table has a rule for <s>


class _Feature(NamedTuple):
    line: Line
    kind: str
    name: str
    options: dict[str, str]
    given: list[float] | None

    def weights(self, count: int) -> list[float]:
        if self.given is None or len(self.given) != count:
            raise self.line.error(f"{self.name} needs {count} weight{'s' * (count != 1)}. Correct [weight]")
        return self.given

    def option(self, name: str) -> str:
        if name not in self.options:
            raise self.line.error(f"{self.kind} needs {name}=. Add it")
        return self.options[name]


def read(path: Path) -> Given:
    sections = _sections(path)
    features, pop_limit = _features(sections), _number(sections, "cube-pruning-pop-limit", _DEFAULT_POP_LIMIT)
    given, tables, counted = Given("moses", [path], max_chain=0, pop_limit=pop_limit), [], []
    if _is_phrase_based(sections):
        given.phrases, given.pop_limit = _phrases(sections, features), pop_limit // POPS_PER_LIMIT
    for feature in features:
        line, kind, name, options, _ = feature
        if any(options.get(key, "0") != "0" for key in ("factor", "input-factor", "output-factor")):
            raise line.unsupported("factors")
        if kind in _TEXT_TABLES:
            tables.append(feature)
        elif kind in _LANGUAGE_MODELS:
            given.set_lm(line, feature.option("path"))
            counts_unknown = options.get("oov-feature", "0").lower() in ("1", "true", "yes")
            given.lm, given.lm_unknown, *_ = *feature.weights(1 + counts_unknown), 0
        elif kind == "WordPenalty":
            given.word = -feature.weights(1)[0]
        elif kind == "UnknownWordPenalty":
            given.copy = UNKNOWN_PENALTY * (1 if feature.given is None else feature.weights(1)[0])
        elif kind == "PhrasePenalty":
            given.rule_weights[name] = feature.weights(1)[0]
            counted.append(name)
        elif kind in _BINARY_TABLES:
            raise line.error(f"{kind} is a binary table. Name the text that it was made from, as {_TEXT_TABLES[0]}")
        elif not (given.phrases and kind in ("Distortion", "LexicalReordering")):
            raise line.unsupported(f"the feature function {kind}")
    given.copy += sum(given.rule_weights[name] for name in counted)
    for feature, span in _mapped(sections, tables):
        file, scores = feature.line.file(feature.option("path")), feature.line.whole(feature.option("num-features"))
        is_glue = not given.phrases and any(line.startswith("<s> [") for line in islice(read_lines(file), _PEEK))
        given.tables.append(Table(file, f"{feature.name}_", span, is_glue, scores, tuple(counted)))
        given.rule_weights |= {f"{feature.name}_{k}": weight for k, weight in enumerate(feature.weights(scores))}
    if sections["unknown-lhs"]:
        given.notes.append("A copied word is labelled X: mtpipe does not use [unknown-lhs].")
    return given


def _sections(path: Path) -> Sections:
    sections, name = defaultdict[str, list[Line]](list), ""
    for line in config_lines(path):
        line = line._replace(text=line.text.partition("#")[0].strip())
        heading = line.text.startswith("[") and line.text.endswith("]")
        name = line.text[1:-1] if heading else name
        if not (heading and sections[name]):
            sections[name].append(line)
    for line in sections["ttable-file"]:
        raise line.error("this is the config of Moses before version 2. Run Moses' convert-moses-ini-to-v2.perl on it")
    for name in _UNSUPPORTED + _UNSUPPORTED_FOR_PHRASES * _is_phrase_based(sections):
        if sections[name] and sections[name][-1].text not in ("0", "false"):
            raise sections[name][0].unsupported(f"[{name}]")
    return sections


def _number(sections: Sections, name: str, default: int) -> int:
    return next((line.whole(line.text) for line in sections[name][1:]), default)


def _is_phrase_based(sections: Sections) -> bool:
    for line in sections["search-algorithm"][1:]:
        if line.text not in _PHRASE_SEARCHES + _CHART_SEARCHES:
            raise line.error("mtpipe takes phrase-based models, with 0 or 1 here, and string-to-tree or Hiero, with 3")
        return line.text in _PHRASE_SEARCHES
    return True


def _phrases(sections: Sections, features: list[_Feature]) -> Phrases:
    limit, weights = _number(sections, "distortion-limit", -1), dict.fromkeys((DISTORTION, *REORDERING), 0.0)
    found = Phrases(limit if 0 <= limit < LONGEST_SPAN else LONGEST_SPAN, weights, None, range(0))
    for feature in features:
        if feature.kind == "Distortion":
            weights[DISTORTION] -= feature.weights(1)[0]
        elif feature.kind == "LexicalReordering":
            parts = set(feature.option("type").split("-"))
            if found.reordering:
                raise feature.line.unsupported("a second reordering model")
            if not {"msd", "fe"} <= parts <= _REORDERING_TYPE or "default-scores" in feature.options:
                raise feature.line.unsupported("this reordering model: its own is wbe-msd-bidirectional-fe")
            columns = next((_DIRECTIONS[part] for part in parts & _DIRECTIONS.keys()), range(PREVIOUS, NEXT))
            weights.update(zip(REORDERING[columns.start : columns.stop], feature.weights(len(columns)), strict=True))
            table = Table(feature.line.file(feature.option("path")), "", scores=len(columns))
            found = found._replace(reordering=table, directions=columns)
    return found


def _features(sections: Sections) -> list[_Feature]:
    weights = {line.text.partition("=")[0].strip(): line for line in sections["weight"][1:]}
    features, unnamed = [], Counter[str]()
    for line in sections["feature"][1:]:
        kind, *arguments = line.text.split()
        options = dict(argument.partition("=")[::2] for argument in arguments)
        name = options.get("name") or f"{kind}{unnamed[kind]}"
        unnamed[kind] += "name" not in options
        written = weights.pop(name, None)
        values = list(map(written.real, written.text.partition("=")[2].split())) if written else None
        features.append(_Feature(line, kind, name, options, values))
    for name, line in weights.items():
        raise line.error(f"{name} is not in [feature], and mtpipe reads no sparse features from Moses. Take it out")
    return features


def _mapped(sections: Sections, tables: list[_Feature]) -> list[tuple[_Feature, int]]:
    """The table of each decoding path, and its span limit."""
    spans, mapped = [line.whole(line.text) for line in sections["max-chart-span"][1:]], []
    for number, line in enumerate(sections["mapping"][1:]):
        *path, step, table = ["", *line.text.split()]
        if step != "T" or (path[1:] or ["0"]) != [str(number)]:
            raise line.error("mtpipe takes one translation step on each path. Write them as 0 T 0, 1 T 1 and so on")
        if not 0 <= line.whole(table) < len(tables):
            raise line.error(f"[feature] has no table number {table}. Correct it")
        mapped.append((tables[line.whole(table)], spans[number] if number < len(spans) else _DEFAULT_SPAN))
    return mapped
