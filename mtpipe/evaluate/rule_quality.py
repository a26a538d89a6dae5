"""How many string-to-tree rules survive automatic links and automatic trees (after Fossum, Knight and Abney 2008).

A rule is right if the same pair has it under the reference links and tree, and each occurrence is matched only once.
"""

import logging
from itertools import product
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from mtpipe.align.quality import read_gold
from mtpipe.core.arrays import I64, offsets_of, rows_of
from mtpipe.core.errors import InputError
from mtpipe.core.hashing import group
from mtpipe.core.ragged import Ragged
from mtpipe.core.settings.ghkm import MINIMAL, MOSES_GHKM, Ghkm
from mtpipe.grammar.compact import FRAGMENT, HEADER
from mtpipe.grammar.ghkm.extract import extract
from mtpipe.grammar.ghkm.shaping import shaped
from mtpipe.syntax.parser import Parser
from mtpipe.syntax.penn import read_trees, split_trees
from mtpipe.syntax.trees import Nodes, Trees
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT, Pairs
from mtpipe.text.reading import read_lines
from mtpipe.text.tokens import lengths_of, split
from mtpipe.text.vocabulary import encode

File = str | Path
RuleSet = Literal["minimal", "moses", "default"]
GOLD, AUTOMATIC = "gold", "automatic"
_RULE_SETS = {"minimal": MINIMAL, "moses": Ghkm(**MOSES_GHKM), "default": Ghkm()}
_BLOCK = 500  # pairs whose rules are held at a time
_LONGEST = 1000  # words

log = logging.getLogger(__name__)


class RuleScore(NamedTuple):
    links: str  # gold or automatic
    trees: str
    rules: int  # occurrences
    precision: float  # in percent
    recall: float
    f_score: float


def score_rules(
    source: File,
    target: File,
    *,
    gold_links: File | None = None,
    links: File | None = None,
    gold_trees: File | None = None,
    trees: File | None = None,
    gold_from: int | None = None,
    rules: RuleSet | Ghkm = "minimal",
) -> list[RuleScore]:
    """Scores each pairing of links and trees against the first, which is gold wherever gold is given.

    The texts are tokenised. Without `trees`, mtpipe's English parser gives the automatic ones.
    """
    if not ((gold_links and links) or (gold_trees and (gold_links or links))):
        raise InputError("Give gold links and automatic links, or gold trees and some links; best, give all three.")
    if not (settings := rules if isinstance(rules, Ghkm) else _RULE_SETS.get(rules)):
        raise InputError(f"There is no set of rules {rules!r}. Choose one of {', '.join(_RULE_SETS)}.")
    sides = [split(list(read_lines(path))) for path in (source, target)]
    _check_count(target, len(sides[1]), source, len(sides[0]))
    pairs = _numbered(*sides, source, target)
    files = (GOLD, gold_links, gold_from), (AUTOMATIC, links, 0)
    all_links = {name: _read_links(path, first, pairs, source) for name, path, first in files if path}
    all_trees = {GOLD: _read_trees(gold_trees, sides[1], target)} if gold_trees else {}
    all_trees[AUTOMATIC] = _read_trees(trees, sides[1], target) if trees else Parser.load().parse(sides[1]).to_arrow()

    usable = np.flatnonzero(lengths_of(next(iter(all_trees.values()))["label"]))
    counts = np.zeros((2, len(all_links) * len(all_trees)), np.int64)
    for start in range(0, len(usable), _BLOCK):
        rows = usable[start : start + _BLOCK]
        some = Pairs(rows, pairs.corpus[rows], pairs.source.take(rows), pairs.target.take(rows))
        counts += _match(some, [one.take(rows) for one in all_links.values()], list(all_trees.values()), settings)
    if not (wanted := int(counts[0, 0])):
        raise InputError("The reference links and trees give no rule. Check that they belong to these texts.")
    return [
        RuleScore(one, other, found, 100 * right / max(1, found), 100 * right / wanted, 200 * right / (found + wanted))
        for (one, other), found, right in zip(product(all_links, all_trees), *counts.tolist(), strict=True)
    ]


def _match(pairs: Pairs, all_links: list[Ragged], all_trees: list[pa.Table], settings: Ghkm) -> I64:
    """For each pairing: how many rules it gives, and how many of those the first gives too."""
    joined = shaped(Trees.from_arrow(pa.concat_tables(one.take(pairs.line) for one in all_trees)), settings)
    offsets, *columns = joined.nodes  # all the sets of trees, so that they number their labels alike
    rows, owners = [], []
    for number, (links, which) in enumerate(product(all_links, range(len(all_trees)))):
        nodes = Nodes(offsets[which * len(pairs.line) :], *columns)
        for batch in extract(pairs, links, nodes, settings, merge=False):
            rows.append(batch.part(HEADER, FRAGMENT).copied().to_bytes())
            owners.append(np.column_stack([batch.columns["line"], np.full(batch.rows.rows, number)]))
    line, pairing = np.vstack(owners).T
    same_pair = group(Ragged(np.arange(len(line) + 1), line.astype(np.int32)))
    rules = group(Ragged.from_bytes(pa.chunked_array(rows)), same_pair)
    counts = np.zeros((len(all_links) * len(all_trees), len(rules.first)), np.int64)
    np.add.at(counts, (pairing, rules.of_row), 1)
    return np.stack([counts.sum(1), np.minimum(counts, counts[0]).sum(1)])


def _check_count(path: File, count: int, other: File, expected: int) -> None:
    if count != expected:
        raise InputError(f"{path} has {count:,} sentences and {other} has {expected:,}. Give one for each pair.")


def _numbered(source: pa.ListArray, target: pa.ListArray, *paths: File) -> Pairs:
    sides = [encode(side, side.flatten().unique()) for side in (source, target)]
    for side, path in zip(sides, paths, strict=True):
        if len(long := np.flatnonzero(side.lengths() > _LONGEST)):
            raise InputError(f"{path}, line {long[0] + 1}: this has over {_LONGEST:,} words. Give a sentence a line.")
    return Pairs(np.arange(len(source)), np.zeros(len(source), np.int32), *sides)


def _read_links(path: File, first: int | None, pairs: Pairs, text: File) -> Ragged:
    """The sure links that are in range."""
    links = read_gold(path, first).sure
    _check_count(path, links.rows, text, len(pairs.line))
    row = rows_of(links.offsets)
    good = links.values >> LINK_SHIFT < pairs.source.lengths()[row]
    good &= links.values & LINK_MASK < pairs.target.lengths()[row]
    if len(bad := np.unique(row[~good])) > links.rows // 10:
        raise InputError(
            f"{path}, line {bad[0] + 1}: a link is out of range, as in {len(bad):,} of {links.rows:,} pairs. "
            "Links have the source first, and automatic ones count from 0."
        )
    if len(bad):
        log.warning(f"{path}: left out {np.sum(~good):,} links that are out of range, from line {bad[0] + 1} on.")
    return Ragged(offsets_of(np.bincount(row[good], minlength=links.rows)), links.values[good])


def _read_trees(path: File, target: pa.ListArray, text: File) -> pa.Table:
    numbered = list(split_trees(read_lines(path), str(path)))
    _check_count(path, len(numbered), text, len(target))
    trees, words = read_trees([tree for _, tree in numbered])
    found, expected = lengths_of(words), lengths_of(target)
    if len(wrong := np.flatnonzero((found > 0) & (found != expected))):
        at = wrong[0]
        raise InputError(
            f"{path}, line {numbered[at][0]}: this tree has {found[at]} words, and line {at + 1} of {text} has "
            f"{expected[at]}. Give the text with the tokens of the trees."
        )
    if failed := np.count_nonzero(found == 0):
        log.warning(f"{path}: {failed:,} of {len(found):,} trees are missing or malformed.")
    return trees.to_arrow()
