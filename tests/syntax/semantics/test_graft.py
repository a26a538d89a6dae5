import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.settings.grammar import Labelling
from mtpipe.syntax.labellers import LABELLERS, TargetSide, are_simple
from mtpipe.syntax.network.batches import token_offsets
from mtpipe.syntax.penn import read_trees, write_trees
from mtpipe.syntax.semantics.graft import graft, split_label
from mtpipe.syntax.semantics.marks import Marks, Phrases
from tests.syntax.plain_trees import leaves, show, trees_of

LISTS = pa.list_(pa.string())


def rows(marks):
    return list(zip(marks.start.tolist(), marks.end.tolist(), marks.kind.to_pylist(), strict=True))


def slow_spans(tags):
    spans = []
    for at, tag in enumerate(tags):
        if tag[0] in "IE" and at and tags[at - 1][0] in "BI" and tags[at - 1][2:] == tag[2:]:
            spans[-1] = (spans[-1][0], at + 1, tag[2:])
        elif tag != "O":
            spans.append((at, at + 1, tag[2:]))
    return spans


def slow_graft(tree, first, start, end, kind, root=False):
    label, below = tree
    fits = not root and (first, first + len(leaves(tree))) == (start, end)
    if isinstance(below, str):
        return f"{label}-{kind}" if fits else label, below
    bounds = np.cumsum([first, *(len(leaves(child)) for child in below)]).tolist()
    below = [slow_graft(child, at, start, end, kind) for child, at in zip(below, bounds, strict=False)]
    if (
        not fits
        and start in bounds
        and end in bounds
        and (high := bounds.index(end)) - (low := bounds.index(start)) > 1
    ):
        below[low:high] = [(f"NP-{kind}", below[low:high])]
    return f"{label}-{kind}" if fits else label, below


TAGS = st.sampled_from(["O", "B-P", "I-P", "I-P", "I-Q", "E-P", "S-Q"])


@given(st.lists(st.lists(trees_of(["A", "B"], ["w"], ["S", "VP"], 5), max_size=2), min_size=1, max_size=4), st.data())
def test_grafting_agrees_with_its_twin(forests, data):
    lengths = [len(leaves(("ROOT", forest))) or 3 for forest in forests]  # an empty one is a failed parse
    tags = [data.draw(st.lists(TAGS, min_size=length, max_size=length)) for length in lengths]
    expected = []
    for forest, own in zip(forests, tags, strict=True):
        tree = ("ROOT", forest)
        for span in slow_spans(own):
            tree = slow_graft(tree, 0, *span, root=True)
        expected.append(show(tree) if forest else "")
    trees, words = read_trees([show(("ROOT", forest)) for forest in forests])
    tags = pa.array(tags, LISTS)
    assert write_trees(graft(trees, token_offsets(tags), Marks.from_tags(tags)), words) == expected


@given(st.lists(st.lists(st.sampled_from("abA"), max_size=6)), st.sets(st.text("ab", min_size=1, max_size=3)))
def test_the_longest_phrases_win_and_come_back_from_their_tags(sentences, phrases):
    expected, first = [], 0
    for sentence in sentences:
        text = "".join(sentence).lower()
        for length in (3, 2, 1):
            for at in range(len(text) - length + 1):
                if text[at : at + length] in phrases:
                    expected.append((first + at, first + at + length, text[at : at + length]))
                    text = text[:at] + "_" * length + text[at + length :]
        first += len(text)
    words = pa.array(sentences, LISTS)
    found = Phrases.of({" ".join(phrase): phrase for phrase in phrases}).find(words).disjoint()
    assert rows(found) == sorted(expected) == rows(Marks.from_tags(found.to_tags(token_offsets(words))))


def test_a_sentence_without_tags_shifts_nothing():
    tags = pa.array([[], ["O", "B-creative-work", "I-creative-work"]], LISTS)
    assert rows(Marks.from_tags(tags, np.array([0, 4, 7]))) == [(5, 7, "creative_work")]


def test_samt_labels_keep_grafts_on_constituents_and_in_combinations_if_asked():
    trees, words = read_trees(["(S (NP (NNP King) (NNP Ali) (NNP Khan)) (VP (MD must) (VP (VB go))))"])
    side = TargetSide(token_offsets(words), words, trees, None, pa.array([["O", "B-PER", "I-PER", "O", "O"]]))

    def label(start, end, **settings):
        table, names = LABELLERS["samt"](side, 5, Labelling(graft={"entities": True, "modality": True} | settings))
        return names[table[start, end - start - 1]]

    assert [label(1, 3), label(3, 4), label(4, 5), label(1, 4)] == [
        "NP-PER",
        "MD-TrigRequire",
        "VP-TargRequire",
        "NP+MD",
    ]
    assert label(1, 4, combinations=True) == "NP-PER+MD-TrigRequire"
    assert label(1, 3, entities=False) == "NNP+NNP"
    assert are_simple(["NP-PER"]).all()
    assert [split_label(name)[1] for name in ("-LRB-", "-LRB--PER", "IN+NP-LOC", "@NP-PER")] == ["", "PER", "", ""]
