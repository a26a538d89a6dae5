"""A model's rules as a transducer, and its decoding forests as grammars."""

import math
import re

import numpy as np
import pytest

from mtpipe import RuleBook, Translator, automata
from mtpipe.automata import best, determinize, symbol_of, text_of
from mtpipe.core.errors import InputError
from mtpipe.model.as_forest import decoding_forest
from mtpipe.model.as_transducer import grammar_transducer
from tests.automata.plain import close, summed
from tests.grammar.ghkm.conftest import system  # noqa: F401

SENTENCE = "kakko ga ookii neko o miru ."


def test_the_transducer_has_each_rule(system):  # noqa: F811
    transducer, book = grammar_transducer(system), RuleBook(system)
    lines = automata.dumps(automata.parse(automata.dumps(transducer))).splitlines()[2:]
    for number, line in enumerate(lines):
        rule, (text, weight) = book.rule(number), line.split(" # ")
        assert re.sub(r'q\.(?=x\d|\S+\()|"', "", text) == str(rule).replace('"', "")
        assert float(weight) == close(rule.probabilities["given_lhs"])
    trees = best(automata.apply(list(map(symbol_of, SENTENCE.split())), transducer, backward=True), 20)
    assert "the ( sees a big cat ." in [" ".join(map(text_of, tree.leaves())) for tree, *_ in trees]


def check_forest(translator, sentence):
    forest = automata.parse(automata.dumps(decoding_forest(translator, sentence, margin=2)))
    translation, (tree, score, _) = translator.nbest(sentence, 1)[0], best(forest)[0]
    assert score == pytest.approx(translation.score, abs=1e-3)
    assert translator.model.text.output([list(map(text_of, tree.leaves()))]) == [translation.text]
    count = automata.info(forest)["derivations"]
    every = summed((tree, math.exp(own - score)) for tree, own, _ in best(forest, count))
    found = best(determinize(forest), count)
    assert len(found) == len(every) and {tree: math.exp(own - score) for tree, own, _ in found} == close(every)
    assert (np.diff(found.scores) <= 0).all()


@pytest.mark.parametrize("sentence", [SENTENCE, 'neko 50% "a.b" #'])
def test_a_string_to_tree_forest(system, sentence):  # noqa: F811
    check_forest(Translator.load(system, ["decode.syntax_nbest=0"]), sentence)


def test_a_forest_without_fragments(project):
    translator = Translator.load(project / "work")
    check_forest(translator, " ".join((project / "test.tr").read_text(encoding="utf-8").split()[:4]))
    with pytest.raises(InputError, match="no trees"):
        grammar_transducer(translator)
    with pytest.raises(InputError, match="needs a sentence"):
        decoding_forest(translator, "")


def test_a_scale_that_would_overflow_is_refused():
    with pytest.raises(InputError, match="at most 1,000,000"):
        decoding_forest("any", "Ali", scale=1e308)
