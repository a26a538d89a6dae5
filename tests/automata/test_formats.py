"""Reading, writing and drawing."""

import random
from contextlib import suppress
from xml.etree import ElementTree

import pytest

from mtpipe import automata
from mtpipe.automata import Tree, best, dumps, parse, symbol_of, text_of
from mtpipe.core.errors import InputError
from tests.automata.plain import close, for_seeds, loaded, random_grammar, random_transducer, rules_of

WORDS = ["a.b", "#", "@1", "50%", '"', '""', 'a"b', "->", "*e*", "x0:", "(", "a b", "&quot;", "<i>&", "q0", "猫", "\n"]


def test_what_is_written_is_read_back():
    def check(rng, semiring):
        strings = rng.random() < 0.5
        rules = rng.choice([random_grammar(rng, strings), random_transducer(rng, strings, True, True, True)])
        automaton = loaded([rule._replace(tie=rng.randrange(3)) for rule in rules], semiring)
        again = parse(dumps(automaton), semiring=semiring)
        assert dumps(again) == dumps(automaton) and again.kind == automaton.kind
        assert [rule.weight for rule in rules_of(again)] == close([rule.weight for rule in rules])

    for_seeds(30, check)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("q\nq -> a\nq -> A(q)", "regular tree grammar"),
        ("q\nq->a", "regular tree grammar"),
        ("q\nq -> a\nq -> *e*", "context-free grammar"),
        ("% TYPE CFG\nq\nq -> a", "context-free grammar"),
        ("q % a -> b\n\n q.a -> b % c.d", "tree-to-tree transducer"),
        ('q\nq."a.b"(x0:"." x1:) -> q.x1 """ #1@2', "tree-to-string transducer"),
    ],
)
def test_the_shape_decides_the_kind(text, kind):
    assert parse(text).kind == kind


def test_trees_strings_and_weights():
    assert parse('A ("b c" d)') == Tree(("A", '"b c"', "d"), (2, 0, 0))
    assert (parse("a b"), parse("*e*"), parse("% TYPE STRING\na")) == (("a", "b"), (), ("a",))
    assert str(best(parse('q\nq -> "a" # 2.5e-5000\nq -> a # 0'), 2)) == '"a" # 2.5e-5000'


@pytest.mark.parametrize(
    ("text", "where", "why"),
    [
        ("q\nq -> A(b", "2, column 9", "still open"),
        ("q\n\nq -> é(b))", "3, column 10", "closes nothing"),
        ('q\nq -> A("b)', "2, column 8", "quote is not closed"),
        ("q\nq -> a # -1", "2, column 8", "not negative"),
        ("q\nq -> a # nan", "2, column 8", "a weight must be"),
        ("q\nq -> a @ x", "2, column 8", "a tie must be"),
        ("q\nq -> a\nq b", "3, column 4", "no ->"),
        ("q\nq -> A(b)\nq -> b c", "3, column 8", "one tree belongs"),
        ("q -> a\nq -> b", "1, column 1", "start state"),
        ("q\nq.A(x0:) -> q.x1", "2, column 13", "not on the left"),
        ("q\nq.A(x0: x0:) -> a", "2, column 5", "twice"),
    ],
)
def test_a_syntax_error_names_line_and_column(text, where, why):
    with pytest.raises(InputError, match=f"line {where}: .*{why}"):
        parse(text)


def test_any_text_gives_an_object_or_a_clear_error():
    rng, read = random.Random(0), 0
    seeds = ["q\nq -> A(r b) # 0.5 @ 1\nr -> q\nr -> c", "q\nq.A(x0:b x1:) -> B(q.x1 c) # 2\nq.x0: -> q.x0", "A(b c)"]
    seeds += ["q\nq -> r b\nr -> *e*", "q\nq.A(x0:) -> q.x0 b\nq.b -> *e*"]
    pieces = [*'()".:#@%\n \0\r-qé\ud800', "->", "*e*", "x0", "1e999", "0", "", "", '"""', "% TYPE RTG\n"]
    for _ in range(1500):
        text = rng.choice(seeds)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(pieces) + text[at + rng.choice([0, 0, 1, 4]) :]
        with suppress(InputError):
            found = parse(text, kind=rng.choice([None] * 9 + ["rtg", "cfg", "xr", "xrs", "tree", "string"]))
            if isinstance(found, automata.Automaton):
                read += 1
                automata.trim(found)
                try:
                    assert dumps(parse(dumps(found))) == dumps(found), text
                except InputError as error:
                    raise AssertionError(text) from error
    assert read > 100


@pytest.mark.parametrize("word", WORDS)
def test_a_word_stays_text(word):
    symbol = symbol_of(word)
    transducer = parse(f"q\nq.{symbol}(x0:{symbol}) -> {symbol}({symbol} r.x0)\nr.{symbol} -> {symbol}")
    grammar = parse(dumps(automata.apply(Tree((symbol,) * 2, (1, 0)), parse(dumps(transducer)))))
    tree = best(grammar)[0].item
    assert list(map(text_of, tree.labels)) == [word] * 3
    drawn = ElementTree.fromstring(automata.draw(tree)).findall("{*}text")
    assert [node.text for node in drawn] == [word.replace("\n", "\ufffd")] * 3
    assert len(ElementTree.fromstring(f"<div>{grammar._repr_html_()}</div>")) == 2


def test_encodings_and_compression(tmp_path):
    grammar = parse("q\nq -> A(猫 犬)")
    automata.write(grammar, path := tmp_path / "cat.gz", encoding="euc-jp")
    with pytest.raises(InputError, match="ascii cannot hold"):
        automata.write(grammar, path, encoding="ascii")
    assert dumps(automata.read_grammar(path, encoding="euc-jp")) == dumps(grammar)
    with pytest.raises(InputError, match="line 3: this is not utf-8"):
        automata.read(path)
