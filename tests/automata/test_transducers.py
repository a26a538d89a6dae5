"""Application agrees with enumeration, and composition with applying one transducer after the other."""

from collections import Counter

import pytest

from mtpipe.automata import LimitError, NotComposable, apply, best, compose, info, parse, parse_tree
from mtpipe.core.errors import InputError
from tests.automata import plain
from tests.automata.plain import (
    close,
    derivations,
    for_seeds,
    language,
    loaded,
    random_grammar,
    random_transducer,
    rules_of,
    summed,
    through,
)

TREES = plain.small_trees(2)


def any_transducer(rng, strings=False):
    return random_transducer(rng, strings, *(rng.random() < 0.5 for _ in range(3)))


@pytest.mark.parametrize("strings", [False, True])
def test_forward_to_trees_and_grammars(strings):
    def check(rng, semiring):
        rules, grammar, tree = any_transducer(rng, strings), random_grammar(rng, states=2), rng.choice(TREES)
        transducer = loaded(rules, semiring)
        assert language(apply(plain.tree_of(tree), transducer)) == close(through({tree: 1}, rules, semiring))
        wanted = through(summed(derivations(grammar), semiring), rules, semiring)
        assert language(apply(loaded(grammar, semiring), transducer)) == close(wanted)

    for_seeds(50, check)


def test_forward_through_a_cascade():
    def check(rng, semiring):
        first, second, tree = any_transducer(rng), any_transducer(rng, rng.random() < 0.5), rng.choice(TREES[:14])
        wanted = through(through({tree: 1}, first, semiring), second, semiring)
        assert language(apply(plain.tree_of(tree), loaded(first, semiring), loaded(second, semiring))) == close(wanted)

    for_seeds(40, check)


def test_forward_to_an_infinite_language():
    grammar = parse("q\nq -> S(a r)\nr -> F(r) # 0.5\nr -> b # 0.25")
    assert str(best(apply(grammar, parse("q\nq.S(x0: x1:F) -> T(q.x0)\nq.a -> c")))) == "T(c) # 0.25"
    with pytest.raises(InputError, match="not linear"):
        apply(grammar, parse("q\nq.S(x0: x1:) -> T(q.x1 q.x1)\nq.b -> c"))
    with pytest.raises(InputError, match="total weight is infinite"):
        apply(parse("q\nq -> S(r)\nr -> F(r r)\nr -> b"), parse("q\nq.S(x0:) -> T(c)"))


@pytest.mark.parametrize("strings", [False, True])
@pytest.mark.parametrize("stages", [1, 2])
def test_backward_weighs_each_input_as_forward_does(strings, stages):
    def check(rng, semiring):
        cascade = [random_transducer(rng, deleting=True)] * (stages - 1) + [any_transducer(rng, strings)]
        forward = {tree: {tree: 1} for tree in TREES[:: 1 if stages == 1 else 5]}
        for rules in cascade:
            forward = {tree: through(weights, rules, semiring) for tree, weights in forward.items()}
        outputs = sorted({output for weights in forward.values() for output in weights}, key=lambda o: (len(str(o)), o))
        if outputs:
            output = rng.choice(outputs[:30])
            transducers = (loaded(rules, semiring) for rules in cascade)
            given = output if strings else plain.tree_of(output)
            try:
                found = rules_of(apply(given, *transducers, backward=True, limit=5000))
            except LimitError:  # a cycle that copies and writes nothing has no grammar
                raise plain.TooMany from None
            weights = {tree: plain.weight_of(found, tree, semiring) for tree in forward}
            assert weights == close({tree: forward[tree].get(output, 0) for tree in forward})

    for_seeds(20, check)


def test_composition_is_right_or_refused():
    outcomes = Counter()

    def check(rng, semiring):
        strings, is_closed = rng.random() < 0.3, rng.random() < 0.6
        first, second = any_transducer(rng), (random_transducer if is_closed else any_transducer)(rng, strings)
        if rng.random() < 0.2:
            first = list({(rule.state, rule.lhs[0]): rule._replace(weight=1) for rule in first}.values())
            first = [rule for rule in first if not isinstance(rule.lhs, plain.Variable)]
        try:
            both = rules_of(compose(loaded(first, semiring), loaded(second, semiring)))
        except NotComposable:
            assert not is_closed
            return outcomes.update(["refused"])
        outcomes.update(["closed" if is_closed else "lucky"])
        for tree in rng.sample(TREES[:20], 4):
            wanted = through(through({tree: 1}, first, semiring), second, semiring)
            assert through({tree: 1}, both, semiring) == close(wanted)

    for_seeds(100, check)
    assert len(outcomes) == 3


@pytest.mark.parametrize(
    ("rule", "why"),
    [
        ("q.F(x0:) -> G(q.x0 q.x0)", "not linear"),
        ("q.F(x0:) -> a", "deleting"),
        ("q.F(F(x0:)) -> q.x0", "extended"),
        ("q.x0: -> F(q.x0)\nq.F(x0:) -> q.x0", "cycle of rules that read nothing"),
    ],
)
def test_a_refusal_names_the_property(rule, why):
    first = parse("q\nq.F(x0:) -> F(q.x0)\nq.a -> a # 0.5\nq.a -> F(a) # 0.5")
    with pytest.raises(NotComposable, match=why):
        compose(first, parse(f"q\n{rule}\nq.a -> a"))


def test_what_is_written_without_a_choice_may_be_copied():
    both = compose(parse("q\nq.F(x0:) -> H(q.x0)\nq.a -> b"), parse("q\nq.H(x0:) -> G(q.x0 q.x0)\nq.b -> c # 0.5"))
    assert str(best(apply(parse_tree("F(a)"), both))) == "G(c c) # 0.25"


def test_the_class():
    def flags(rule):
        return [info(parse(f"q\n{rule}"))[name] for name in ("linear", "non-deleting", "extended")]

    assert flags("q.A(x0: x1:B) -> C(q.x1 q.x0)") == [True, True, False]
    assert flags("q.A(x0: B(x1:)) -> q.x1 q.x1") == [False, False, True]
