"""The commands, beyond what the tutorial runs."""

import pytest

from mtpipe.cli.main import execute

FILES = {
    "costs": "q\nq -> A(r) # 1\nq -> A(b) # 2.5\nr -> b # 1\nr -> c # 7",
    "words": "q\nq -> a\nq -> a q # 0.5",
    "word": "a",
    "endless": "q\nq -> a\nq -> S(r)\nq -> T(s)\nr -> F(r) # 0.5\ns -> F(s) # 0.25\nr -> a\ns -> a",
    "nothing": "% TYPE RTG\nq",
    "no_rules": "% tree-to-tree\nq",
    "copier": "q\nq.A(x0:) -> B(q.x0 q.x0)\nq.b -> b # 0.5",
    "teller": "q\nq.A(x0:) -> r.x0 r.x0\nr.b -> a\nr.b -> *e*",
    "same": "q\nq.A(x0:) -> A(q.x0)\nq.b -> b # 0.5",
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)
    return lambda line: (execute(["automata", *line.split()]), *capsys.readouterr())


def test_costs(run):
    assert run("best costs -m tropical -k 2")[:2] == (0, "A(b) # 2\nA(b) # 2.5\n")
    assert run("prune costs -m tropical --margin 1 -o pruned")[0] == 0
    assert "derivations: 2\ntrees: 1\n" in run("info pruned -m tropical")[1]


def test_a_limit_may_be_any_size(run):
    for line in ("intersect costs costs", "determinize costs", "intersect words word", "apply costs copier"):
        assert run(f"{line} --limit {10**30}")[0] == 0


def test_one_word_is_a_string_where_one_is_needed(run):
    assert run("intersect words word")[1].endswith("-> a # 1\n")
    run("apply word teller --backward -o trees")
    assert run("best trees -k 3 -y")[1] == "b # 1\nb # 1\n"


@pytest.mark.parametrize(
    "line",
    [
        *(f"{command} nothing" for command in ("best", "info", "prune", "normalize", "determinize", "draw")),
        *("intersect nothing costs", "intersect costs nothing", "intersect costs word", "normalize no_rules"),
        *("apply nothing copier", "apply costs no_rules", "apply word no_rules --backward", "info no_rules"),
        *("apply nothing same --backward", "compose no_rules same", "compose same no_rules"),
    ],
)
def test_empty_automata(run, line):
    status, printed, _ = run(line)
    assert status == 0 and "->" not in printed


@pytest.mark.parametrize(
    ("line", "why"),
    [
        ("best copier", "copier is a tree-to-tree transducer, and a grammar is needed"),
        ("best absent", "does not exist"),
        ("best costs -e klingon", "no encoding"),
        ("determinize words", "needs a tree grammar"),
        ("determinize endless --limit 1000", "limit of 1,000 rules"),
        ("intersect words costs", "only with a string"),
        ("intersect costs copier", "a grammar is needed"),
        ("apply costs teller copier", "only be the last"),
        ("apply costs", "at least one transducer"),
        ("compose same copier", "not linear"),
        ("train nothing word", "None of the 1 examples"),
        ("train costs /dev/null", "no examples"),
        ("prune costs -o .", "cannot be written: Is a directory"),
        ("prune costs -o nowhere://x", "cannot be written"),
        ("sample nothing", "derives nothing"),
    ],
)
def test_mistakes(run, line, why):
    status, printed, message = run(line)
    assert (status, printed) == (2, "") and why in message
