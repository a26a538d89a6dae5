import io
import logging
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mtpipe.cli.parse import parse, train_parser
from mtpipe.core.errors import InputError
from mtpipe.syntax.brackets import score_brackets
from mtpipe.syntax.parser import ENGLISH, Parser
from mtpipe.syntax.treebank import Treebank
from tests.syntax.plain_trees import leaves, phrases, read, words_of

TOKENS = [
    "the",
    "Cat",
    "doesn",
    "'t",
    "n",
    "(",
    ")",
    "a(b",
    "|||",
    "[X]",
    "<s>",
    '"',
    ".",
    ",",
    "-",
    "کتاب",
    "3.5",
    "😀",
]


@pytest.fixture(scope="module")
def parser():
    return Parser.load()


def analysis(parser, sentence):
    tree = read(parser.bracket([sentence.split()])[0])
    return phrases(tree)[1:], [tag for tag, _ in leaves(tree)]


@given(sentences=st.lists(st.lists(st.sampled_from(TOKENS), max_size=12), max_size=4))
def test_any_tokens_get_a_tree_over_exactly_them(parser, sentences):
    for tokens, line in zip(sentences, parser.bracket(sentences), strict=True):
        assert (words_of(read(line)) if line else []) == tokens
        assert line.startswith("(ROOT (") or not tokens


@pytest.mark.parametrize("sentence", ["the cat saw a dog .", "very"])
def test_a_very_long_line_is_one_tree(parser, sentence):
    tokens = sentence.split() * 600
    assert words_of(read(parser.bracket([tokens])[0])) == tokens


def test_a_plain_sentence(parser):
    assert parser.bracket([["The", "cat", "sat", "on", "the", "mat", "."]]) == [
        "(ROOT (S (NP (DT The) (NN cat)) (VP (VBD sat) (PP (IN on) (NP (DT the) (NN mat)))) (. .)))"
    ]


@pytest.mark.parametrize(
    ("ours", "penn"),
    [
        ("he doesn 't know , and i can 't say", "he does n't know , and i ca n't say"),
        ('she said " we won \'t go " .', "she said `` we wo n't go '' ."),
    ],
)
def test_ways_of_tokenising_give_one_analysis(parser, ours, penn):
    assert analysis(parser, ours) == analysis(parser, penn)


@pytest.mark.parametrize(
    ("fragment", "label"),
    [("government", "NP"), ("in the morning", "PP"), ("a well - known writer", "NP"), ("very beautiful", "ADJP")],
)
def test_fragments_are_phrases(parser, fragment, label):
    assert analysis(parser, fragment)[0][0] == (label, 0, len(fragment.split()))


def test_accuracy_and_that_scores_do_not_depend_on_the_batch(parser, shared):
    dev = Treebank.read([shared / "data/treebank/gum.dev.trees.gz"])
    assert score_brackets(dev.trees, parser.parse(dev.words)).f1 > 84
    sentences = dev.words.to_pylist()[:200]
    assert parser.bracket(sentences)[::5] == [parser.bracket([tokens])[0] for tokens in sentences[::5]]

    def states(words):
        """Those of the first sentence, bit for bit."""
        for batch, _, value in parser.tagger.run(words, np.empty(len(words.flatten()), np.int32)):
            if 0 in batch.first:
                return value.data[batch.first.argmin() :: batch.width][: len(words[0])]

    assert np.array_equal(states(dev.words[7:8]), states(dev.words[7:100]))


def test_the_recurrent_sums_cannot_leave_the_exact_range(parser):
    recurrent = [matrix for name, matrix in parser.tagger.weights.items() if name.endswith(".state")]
    assert len(recurrent) == 4 and max(np.abs(matrix).sum(axis=0).max() for matrix in recurrent) < 127


def test_a_string_is_not_a_sentence(parser):
    with pytest.raises(TypeError, match="list of tokens"):
        parser.parse(["Cats nap"])


def test_the_command_writes_a_line_for_each_line(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(b"He doesn't (yet).\r\n\n  \nCats")))
    parse()
    lines = capsys.readouterr().out.split("\n")
    assert [line and words_of(read(line)) for line in lines] == [
        ["He", "doesn", "'t", "(", "yet", ")", "."], "", "", ["Cats"], ""
    ]  # fmt: skip


def test_bad_models_are_refused(tmp_path):
    (tmp_path / "text").write_text("(S (A b))")
    (tmp_path / "cut").write_bytes(ENGLISH.read_bytes()[:100_000])
    np.savez(tmp_path / "other.npz", a=np.zeros(3))
    for name in ("text", "cut", "other.npz", "absent", ""):
        with pytest.raises(InputError, match=tmp_path.name):
            Parser.load(tmp_path / name)


def verb_last(rng):
    """A tree of a toy language with labels of its own."""

    def noun(case):
        adjective = rng.choice(["", "(Adj aka) ", "(Adj ao) "])
        return f"(KP (NomP {adjective}(Nom {rng.choice(['neko', 'inu', 'tori'])})) (K {case}))"

    return f"(ROOT (IP {noun('ga')} (VerbP {rng.choice(['', noun('o') + ' '])}(Verb miru))))"


def test_training_on_another_language(tmp_path, capsys, caplog):
    rng, bank, model = random.Random(0), tmp_path / "bank", tmp_path / "new folder/model"
    bank.write_text("\n".join(["(())", *(verb_last(rng) for _ in range(500))]))
    (tmp_path / "extra").write_text("(TITLE (NomP (Name tama) (Nom neko)))\n" * 20)
    with caplog.at_level(logging.INFO):
        train_parser(str(bank), output=model, extra=(str(tmp_path / "extra"),), dev=str(bank), epochs=7)
    assert "bracket F1 100.00" in caplog.text
    assert "TITLE" not in Parser.load(model).parse([["tama"]]).labels
    trees = [verb_last(rng) for _ in range(10)]
    (tmp_path / "text").write_text("".join(" ".join(words_of(read(tree))) + "\n" for tree in trees))
    parse(str(tmp_path / "text"), tokenized=True, model=str(model))
    assert capsys.readouterr().out.splitlines() == trees


@pytest.mark.parametrize("trees", ["(A b)", "(S (A b) (C d))"])
def test_training_is_repeatable_and_takes_the_smallest_treebank(tmp_path, trees):
    (tmp_path / "bank").write_text(trees)
    for name in "ab":
        train_parser(str(tmp_path / "bank"), output=tmp_path / name, epochs=2)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert words_of(read(Parser.load(tmp_path / "a").bracket([["x", "y"]])[0])) == ["x", "y"]


def test_training_refuses_mistakes_before_it_starts(tmp_path):
    (tmp_path / "text").write_text("Cats nap .\n")
    with pytest.raises(InputError, match="text is not a treebank"):
        train_parser(str(tmp_path / "text"), output=tmp_path / "model")
    for output in (tmp_path, tmp_path / "text/model"):
        with pytest.raises(InputError, match="Cannot write"):
            train_parser(str(tmp_path / "text"), output=output)
