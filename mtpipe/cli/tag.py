"""The `tag` and `train-tagger` commands."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

from mtpipe.cli.arguments import Count, Encoding, Language, Overrides, Place, Positive
lazy from mtpipe.model.tagging import SourceTagger
lazy from mtpipe.syntax.semantics import training
lazy from mtpipe.text.reading import read_sentences


def tag(
    model: Place,
    file: Place = "-",
    /,
    *,
    format: Literal["bio", "json"] = "bio",
    set: Overrides = (),
    encoding: Encoding = "utf-8",
) -> None:
    """Mark entities and modality in source text, with a model that was trained with grafts.

    Parameters
    ----------
    model
        WORKDIR, WORKDIR:VARIANT or an exported model.
    file
        Sentences, one a line, plain or compressed. The default is standard input.
    format
        A token, a tab and its BIO tag on each line, with a blank line after each sentence; or an object a sentence.
    set
        Override a decode setting, as KEY=VALUE, such as decode.pop_limit=1000.
    encoding
        The input's encoding. The output is UTF-8.
    """
    lines = read_sentences(file, encoding)
    for found in map(SourceTagger.load(model, set).tag, lines):
        if format == "json":
            print(json.dumps(asdict(found), ensure_ascii=False), flush=True)
        else:
            print(
                *(f"{token}\t{tag}\n" for token, tag in zip(found.tokens, found.tags, strict=True)), sep="", flush=True
            )


def train_tagger(
    tagged: Place,
    /,
    *,
    output: Annotated[Path, Parameter(alias="-o")],
    plain: list[Place] | None = None,
    names: list[Place] | None = None,
    hold_out: Count = 0,
    lang: Language = "en",
    epochs: Positive | None = None,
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
    epochs = training.EPOCHS if epochs is None else epochs
    found = training.train_tagger(tagged, output, plain or (), names or (), hold_out, lang, epochs, seed)
    for case, scores in found.items():
        print(f"{case}:", ", ".join(f"{name} {value:.1f}" for name, value in scores.items()))
