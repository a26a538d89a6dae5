"""Both derivations of one pair, and their rules over a corpus. Plain Python: training does not use it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, islice
from pathlib import Path
from typing import NamedTuple

from mtpipe.core.errors import InputError
from mtpipe.grammar.formalisms.adjoining import adjoin
from mtpipe.grammar.formalisms.steps import Part, Step, transduce
from mtpipe.grammar.ghkm.derivation import Derivation, Links, minimal_derivation, minimal_derivations
from mtpipe.grammar.ghkm.fragments import Fragment
from mtpipe.syntax.penn import read_trees, split_trees
from mtpipe.text.parallel import read_parallel
from mtpipe.text.reading import read_sentences

MAX_DEPTH, MAX_WORDS = 150, 250
_BLOCK = 500  # pairs
_UNDECODED = re.compile("[\ud800-\udfff]")  # what Python makes of stray bytes in an argument
_LINK = re.compile(r"([0-9]{1,9})-([0-9]{1,9})")


class ParsedPair(NamedTuple):
    source: str | Sequence[str]  # tokens, or a line that has spaces between them
    tree: str  # the target's, bracketed
    links: str | Links  # as in "0-0 1-2", source first


class PairExplanation(NamedTuple):
    transducer: list[Step]
    adjoining: list[Step]


class RuleCounts(NamedTuple):
    uses: int
    distinct: int
    auxiliary: int  # of the distinct rules
    seen_once: int
    nodes: float  # in the target tree of a distinct rule, on average, with gaps and feet but without words
    target_words: float
    source_words: float


class Formalisms(NamedTuple):
    pairs: int
    skipped: int  # further pairs, which have no derivation
    transducer: RuleCounts
    adjoining: RuleCounts


def explain_pair(source: str | Sequence[str], tree: str, links: str | Links) -> PairExplanation:
    """How each formalism derives tokenised source words and their target's bracketed tree, given links such as 0-1."""
    words, tree, links = _checked(source, tree, links)
    try:
        return _both(minimal_derivation(tree, words, links))
    except InputError as error:
        if not len(read_trees([tree])[0].nodes.label):
            raise InputError("This pair's tree is missing or malformed. Write it as in (NP (DT a) (NN cat)).") from None
        raise InputError(str(error).removeprefix("Pair 1: ")) from None


def _both(derivation: Derivation) -> PairExplanation:
    return PairExplanation(transduce(derivation), adjoin(derivation))


def _checked(source: str | Sequence[str], tree: str, links: str | Links) -> tuple[Sequence[str], str, Links]:
    words = source.split() if isinstance(source, str) else source
    if not words:
        raise InputError("This pair has no source words, or was dropped from training. Choose another.")
    if _UNDECODED.search("".join([tree, *words])):
        raise InputError("This pair is not valid UTF-8. Convert it, with iconv for one.")
    depth = max(accumulate(1 if mark == "(" else -1 for mark in re.findall("[()]", tree)), default=0)
    if depth > MAX_DEPTH or max(len(words), len(re.findall(r"[^\s()]\s*\)", tree))) > MAX_WORDS:
        raise InputError(f"This pair has over {MAX_WORDS} words a side or {MAX_DEPTH} levels. Give a shorter one.")
    return words, tree, list(_links(links)) if isinstance(links, str) else links


def _links(text: str) -> Links:
    for link in text.split():
        if not (match := _LINK.fullmatch(link)):
            raise InputError(f"{link[:30]!r} is not a link. Write links as in 0-0 1-2, source first.")
        yield int(match[1]), int(match[2])


def read_pairs(source: str | Path, trees: str | Path, links: str | Path) -> Iterator[ParsedPair]:
    """From files of tokenised sentences, of their targets' trees, and of links."""
    bracketed = (text for _, text in split_trees(read_sentences(trees), str(trees)))
    columns = [read_sentences(source), bracketed, read_sentences(links)]
    batches = read_parallel([str(source), str(trees), str(links)], columns)
    return chain.from_iterable(map(ParsedPair, *batch, strict=False) for batch in batches)


def _derivations(pairs: list[ParsedPair]) -> Iterator[Derivation]:
    usable = []
    for pair in pairs:
        with suppress(InputError):
            usable.append(_checked(*pair))
    if usable:
        sources, trees, links = zip(*usable, strict=True)
        yield from minimal_derivations(trees, sources, links)


def compare_formalisms(pairs: Iterable[ParsedPair]) -> Formalisms:
    """The number and size of the rules that each formalism takes from the same pairs."""
    counts = [Counter[tuple[Fragment, Fragment, bool]]() for _ in PairExplanation._fields]
    read, derived, remaining = 0, 0, iter(pairs)
    while block := list(islice(remaining, _BLOCK)):
        read += len(block)
        for derivation in _derivations(block):
            for rules, steps in zip(counts, _both(derivation), strict=True):
                rules.update((*step.trees, bool(step.sites)) for step in steps)
            derived += 1
    if not derived:
        raise InputError(
            f"None of the {read:,} pairs has a derivation. Explain one of them, with --line 1, to see why."
        )
    return Formalisms(derived, read - derived, *map(_summed, counts))


def parts_of(tree: Part) -> list[Part]:
    """In pre-order."""
    return [tree, *chain.from_iterable(map(parts_of, tree.children))] if isinstance(tree, Fragment) else [tree]


def _summed(rules: Counter[tuple[Fragment, Fragment, bool]]) -> RuleCounts:
    target, source = (
        Counter(isinstance(part, str) for rule in rules for part in parts_of(rule[:2][side])) for side in (0, 1)
    )
    sizes = (count / len(rules) for count in (target[False], target[True], source[True]))
    return RuleCounts(rules.total(), len(rules), sum(rule[2] for rule in rules), [*rules.values()].count(1), *sizes)
