import re

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.core.errors import InputError
from mtpipe.syntax.parser import Parser
from mtpipe.syntax.penn import read_trees
from mtpipe.syntax.semantics.lexicon import MOVES, Step, Trigger, read_lexicon
from mtpipe.syntax.semantics.modality import _triggers, find_modality
from mtpipe.syntax.trees import Trees
from mtpipe.text.tokens import tokenize
from tests.syntax.plain_trees import show, trees_of


@pytest.fixture(scope="module")
def marked():
    parser = Parser.load()

    def marked(line, *lexicons):
        words = tokenize([line], "en")
        marks = find_modality(parser.parse(words), words, read_lexicon(lexicons))
        found = zip(words.flatten().take(marks.start).to_pylist(), marks.kind.to_pylist(), strict=True)
        return " ".join(f"{word}/{kind}" for word, kind in found)

    return marked


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("They must have been seen.", "must/TrigRequire seen/TargRequire"),
        ("She has to leave now.", "has/TrigRequire leave/TargRequire"),
        ("They allowed him to stay.", "allowed/TrigPermit stay/TargPermit"),
        ("She can't pay.", "can/TrigAble 't/TrigNegation pay/TargNOTAble"),
        ("He doesn't want to go.", "'t/TrigNegation want/TrigWant go/TargNOTWant"),
        ("We plan to build a house.", "plan/TrigIntend build/TargIntend"),
        ("You must try to sleep.", "must/TrigRequire try/TrigTry sleep/TargTry"),
        ("They failed to reach it.", "failed/TrigSucceed reach/TargNOTSucceed"),
        ("They did not fail to reach it.", "not/TrigNegation fail/TrigSucceed reach/TargSucceed"),
        ("I think that he left.", "think/TrigBelieve left/TargBelieve"),
        ("He never came.", "never/TrigNegation came/TargNegation"),
        ("The plan has a flaw.", ""),
    ],
)
def test_triggers_and_their_targets(marked, line, expected):
    assert marked(line) == expected


def test_a_sentence_without_a_tree_has_none():
    assert not len(find_modality(Trees.missing(1), pa.array([["must", "not"]]), read_lexicon()).start)


def test_the_users_lexicon_adds_and_overrules(marked, tmp_path):
    (path := tmp_path / "more.toml").write_text(
        'patterns.subject = "up:VP previous:NP last:PRP"\n'
        'triggers = [{ modality = "Dare", words = ["Dared"], targets = ["clause"] },\n'
        '            { modality = "Duty", words = ["must"], targets = ["subject"] }]'
    )
    assert marked("He dared to ask.", str(path)) == "dared/TrigDare ask/TargDare"
    assert marked("We must go.", str(path)) == "We/TargDuty must/TrigDuty"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('patterns.p = "sideways:NP"', "not a step"),
        ('patterns.p = "up:("', "not a regular expression"),
        ('patterns.p = "up:N{99999999999}"', "not a regular expression"),
        ('triggers = [{ modality = "A", words = ["a"], targets = ["nowhere"] }]', "no pattern 'nowhere'"),
        ('triggers = [{ modality = "A", word = ["a"] }]', "unknown key"),
        ("triggers = [", "not valid TOML"),
    ],
)
def test_a_wrong_lexicon_is_refused(tmp_path, text, message):
    (tmp_path / "more.toml").write_text(text)
    with pytest.raises(InputError, match=f"more.toml.*{message}"):
        read_lexicon([str(tmp_path / "more.toml")])


STEPS = st.builds(
    Step, st.integers(0, len(MOVES) - 1), st.booleans(), st.sampled_from(["A", "S|A", ".*"]).map(re.compile)
)


@given(trees_of(["A", "B"], ["w"], ["S", "VP"]), st.lists(STEPS, max_size=4))
def test_patterns_agree_with_a_plain_walk(tree, pattern):
    trees, words = read_trees([show(tree)] * 2)
    count = trees.nodes.offsets[1]
    parent, start = trees.nodes.parent[:count].tolist(), trees.nodes.start

    def follow(node):
        for step in pattern:
            while True:
                children, siblings = ([n for n in range(count) if parent[n] == p] for p in (node, parent[node]))
                near = {
                    "up": [parent[node]] if node else [],
                    "down": children,
                    "last": children[::-1],
                    "next": [n for n in siblings if n > node],
                    "previous": [n for n in siblings if n < node][::-1],
                }[MOVES[step.move]]
                near = [n for n in near if step.labels.fullmatch(trees.labels[trees.nodes.label[n]])]
                if not (near or step.repeats):
                    return -1
                node = near[0] if near else node
                if not (near and step.repeats):
                    break
        return -1 if node in parent else start[node]

    expected = np.array([follow(node) for node in range(count) if node not in parent])
    target = _triggers(trees, words, [Trigger("M", ["w"], re.compile(".*"), [pattern], False, False)])[1]
    assert target.tolist() == [*expected, *np.where(expected < 0, -1, expected + len(expected))]
