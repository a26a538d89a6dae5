import sys
from itertools import pairwise, product

import numpy as np
import pytest

from mtpipe.core.errors import InputError
from mtpipe.core.settings.graft import Graft
from mtpipe.syntax.semantics import training
from mtpipe.syntax.semantics.annotate import find_entities
from mtpipe.syntax.semantics.bio import split_tags
from mtpipe.syntax.semantics.entities import EntityTagger, _viterbi
from mtpipe.syntax.semantics.marks import Marks
from mtpipe.text.tokens import tokenize


def found(*lines, **settings):
    words = tokenize(lines, "en")
    marks, tokens = find_entities(words, Graft(**settings)), words.flatten().to_pylist()
    return [f"{' '.join(tokens[a:b])}/{kind}" for a, b, kind in zip(*marks[:2], marks.kind.to_pylist(), strict=True)]


@pytest.mark.parametrize("case", [str, str.lower])
def test_names_are_found_in_either_case(case):
    names = found(case("Yesterday Imran Khan flew from Lahore to London."), "", "the dog sleeps")
    assert names == [f"{case('Imran Khan')}/PER", f"{case('Lahore')}/LOC", f"{case('London')}/LOC"]


def test_dates_and_numbers():
    lines = "on 24th of January, 2009 at 5 pm", "it may cost $1999 or 3.5%", "one of two hundred in 1947", "may", "3"
    assert found(*lines) == [
        *("24th of January , 2009/DATE", "5 pm/TIME", "$ 1999/MONEY", "3.5 %/PERCENT"),
        *("two hundred/NUM", "1947/DATE", "3/NUM"),
    ]


def test_the_users_names_overrule_the_tagger(tmp_path):
    (tmp_path / "names").write_text("# ours\nLahore|blue widget\tPRODUCT\n")
    assert found("a Blue Widget from Lahore", names=[str(tmp_path / "names")]) == [
        "Blue Widget/PRODUCT",
        "Lahore/PRODUCT",
    ]
    (tmp_path / "names").write_text("Lahore LOC\n")
    with pytest.raises(InputError, match="names, line 1"):
        found("a", names=[str(tmp_path / "names")])


def test_viterbi_agrees_with_trying_every_sequence():
    rng = np.random.default_rng(0)
    scores, may_follow = rng.normal(size=(9, 3)).astype(np.float32), rng.random((3, 4)) < 0.6
    may_follow[0], offsets, tags = True, np.array([0, 4, 4, 9]), np.empty(9, np.int32)
    _viterbi(scores.copy(), offsets, may_follow, np.empty((9, 3), np.int32), tags)
    for first, end in pairwise(offsets):
        allowed = (
            p for p in product(range(3), repeat=end - first) if all(may_follow[b, a] for a, b in pairwise((-1, *p)))
        )
        assert tuple(tags[first:end]) == max(
            allowed, key=lambda p: sum(map(np.take, scores[first:end], p, strict=False))
        )


TAGGER = """
import sys
print("loading the model")
for line in sys.stdin:
    if "crash" in line: sys.exit(3)
    print(sys.argv[2].join(sys.argv[1].format(w, "B-X" if w.istitle() else "O") for w in line.split()), end=sys.argv[3])
"""


@pytest.mark.parametrize("layout", [("{0}/{1}", " ", "\n"), ("{1}", " ", "\n"), ("{0}\tNN\t{1}", "\n", "\n\n")])
def test_a_command_in_each_format_loses_only_the_sentence_that_it_fails_on(layout):
    command = [sys.executable, "-IS", "-c", TAGGER, *layout]
    assert found("Ali ( left )", "Bo will crash", "see Cy / Di", command=command) == ["Ali/X", "Cy/X", "Di/X"]


def test_a_useless_command_is_refused():
    with pytest.raises(InputError, match=r"grammar\.graft\.command gave no tags"):
        found("a b", command=[sys.executable, "-IS", "-c", "print('what is this?')"])


def test_columns_are_split_into_sentences():
    lines = ["-DOCSTART- -X- O", "", "Ali NNP B-PER", "a/b NN O", "", "", "x O"]
    assert list(split_tags(lines, "f")) == [(3, "Ali/B-PER a/b/O"), (6, ""), (7, "x/O")]
    with pytest.raises(InputError, match="f, line 2: these are not entity tags"):
        list(split_tags(["", "just some text"], "f"))


def test_naming_a_tagger_turns_its_switch_on():
    assert Graft(command=["t"]).entities and not Graft(command=["t"], entities=False).entities


def test_other_languages_need_their_own_taggers():
    assert Graft(entities=True).lacking("de", has_tags=True) == Graft(modality=True).lacking("en-GB", False) == []
    with pytest.raises(InputError, match="for English, not de"):
        Graft(entities=True).lacking("de", has_tags=False)


def test_a_trained_tagger_learns_and_repeats(tmp_path):
    document = "-DOCSTART- O\n\n" + "we O\nsaw O\nZork I-GAME\ntoday O\n\n" * 40
    (tmp_path / "tagged").write_text(document * 3)
    (tmp_path / "plain").write_text("They saw Zork.\nWe saw Zork again.\n")
    for name in "ab":
        scores = training.train_tagger(tmp_path / "tagged", tmp_path / name, [tmp_path / "plain"], hold_out=3)
    assert scores["lower"]["f1"] == 100
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert found("we saw zork today", model=str(tmp_path / "a")) == ["zork/GAME"]


def test_the_shipped_model_has_the_documented_score(shared):
    text, document = training._read(shared / "data" / "entities" / "wikigold.conll.gz")
    held = text.take(np.flatnonzero(document % 5 == 4))
    assert training.score_marks(Marks.from_tags(held.tags), EntityTagger.load().find(held.words))["f1"] > 56
