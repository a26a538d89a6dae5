"""The `parse` and `train-parser` commands."""

import sys
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from mtpipe.cli.arguments import Encoding, Flag, Language, Place, Positive
lazy from mtpipe.syntax import training
lazy from mtpipe.syntax.parser import Parser
lazy from mtpipe.text.reading import read_sentences


def parse(
    file: Place = "-",
    /,
    *,
    tokenized: Flag = False,
    model: Place | None = None,
    lang: Language = "en",
    encoding: Encoding = "utf-8",
) -> None:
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
    encoding
        The input's encoding. The output is UTF-8.
    """
    lines, at_once = read_sentences(file, encoding), file == "-" and sys.stdin.isatty()
    for trees in Parser.load(model).parse_lines(lines, lang, tokenized=tokenized, line_by_line=at_once):
        print(*trees, sep="\n", flush=True)


def train_parser(
    *treebanks: Place,
    output: Annotated[Path, Parameter(alias="-o")],
    extra: list[Place] | None = None,
    dev: Place | None = None,
    epochs: Positive | None = None,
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
    training.train_parser(treebanks, output, extra or (), dev, training.EPOCHS if epochs is None else epochs, seed)
