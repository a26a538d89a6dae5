"""Operations on grammars agree with enumeration."""

import math
from collections import Counter

import pytest

from mtpipe import automata
from mtpipe.automata import LimitError, best, determinize, info, intersect, parse, parse_tree
from mtpipe.automata.shaping import state_totals
from mtpipe.core.errors import InputError
from tests.automata import plain
from tests.automata.plain import close, derivations, for_seeds, language, loaded, random_grammar, rules_of, summed


def listed(found):
    return [(plain.nested(item), math.exp(score)) for item, score, _ in found]


@pytest.mark.parametrize("strings", [False, True])
@pytest.mark.parametrize("cyclic", [False, True])
def test_the_best_are_those_of_enumeration(strings, cyclic):
    def check(rng, semiring):
        rules = random_grammar(rng, strings, cyclic)
        wanted = derivations(rules, least=1e-5 * cyclic)
        found = listed(best(loaded(rules, semiring), len(wanted) + (not cyclic) or 1))
        found = [pair for pair in found if pair[1] > 1e-5 * cyclic]
        assert [weight for _, weight in found] == close(sorted((weight for _, weight, _ in wanted), reverse=True))
        assert summed(found) == close(summed(wanted))

    for_seeds(30, check)


def test_counts_totals_yields_and_pruning():
    def check(rng, semiring):
        rules = random_grammar(rng)
        grammar, every = loaded(rules, semiring), derivations(rules)
        assert [info(grammar)[name] for name in ("derivations", "trees")] == [len(every), len(summed(every))]
        total = summed(((0, weight) for _, weight, _ in every), semiring)[0]
        assert math.exp(state_totals(grammar)[grammar.start]) == close(total)
        yields = summed((plain.leaves(tree), weight) for tree, weight, _ in every)
        assert summed(listed(best(grammar, len(every), yields=True))) == close(yields)
        least = max(weight for _, weight, _ in every) / math.e
        kept = {rule for _, weight, used in every if weight >= least for rule in used}
        weights = [rule.weight for rule in rules_of(automata.prune(grammar, 1))]
        assert weights == close([rules[rule].weight for rule in sorted(kept)])

    for_seeds(30, check)


def test_pruning_with_cycles():
    def check(rng, semiring):
        rules = random_grammar(rng, cyclic=True)
        if top := best(loaded(rules)):
            kept = {rule for *_, used in derivations(rules, least=top[0].weight / math.e**4) for rule in used}
            assert automata.prune(loaded(rules, semiring), 4).rules == len(kept)

    for_seeds(30, check)


def test_determinising_sums_each_trees_weights():
    def check(rng, semiring):
        rules = random_grammar(rng)
        wanted = summed(derivations(rules), semiring)
        found = derivations(rules_of(determinize(loaded(rules, semiring))))
        assert len(found) == len(wanted) and summed(found) == close(wanted)

    for_seeds(60, check)


def test_determinising_with_cycles_is_right_or_stops():
    outcomes = Counter()

    def check(rng, semiring):
        rules = [rule for rule in random_grammar(rng, cyclic=True, states=2) if not isinstance(rule.rhs, plain.Call)]
        rules += [plain.Rule(state, None, ("a",), 0.2) for state in ("s0", "s1")]
        try:
            made = determinize(loaded(rules, semiring), 2000)
        except LimitError as error:
            assert "2,000 rules" in str(error)
            return outcomes.update(["stopped"])
        outcomes.update(["ended"])
        found = listed(best(made, 30))
        assert len(summed(found)) == len(found)
        assert dict(found) == close({tree: plain.weight_of(rules, tree, semiring) for tree, _ in found})
        made_rules = rules_of(made)
        for tree, _ in listed(best(loaded(rules), 5)):
            assert plain.weight_of(made_rules, tree) == close(plain.weight_of(rules, tree, semiring))

    for_seeds(40, check)
    assert outcomes["stopped"] and outcomes["ended"] > 10


def test_cycles_of_chain_rules_are_summed():
    grammar = parse("a\na -> b # 0.5\nb -> a # 0.5\nb -> b # 0.25\na -> X # 0.5\nb -> Y # 0.25")
    assert language(determinize(grammar)) == close({("X",): 0.75, ("Y",): 0.25})
    assert info(grammar)["derivations"] == math.inf and info(grammar)["trees"] == 2
    with pytest.raises(InputError, match="makes a weight infinite"):
        determinize(parse("a\na -> b\nb -> a\na -> X"))


def test_intersection_multiplies_weights():
    sizes = []

    def check(rng, semiring):
        one = random_grammar(rng)
        other = [rule for rule in random_grammar(rng, cyclic=True, states=2) if not isinstance(rule.rhs, plain.Call)]
        for label, arity in plain.SYMBOLS:
            children = (plain.Call(rng.choice(["s0", "s1"])) for _ in range(arity))
            other += [plain.Rule("s0", None, (label, *children), 0.5), plain.Rule("s1", None, ("a",), 0.5)]
        weights = summed(derivations(one), semiring)
        wanted = {tree: weight * plain.weight_of(other, tree, semiring) for tree, weight in weights.items()}
        pair = loaded(one, semiring), loaded(other, semiring)
        found = language(determinize(intersect(*pair[:: rng.choice([1, -1])])))
        assert found == close({tree: weight for tree, weight in wanted.items() if weight})
        sizes.append(len(found))

    for_seeds(40, check)
    assert sum(sizes) > 80


@pytest.mark.parametrize("strings", [False, True])
@pytest.mark.parametrize("cyclic", [False, True])
def test_parsing_keeps_the_derivations_of_a_string(strings, cyclic):
    def check(rng, semiring):
        rules, least, spell = random_grammar(rng, strings, cyclic), 1e-5 * cyclic, tuple if strings else plain.leaves
        every = derivations(rules, least=least)
        for string in [spell(rng.choice(every)[0]) if every else (), ("a", "b"), ("c",)]:
            found = derivations(rules_of(intersect(loaded(rules, semiring), string)), least=least)
            wanted = [one for one in every if spell(one[0]) == string]
            assert len(found) == len(wanted) and summed(found) == close(summed(wanted))

    for_seeds(20, check)


def test_samples_follow_the_weights():
    grammar = parse("q\nq -> A(r) # 1\nq -> b # 2\nr -> c # 3\nr -> d # 5")
    found = automata.sample(grammar, 4000, seed=1)
    shares = {tree: count / 4000 for tree, count in Counter(tree for tree, _ in listed(found)).items()}
    assert shares == pytest.approx({("b",): 0.2, ("A", ("c",)): 0.3, ("A", ("d",)): 0.5}, abs=0.03)
    assert dict(listed(found)) == close(language(grammar))
    assert str(found) == str(automata.sample(grammar, 4000, seed=1))
    assert len(automata.sample(parse("q\nq -> A(q q)\nq -> b\nq -> c"), 50, seed=1)) == 50


def test_totals_with_cycles():
    assert math.exp(state_totals(parse("q\nq -> A(q q) # 0.75\nq -> b # 0.25"))[0]) == close(1 / 3)
    assert state_totals(parse("q\nq -> A(q q)\nq -> b"))[0] == math.inf


def test_a_cycle_that_improves_has_no_best_and_one_that_does_not_has():
    with pytest.raises(InputError, match="none is the best"):
        best(parse("q\nq -> A(r) # 3\nr -> B(q) # 0.5\nq -> c"))
    found = best(parse("q\nq -> A(r) # 10\nr -> B(q) # 0.1\nq -> c"), 2)
    assert set(str(found).split("\n")) == {"c # 1", "A(B(c)) # 1"}


def test_a_huge_best_tree_is_refused(monkeypatch):
    monkeypatch.setattr("mtpipe.automata.limits.MEMORY", 1 << 20)
    grammar = parse("\n".join(["q0", *(f"q{n} -> A(q{n + 1} q{n + 1})" for n in range(80)), "q80 -> b"]))
    with pytest.raises(LimitError, match="limit of 1 MB"):
        best(grammar)


def test_a_tree_nested_ten_thousand_deep():
    text = "A(" * 10_000 + "b" + ")" * 10_000
    tree, grammar = parse_tree(text), parse("q\nq -> A(q) # 0.1\nq -> b # 0.1")
    renamer = parse("q\nq.A(x0:) -> B(q.x0) # 0.1\nq.b -> b # 0.1")
    assert str(tree) == text and automata.draw(tree).count("<text") == 10_001
    both = determinize(intersect(grammar, tree))
    assert str(best(both)) == str(best(parse(automata.dumps(both)))) == f"{text} # 1e-10001"
    assert best(both)[0].score == close(10_001 * math.log(0.1)) and info(both)["trees"] == 1
    output = best(automata.apply(tree, renamer))[0].item
    assert str(output) == text.replace("A", "B")
    assert best(automata.apply(output, renamer, backward=True))[0].item == tree
    assert automata.train(renamer, [(tree, output)], iterations=1, by="state").automaton.score[0] > -1e-3
    assert str(automata.compose(parse(f"q\nq.{text} -> {text}"), renamer)).count("B(") == 10_000
    assert automata.sample(both)[0].item == tree
