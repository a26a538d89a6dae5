"""EM counts what enumeration counts, and its likelihood never falls."""

import math
from collections import Counter
from itertools import pairwise
from unittest.mock import Mock

import numpy as np
import pytest

from mtpipe.automata import corpus, normalize, parse, train
from mtpipe.core.errors import InputError
from mtpipe.workflow.automata_training import train_automaton
from tests.automata import plain
from tests.automata.plain import close, derivations, for_seeds, loaded, random_grammar, random_transducer


def group_of(rule, by):
    root = None if rule.lhs is None or isinstance(rule.lhs, plain.Variable) else rule.lhs[0]
    return rule.state, {"state": None, "joint": root, "conditional": repr(rule.lhs)}[by]


def normalized(rules, counts, by):
    totals = Counter()
    for rule, count in zip(rules, counts, strict=True):
        totals[group_of(rule, by)] += count
    pairs = ((rule, count, totals[group_of(rule, by)]) for rule, count in zip(rules, counts, strict=True))
    return [rule._replace(weight=count / total) if total else rule for rule, count, total in pairs]


def problem(rng, cyclic=False):
    """Rules, pairs of an input or None and an output, and the same as examples."""
    strings = rng.random() < 0.5
    if cyclic or rng.random() < 0.4:
        rules, inputs = random_grammar(rng, strings, cyclic), [None] * 4
    else:
        rules, inputs = random_transducer(rng, strings, True, True, True), rng.sample(plain.small_trees(2)[:30], 6)
    pairs = [(tree, rng.choice(found)[0]) for tree in inputs if (found := derivations(rules, tree, 1e-4 * cyclic))]
    if not pairs:
        raise plain.TooMany
    items = [(tree, output if strings else plain.text_of(output)) for tree, output in pairs]
    return rules, pairs, [(plain.text_of(tree), item) if tree else item for tree, item in items]


def test_a_step_agrees_with_enumeration():
    def check(rng, semiring):
        (rules, pairs, examples), by = problem(rng), rng.choice(["joint", "conditional", "state"])
        trained = train(loaded(rules, semiring), examples, iterations=1, by=by)
        rules, counts, likelihood = normalized(rules, [rule.weight for rule in rules], by), [0] * len(rules), 0
        for tree, output in pairs:
            found = [(weight, used) for made, weight, used in derivations(rules, tree) if made == output]
            found = [max(found)] if semiring == "tropical" else found
            total = sum(weight for weight, _ in found)
            likelihood += math.log(total)
            for weight, used in found:
                for rule in used:
                    counts[rule] += weight / total
        assert trained.log_likelihoods[0] == pytest.approx(likelihood) and not trained.skipped
        assert np.exp(trained.automaton.score).tolist() == close(
            [rule.weight for rule in normalized(rules, counts, by)]
        )

    for_seeds(40, check)


@pytest.mark.parametrize("cyclic", [False, True])
@pytest.mark.parametrize("ties", [False, True])
def test_the_likelihood_never_falls(ties, cyclic):
    def check(rng, semiring):
        (rules, _, examples), by = problem(rng, cyclic), rng.choice(["joint", "conditional", "state"])
        rules = [rule._replace(tie=rng.choice([0, 0, 1, 2]) * ties) for rule in rules]
        trained = train(loaded(rules, semiring), examples, iterations=5, by=by)
        assert all(after >= before - 1e-8 for before, after in pairwise(trained.log_likelihoods))
        weights, totals = np.exp(trained.automaton.score), Counter()
        for rule, weight in zip(rules, weights, strict=True):
            totals[group_of(rule, by)] += weight
        assert max(totals.values()) < 1 + 1e-9
        assert all(len(set(weights[trained.automaton.tie == tie])) <= 1 for tie in (1, 2))

    for_seeds(15, check)


def test_counts_go_round_a_cycle():
    """The loop is taken once on average, so half of the counts are its own."""
    trained = train(parse("% TYPE CFG\nq\nq -> q # 0.5\nq -> a # 0.25\nq -> b # 0.25"), ["a"], iterations=1)
    assert np.exp(trained.automaton.score).tolist() == close([0.5, 0.5, 0])
    assert trained.log_likelihoods == pytest.approx([math.log(0.5), 0], abs=1e-9)


def test_tied_weights_are_the_likeliest():
    grammar = parse("s\ns -> S(p q)\np -> a @ 1\np -> b @ 1\np -> c\nq -> a @ 1\nq -> c")
    trained = train(grammar, ["S(a a)", "S(b c)", "S(c c)", "S(a c)"], iterations=1)
    tied = np.linspace(0, 0.5, 100_001)[1:-1]
    likeliest = tied[np.argmax(tied**4 * (1 - 2 * tied) * (1 - tied) ** 3)]
    assert math.exp(trained.automaton.score[1]) == pytest.approx(likeliest, abs=1e-4)


def test_normalizing():
    transducer = parse("q\nq.A(x0:) -> q.x0 # 1\nq.A(b) -> c # 3\nq.b -> c # 4")
    weights = {by: np.exp(normalize(transducer, by).score).tolist() for by in ("joint", "conditional", "state")}
    assert weights == {
        "joint": close([0.25, 0.75, 1]),
        "conditional": close([1] * 3),
        "state": close([1 / 8, 3 / 8, 0.5]),
    }
    assert (-normalize(parse("q\nq -> a # 5\nq -> b # 7", semiring="tropical")).score).tolist() == [0, 2]


def test_files_counts_and_shards_on_dask(tmp_path, monkeypatch, client):
    transducer = parse("q\nq.A(x0: x1:) -> q.x0 q.x1\nq.A(x0: x1:) -> q.x1 q.x0\nq.b -> b\nq.b -> c\nq.c -> c")
    (path := tmp_path / "pairs").write_text("% counts\n3\nA(b c)\nc c\n\n2\nA(b c)\nc b\n1\nb\nz\n1\nb\nb\n")
    repeated = [("A(b c)", "c c")] * 3 + [("A(b c)", "c b")] * 2 + [("b", "b")]
    monkeypatch.setattr("mtpipe.automata.corpus.SHARD", 2)
    monkeypatch.setattr("mtpipe.workflow.automata_training._TASKS", 2)
    here, spread = (
        train(transducer, path, iterations=3),
        train_automaton(transducer, path, iterations=3, cluster=client),
    )
    assert here.log_likelihoods == close(train(transducer, repeated, iterations=3).log_likelihoods)
    assert (spread.log_likelihoods, spread.skipped) == (here.log_likelihoods, 1)
    assert spread.automaton.score.tolist() == here.automaton.score.tolist()
    path.write_text("b\nb\nb\nb\nA(b\nb\n")
    with pytest.raises(InputError, match="line 5, column 4"):
        train_automaton(transducer, path, cluster=client)
    path.write_text("b\nb\nb\n")
    with pytest.raises(InputError, match="line 3: an example is cut short"):
        train(transducer, path)
    with pytest.raises(InputError, match="None of the 1 examples"):
        train(transducer, [("b", "z")])


def test_without_a_cluster_the_file_is_read_once(tmp_path, monkeypatch):
    (path := tmp_path / "strings").write_text("a\nb\n% a comment\nb\nb\n")
    monkeypatch.setattr(corpus, "SHARD", 1)
    monkeypatch.setattr(corpus, "read_lines", reader := Mock(wraps=corpus.read_lines))
    trained = train(parse("q\nq -> a\nq -> b"), path, iterations=1)
    assert np.exp(trained.automaton.score).tolist() == close([0.25, 0.75]) and reader.call_count == 1
