"""`mtpipe parse`, `mtpipe train-parser` and `mtpipe train-tagger`."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mtpipe.cli.score import Flag


def parse(file: str | None = None, /, *, tokenized: Flag = False, model: str | None = None, lang: str = "en") -> None:
    """Parse sentences into bracketed trees, one a line, with ( as -LRB-.

    Parameters
    ----------
    file
        One sentence a line. By default, standard input.
    tokenized
        Split on white space only.
    model
        A model from `mtpipe train-parser`, instead of the English one.
    lang
        The language of that model, for the tokeniser.
    """
    from mtpipe.syntax.parser import Parser
    from mtpipe.text.reading import read_lines, stream_lines

    from_stdin = file is None or file == "-"
    lines = stream_lines(sys.stdin.buffer, "standard input") if from_stdin else read_lines(str(file))
    at_once = from_stdin and sys.stdin.isatty()
    for trees in Parser.load(model).parse_lines(lines, lang, tokenized=tokenized, line_by_line=at_once):
        print(*trees, sep="\n", flush=True)


def train_parser(
    *treebanks: str,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    extra: Annotated[tuple[str, ...], Parameter(negative="")] = (),
    dev: str | None = None,
    epochs: int | None = None,
    seed: int = 0,
) -> None:
    """Train a tagger and parser on Penn-style trees, in any language.

    Parameters
    ----------
    treebanks
        Files of bracketed trees. The parser takes its labels and conventions from them.
    output
        The model file to write, for `mtpipe parse --model` and the setting parse.model.
    extra
        A further treebank to learn from, whose conventions may differ. Repeat the option for several.
    dev
        Trees to report bracket F1 on after each epoch. They do not change the model.
    epochs
        Passes over the treebanks. By default, as many as the English model had.
    seed
        For the first weights, the order of sentences and dropout.
    """
    from mtpipe.syntax import training

    training.train_parser(treebanks, output, extra, dev, training.EPOCHS if epochs is None else epochs, seed)


def train_tagger(
    tagged: str,
    /,
    *,
    output: Annotated[Path, Parameter(name=["--output", "-o"])],
    plain: tuple[str, ...] = (),
    names: tuple[str, ...] = (),
    hold_out: int = 0,
    lang: str = "en",
    epochs: int | None = None,
    seed: int = 0,
) -> None:
    """Train a tagger of named entities, for the setting grammar.graft.model.

    Parameters
    ----------
    tagged
        CoNLL columns: a word and its BIO tag on each line, and a blank line after each sentence.
    output
        The model file to write.
    plain
        Raw text with its capitals, to self-train on. Repeat the option for several files.
    names
        A further gazetteer: a name, a tab and its kind on each line. Repeat the option for several.
    hold_out
        Leave out one document in so many, and report precision, recall and F1 on those.
    lang
        The language of the raw text, for the tokeniser.
    epochs
        Passes over the tagged text. By default, as many as the English model had.
    seed
        For the first weights, the order of sentences and dropout.
    """
    from mtpipe.syntax.semantics import training

    epochs = training.EPOCHS if epochs is None else epochs
    for case, scores in training.train_tagger(tagged, output, plain, names, hold_out, lang, epochs, seed).items():
        print(f"{case}:", ", ".join(f"{name} {value:.1f}" for name, value in scores.items()))
