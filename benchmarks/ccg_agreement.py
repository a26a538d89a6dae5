"""Checks derived supertags, and the combinators, against the Parallel Meaning Bank.

    python benchmarks/ccg_agreement.py FOLDER [--half dev|test] [--errors N] [--trees FILE]

FOLDER holds pmb.words.gz, pmb.supertags.gz and pmb.derivations.gz. The odd lines (dev) were looked at while the rules
were written; the even lines (test) are for reporting. Trees come from the built-in parser.
With --trees, it also labels that file of trees, one a line, and reports the labels' number, coverage and CPU time.
"""

import argparse
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain, product
from pathlib import Path
from typing import get_args

import numpy as np
import pyarrow as pa

from mtpipe.syntax.ccg.categories import BACKWARD, FORWARD, MARKS, canonical, outermost, plain
from mtpipe.syntax.ccg.derive import supertags
from mtpipe.syntax.ccg.labels import Scheme, label_spans
from mtpipe.syntax.parser import Parser
from mtpipe.syntax.penn import read_trees
from mtpipe.syntax.spans import X
from mtpipe.text.reading import read_lines

STEP = re.compile(r"\bt\(\S+, '(?:\\.|[^'\\])*', \[.*?\]\)|(\w+)\((\S+), |\)")


def from_prolog(text: str) -> str:
    r"""`s:dcl\np` as `S[dcl]\NP`."""
    atoms = re.sub(r"(?<![:\w])(?!conj)\w+", lambda atom: atom[0].upper(), text)
    return canonical(re.sub(r":(\w+)", r"[\1]", atoms)) or X


def seven_features(category: str) -> str:
    return re.sub(r"\[(?!(dcl|b|to|ng|pt|pss|adj)\])\w+\]", "", category)


def without_noun_arguments(category: str) -> str:
    """The bank lets nouns take PP arguments, which CCGbank and our rules do not."""
    return seven_features(category).replace("(N/PP)", "N").replace("N/PP", "N")


def context(category: str) -> str:
    return plain(f"{outermost(category, BACKWARD)}_{outermost(category, FORWARD)}")


def constituents(derivation: str) -> Iterator[tuple[int, int, str]]:
    """The first token, the length and the category of each binary step."""
    position, opened = 0, []
    for step in STEP.finditer(derivation):
        if step[1]:
            opened.append((position, step[1], step[2]))
        elif step[0] != ")":
            position += 1
        else:
            start, rule, category = opened.pop()
            if rule not in ("ccg", "lx"):
                yield start, position - start, from_prolog(category)


def show(name: str, hits: list[bool]) -> None:
    print(f"  {name:58}{100 * np.mean(hits):5.1f}% of {len(hits):,}")


def check_supertags(sentences: list[str], gold: list[list[str]], errors: int) -> None:
    trees, words = read_trees(list(chain(*Parser.load(None).parse_lines(sentences, "en", tokenized=True))))
    tokens = zip(chain(*words.to_pylist()), chain(*gold), chain(*supertags(trees, words).to_pylist()), strict=True)
    triples = [(word, theirs, ours) for word, theirs, ours in tokens if theirs not in MARKS]
    views: dict[str, Callable[[str], str]] = {
        "exactly": str,
        "in the seven derived features": seven_features,
        "also taking N/PP as N": without_noun_arguments,
        "without features": plain,
        "in the contextual label, without features": context,
    }
    print("Derived supertags that agree, punctuation left out")
    for name, view in views.items():
        show(name, [view(theirs) == view(ours) for _, theirs, ours in triples])
    examples = {(seven_features(theirs), ours): word for word, theirs, ours in triples}
    confusions = Counter(
        (seven_features(theirs), ours) for _, theirs, ours in triples if seven_features(theirs) != ours
    )
    for (theirs, ours), count in confusions.most_common(errors):
        print(f"{count:6}  {theirs}  derived as  {ours}  ({examples[theirs, ours]})")


def check_combinators(derivations: list[str], gold: list[list[str]]) -> None:
    tags = pa.array(gold)
    offsets = tags.offsets.to_numpy().astype(np.int64)
    labels = label_spans(tags, offsets, max(map(len, gold)), "supertag", features=True)
    pairs = [
        (category, labels.names[labels.table[first + start, length - 1]])
        for first, derivation in zip(offsets[:-1], derivations, strict=True)
        for start, length, category in constituents(derivation)
    ]
    print("Constituents of the bank's derivations, labelled from its own supertags")
    show("that get a category", [ours != X for _, ours in pairs])
    show("that get the bank's", [ours == theirs for theirs, ours in pairs])
    show(
        "that get the bank's, or N for its NP",
        [ours == theirs or (ours, theirs) == ("N", "NP") for theirs, ours in pairs],
    )


def measure(path: Path, max_span: int = 10) -> None:
    trees, words = read_trees(list(read_lines(path)))
    started = time.process_time()
    tags = supertags(trees, words)
    seconds, tokens = time.process_time() - started, tags.flatten()
    print(f"{len(tokens):,} tokens, {len(tokens.unique()):,} distinct supertags, derived in {seconds:.1f} s")
    offsets = tags.offsets.to_numpy().astype(np.int64)
    spans = sum(np.maximum(np.diff(offsets) - extra, 0).sum() for extra in range(max_span))
    for scheme, features in product(get_args(Scheme), (True, False)):
        started = time.process_time()
        labels = label_spans(tags, offsets, max_span, scheme, features)
        seconds, share = time.process_time() - started, np.count_nonzero(labels.table) / spans
        print(f"  {scheme}, {features=}: {len(labels.names):,} labels, on {share:.0%} of spans, in {seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--half", choices=["dev", "test"], default="test")
    parser.add_argument("--errors", type=int, default=0, help="how many of the commonest disagreements to list")
    parser.add_argument("--trees", type=Path)
    arguments = parser.parse_args()
    sentences, tags, derivations = (
        list(read_lines(arguments.folder / f"pmb.{name}.gz"))[arguments.half == "test" :: 2]
        for name in ("words", "supertags", "derivations")
    )
    gold = [[from_prolog(tag) for tag in line.split()] for line in tags]
    check_supertags(sentences, gold, arguments.errors)
    check_combinators(derivations, gold)
    if arguments.trees:
        measure(arguments.trees)


if __name__ == "__main__":
    main()
