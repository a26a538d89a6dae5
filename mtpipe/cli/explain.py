"""The `explain` commands."""

from dataclasses import asdict
from itertools import chain, islice
from json import dumps
from pathlib import Path

from cyclopts import App

from mtpipe.cli.arguments import Count, Flag, Overrides, Place, Positive, Text
from mtpipe.core.errors import InputError
lazy from mtpipe.grammar.formalisms.pairs import ParsedPair, compare_formalisms, explain_pair, read_pairs
lazy from mtpipe.model.training import training_pairs
lazy from mtpipe.report import formalisms
lazy from mtpipe.report.explanations import translation_text
lazy from mtpipe.workflow import explaining

app = App(name="explain")


@app.default
def explain(
    model: Place,
    sentence: str,
    /,
    *,
    lines: Count = 3,
    features: Flag = False,
    json: Flag = False,
    set: Overrides = (),
) -> None:
    """Show a translation's derivation, each rule's share of the score, and the training lines behind each rule.

    Parameters
    ----------
    model
        WORKDIR, WORKDIR:VARIANT, an exported model, or another toolkit's config. Only a work directory has the lines.
    sentence
        Raw text, in quotes.
    lines
        The most training lines to show for a rule.
    features
        Show each rule's features too.
    json
        Print one JSON object, with unrounded scores and all features.
    set
        KEY=VALUE, to change a decode setting.
    """
    found = explaining.explain(model, sentence, lines=lines, overrides=set)
    if json:
        rules = [
            vars(one) | {"rule": str(one.rule), "lines": [at._asdict() for at in one.lines]} for one in found.rules
        ]
        print(dumps(asdict(found) | {"rules": rules}, ensure_ascii=False))
    else:
        print(translation_text(found, features))


@app.command
def pair(
    *corpus: Place,
    line: Positive | None = None,
    limit: Positive | None = None,
    source: Text | None = None,
    tree: Text | None = None,
    links: Text | None = None,
    html: Path | None = None,
) -> None:
    """Derive a parsed, aligned pair as a tree transducer and as a tree-adjoining grammar, or compare them on a corpus.

    Parameters
    ----------
    corpus
        A work directory, or three files: tokenised source sentences, their targets' trees, and links.
    line
        The pair to derive, from 1. Without it, the rules of all pairs are counted.
    limit
        Count only the first so many pairs.
    source
        Instead of a corpus, one pair's source tokens.
    tree
        Its target's bracketed tree.
    links
        Its links, such as "0-0 1-2", source first.
    html
        Also write a page, with pictures, to this file.
    """
    if not corpus and source is not None and tree is not None and links is not None:
        pairs = iter([ParsedPair(source, tree, links)])
    elif len(corpus) in (1, 3) and source is tree is links is None:
        pairs = read_pairs(*corpus) if corpus[1:] else training_pairs(*corpus)
    else:
        raise InputError("Give a work directory, or the files SOURCE TREES LINKS, or --source, --tree and --links.")
    first = list(islice(pairs, line - 1, line) if line else islice(pairs, 2))
    if not first:
        raise InputError(f"There is no pair {line or 1:,}. Give an earlier --line, or a corpus that has it.")
    if first[1:]:
        counts = compare_formalisms(islice(chain(first, pairs), limit))
        text, page = formalisms.corpus_text(counts), formalisms.corpus_page(counts)
    else:
        try:
            found = explain_pair(*first[0])
        except InputError as error:
            raise InputError(f"{corpus[0]}, pair {line or 1:,}: {error}" if corpus else error) from None
        text, page = formalisms.pair_text(found), formalisms.pair_page(found) if html else ""
    if html:
        try:
            html.write_text(page, encoding="utf-8")
        except OSError as error:
            raise InputError(f"--html {html}: {error.strerror}. Name a file in a folder that exists.") from None
    print(text)
