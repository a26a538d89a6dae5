from itertools import islice

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.arrays import offsets_of
from mtpipe.syntax.ccg import labels
from mtpipe.syntax.ccg.derive import supertags
from mtpipe.syntax.penn import read_trees
from mtpipe.text.reading import read_lines
from tests.syntax.ccg.slow import best_labels

VERB, ADVERB = r"(S[dcl]\NP)/NP", r"(S\NP)\(S\NP)"
TAGS = rf"""NP N NP[expl] PP N/N NP/N PP/NP NP\NP (NP\NP)/NP {VERB} {ADVERB} ({ADVERB})/NP S[b]\NP S[dcl]\NP S/S
    (S[dcl]\NP)/(S[b]\NP) ((S[b]\NP)/PP)/NP (S[b]\NP)/NP (NP\NP)/(S[dcl]/NP) (NP/N)\NP (S[dcl]\S[dcl])\NP
    conj , .""".split()
sentences = st.lists(st.lists(st.sampled_from(TAGS), max_size=7), max_size=6)


def spans(rows, scheme="supertag", features=True, max_span=5, lengths=None):
    """For each sentence, each token's labels by length."""
    offsets = offsets_of(np.array(lengths or [len(row) for row in rows], np.int64))
    found = labels.label_spans(pa.array(rows, pa.list_(pa.string())), offsets, max_span, scheme, features)
    assert found.names[0] == "X" and len(set(found.names)) == len(found.names)
    assert found.table.shape == (offsets[-1], max_span) and found.table.dtype == np.int32
    named = [[found.names[label] for label in row] for row in found.table]
    return [named[offsets[i] : offsets[i + 1]] for i in range(len(rows))]


def label(text, scheme="supertag", features=True):
    return spans([text.split()], scheme, features, len(text.split()))[0][0][-1]


def assert_as_the_slow_chart(rows, max_span):
    for tags, found in zip(rows, spans(rows, max_span=max_span), strict=True):
        for start, length in np.ndindex(len(tags), max_span):
            span = tags[start : start + length + 1]
            assert found[start][length] in (best_labels(span) if len(span) > length else {"X"}), span


@pytest.mark.parametrize(
    ("text", "tags", "expected"),
    [
        ("He bought", f"NP {VERB}", "S[dcl]/NP"),
        ("from Ankara to Dublin", r"(NP\NP)/NP N (NP\NP)/NP N", r"NP\NP"),
        ("from Ankara to Dublin", r"(NP\NP)/NP NP (NP\NP)/NP NP", r"NP\NP"),
        ("He bought a ticket .", f"NP {VERB} NP[nb]/N N .", "S[dcl]"),
        ("bought a", f"{VERB} NP/N", r"(S[dcl]\NP)/N"),
        ("big dogs", "N/N N", "N"),
        ("does not", rf"(S[dcl]\NP)/(S[b]\NP) {ADVERB}", r"(S[dcl]\NP)/(S[b]\NP)"),
        ("ran fast", rf"S[dcl]\NP {ADVERB}", r"S[dcl]\NP"),
        ("it today", f"NP {ADVERB}", r"(S\NP)\((S\NP)/NP)"),
        ("and him", "conj NP", r"NP\NP"),
        ("cats , dogs and him", "N , N conj NP", "NP"),
        (", he", ", NP", "NP"),
        ("will gone", r"(S[dcl]\NP)/(S[b]\NP) S[pt]\NP", "X"),
        ("ticket the", "N NP/N", "X"),
    ],
)
def test_what_supertags_combine_to(text, tags, expected):
    assert label(tags) == expected, text


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        (VERB, "NP_NP"),
        (f"NP {VERB}", "X_NP"),
        (f"{VERB} NP", "NP_X"),
        ("N NP", "X_X"),
        (rf"({ADVERB})/NP N (S[dcl]\NP)/(S[b]\NP)", r"(S\NP)_(S[b]\NP)"),
    ],
)
def test_contextual_labels(tags, expected):
    assert label(tags, "contextual") == expected


def test_features_are_removed_after_they_have_decided():
    assert label(f"NP {VERB}", features=False) == "S/NP"
    assert label(r"(S[dcl]\NP)/(S[b]\NP) S[pt]\NP", features=False) == "X"
    assert label(r"(S[dcl]\NP)/(S[b]\NP)", "contextual", features=False) == r"NP_(S\NP)"


@given(sentences)
def test_the_chart_agrees_with_its_slow_twin(rows):
    assert_as_the_slow_chart(rows, 5)


def test_the_chart_agrees_on_real_sentences(shared):
    lines = list(islice(read_lines(shared / "bench/ur-en/train.trees.gz"), 0, 24_000, 300))
    assert_as_the_slow_chart(supertags(*read_trees(lines)).to_pylist(), 10)


@given(sentences, st.sampled_from(["supertag", "contextual"]))
def test_labels_do_not_depend_on_the_shard(rows, scheme):
    assert spans(rows, scheme) == [spans([row], scheme)[0] for row in rows]


def test_a_table_that_fills_up_is_replaced(monkeypatch):
    rows = [TAGS, TAGS[::-1]]
    expected = spans(rows)
    for capacity in (16, 32, 64):
        monkeypatch.setattr(labels, "FIRST_CAPACITY", capacity)
        assert spans(rows) == expected


@pytest.mark.parametrize("scheme", ["supertag", "contextual"])
@pytest.mark.parametrize("bad", [[], None, ["N"], ["N", "S/"], ["N", "(" * 5000 + "N" + ")" * 5000]])
def test_a_sentence_without_usable_supertags_is_all_x(scheme, bad):
    good = ["NP/N", "N"]
    before, failed, after = spans([good, bad, good], scheme, lengths=[2, 2, 2])
    assert failed == [["X"] * 5] * 2
    assert before == after == spans([good], scheme)[0] != failed
