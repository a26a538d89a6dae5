"""The `tag` command."""

import json
import sys
from dataclasses import asdict
from typing import Annotated, Literal

from cyclopts import Parameter


def tag(
    model: str,
    file: Annotated[str, Parameter(allow_leading_hyphen=True)] = "-",
    /,
    *,
    format: Literal["bio", "json"] = "bio",
    set: list[str] | None = None,
    encoding: str = "utf-8",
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
    from mtpipe.model.tagging import SourceTagger
    from mtpipe.text.reading import read_lines, stream_lines

    lines = stream_lines(sys.stdin.buffer, "standard input", encoding) if file == "-" else read_lines(file, encoding)
    for found in map(SourceTagger.load(model, set or ()).tag, lines):
        if format == "json":
            print(json.dumps(asdict(found), ensure_ascii=False), flush=True)
        else:
            print(
                *(f"{token}\t{tag}\n" for token, tag in zip(found.tokens, found.tags, strict=True)), sep="", flush=True
            )
