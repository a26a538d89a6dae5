"""Damaged files, made by a few edits to good ones. A reader gives a sound result or an InputError, and nothing else.

Lattices, automata and tables are damaged in the same way beside their other tests.
"""

import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtpipe.core.errors import InputError
from mtpipe.grammar.formats.configs import read_config
from mtpipe.model.conversion import convert
from mtpipe.syntax.ccg.categories import canonical, parts
from mtpipe.syntax.ccg.reading import read_supertags, split_supertags
from mtpipe.syntax.penn import read_trees, split_trees, write_trees
from mtpipe.syntax.semantics.bio import read_tags, split_tags
from mtpipe.text.links import GivenLinks
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT
from mtpipe.text.tokens import lengths_of
from tests.formats.test_import import CDEC, JOSHUA, MOSES, PHRASES

PIECES = [*"()[]<>/\\|-=,;019 \t\n\r\0é٣\u2028", "", "|||", "[X,1]", "[X]", "-NONE-", "<s>", "nan", "1e99", "9" * 300]
EDITS = st.lists(st.tuples(st.integers(0, 999), st.integers(0, 4), st.sampled_from(PIECES)), min_size=1, max_size=3)
MANY = settings(max_examples=200)


def damaged(text, edits):
    for place, length, new in edits:
        at = place * 7919 % (len(text) + 1)  # small numbers, which hypothesis prefers, reach all of the text
        text = text[:at] + new + text[at + length :]
    return text


def entries(split, text, edits):
    return [entry for _, entry in split(damaged(text, edits).split("\n"), "file")]


@MANY
@given(EDITS)
def test_trees(edits):
    with suppress(InputError):
        texts = entries(
            split_trees, "( (S (NP-1 (-NONE- *) (DT a))\n  (VP (VB -LRB-))))\n(ROOT (X (X b)))\n(())", edits
        )
        trees, words = read_trees(texts)
        roots = trees.nodes.parent < 0
        assert trees.nodes.end[roots].tolist() == [length for length in lengths_of(words) if length]
        assert (trees.nodes.start < trees.nodes.end).all() and len(write_trees(trees, words)) == len(texts)


@MANY
@given(EDITS)
def test_links(edits):
    lines = damaged("0-0 1-2 2-1\n\n1-1 0-2", edits).split("\n")
    lengths = np.full(len(lines), 3)
    with suppress(InputError):
        links, _ = GivenLinks(lines, np.arange(len(lines)), "file", lengths, lengths).read(0, False)
        assert links.rows == len(lines) and set(links.values >> LINK_SHIFT) | set(links.values & LINK_MASK) <= {0, 1, 2}


@MANY
@given(EDITS)
def test_categories(edits):
    if category := canonical(damaged(r"((S[dcl]\NP)/(S[b]\NP))/NP[nb]", edits)):
        assert all(canonical(part) == part for part in (category, *parts(category)[::2]) if part)


AUTO = "ID=1 PARSER=GOLD\n(<T S 0 2> (<L NP N N it NP>) (<L S\\NP V V runs S\\NP>) )"
TAGGED = [
    (split_supertags, read_supertags, AUTO),
    (split_supertags, read_supertags, "it|N|NP runs|V|S\\NP\n\na|b|N"),
    (split_tags, read_tags, "John B-PER\nruns O\n\nParis I-LOC\n"),
    (split_tags, read_tags, "B-PER I-PER O\nO B-LOC"),
]


@MANY
@given(st.sampled_from(TAGGED), EDITS)
def test_supertags_and_entities(kind, edits):
    split, read, text = kind
    with suppress(InputError):
        texts = entries(split, text, edits)
        tags, words = read(texts)
        assert len(tags) == len(texts) and lengths_of(tags).tolist() == lengths_of(words).tolist()


@pytest.mark.parametrize("files", [CDEC, MOSES, PHRASES, JOSHUA], ids=["cdec", "moses", "phrases", "joshua"])
@settings(max_examples=40)
@given(st.data(), EDITS)
def test_grammars_with_their_configs_and_weights(files, data, edits):
    chosen = data.draw(st.sampled_from(["rules", *(name for name in files if name != "lm")]))
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        for name, text in files.items():
            Path(folder, name).write_bytes((damaged(text, edits) if name == chosen else text).encode())
        (out := Path(folder, "out")).mkdir()
        assert convert(read_config(Path(folder, next(iter(files)))), out)["rules"] > 0
