"""Tiburon's own examples load, and give the trees and weights that it gives.

TIBURON names a checkout of isi-nlp/tiburon, and TIBURON_CLASSPATH its compiled classes.
"""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from mtpipe import automata

K = 25
GRAMMARS = [f"rtg{n}" for n in (*range(1, 11), "7a")] + ["wrtg1", "wrtg2", "wrtg3", "epscfg", "even.rtg", "three.rtg"]
BEARS = "S(NP(the blue bears) VP(are strong))"
CASES = [  # our command, Tiburon's options, and the files or texts for both
    *(("prune", "", [name]) for name in GRAMMARS),
    *(("determinize", "-d 1", [name]) for name in ("wrtg2", "rtg10")),
    ("prune --margin 0.693", "-p 0.5", ["wrtg2"]),
    ("normalize", "-n", ["wrtg2"]),
    *(("intersect", "", names) for names in (["even.rtg", "three.rtg"], ["rtg5", "rtg6"], ["rtg1", "rtg7"])),
    ("intersect", "", ["rtg9", "rtg10"]),
    ("intersect", "", ["wrtg2", "rtg6"]),
    ("apply", "", ["gkinput.tree", "gk.trans"]),
    *(("apply", "", ["NP(blue dog)", name]) for name in ("fttt1", "fttt1a")),
    *(("apply", "", ["NP(JJ(blue) NN(dogs))", name]) for name in ("fttt2", "ftst1")),
    ("apply", "", ["S(We VP(VP(don't sell) medicine))", "ftst2"]),
    ("apply", "", [BEARS, "wftst1"]),
    *(("apply", "", ["A(B C)", name]) for name in ("xr.trans", "xrs.trans")),
    ("apply", "", ["A(B C(D E) F)", "xrs.tricky.trans"]),
    ("apply", "", ["X(Garcia associates)", "y.ts"]),
    # One at a time: in a cascade, Tiburon counts the one derivation of these two three times.
    ("apply", "", ["A(B(C(D(TIBEND))))", "monad.trans"]),
    ("apply", "", ["A(D(TIBEND))", "monad2.trans"]),
    ("apply --backward", "", ["los osos azules son fuertes", "wftst1"]),
    ("apply --backward", "", ["A(D E)", "xr.trans"]),
    ("apply -e euc-jp", "-e euc-jp", ["yk.tree", "tt.fixed.trans"]),
]
TRAINING = [
    ("xr.trans", "xrinout.trees", "joint"),
    ("xrs.trans", "xrsinout.train", "joint"),
    ("xrs.tricky.trans", "xrsinout.tricky.train", "joint"),
    ("xrs.tricky.trans", "xrsinout.tricky.train", "conditional"),
    ("y.ts", "y.train", "joint"),
    ("y1.ts", "y1.train", "joint"),
]


@pytest.fixture(scope="module")
def files():
    if not os.environ.get("TIBURON"):
        pytest.skip("needs Tiburon's tutorial/ and samples/, which are not part of the repository: set TIBURON")
    return {path.name: path for part in ("tutorial", "samples") for path in Path(os.environ["TIBURON"], part).iterdir()}


@pytest.fixture(scope="module")
def tiburon():
    if not (os.environ.get("TIBURON_CLASSPATH") and shutil.which("java")):
        pytest.skip("needs Java and a build of Tiburon: set TIBURON_CLASSPATH")
    java = ["java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-cp", os.environ["TIBURON_CLASSPATH"]]

    def run(*arguments, encoding="utf-8"):
        command = [*java, "edu.isi.tiburon.Tiburon", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding=encoding, timeout=300, check=True).stdout

    return run


def test_every_file_loads(files):
    for name, path in files.items():
        if name not in {data for _, data, _ in TRAINING}:
            found = automata.read(path, encoding="euc-jp" if name == "tt.fixed.trans" else "utf-8")
            assert isinstance(found, automata.Tree) if name.endswith(".tree") else found.rules


def printed(weights):
    """As near as Tiburon's six decimals allow."""
    return pytest.approx(weights, rel=1e-3, abs=6e-7 * (max(weights, default=0) > 1e-6))


def weighted(text):
    pairs = (line.rpartition("#") for line in text.splitlines() if "#" in line)
    return [(" ".join(item.split()), float(weight)) for item, _, weight in pairs]


@pytest.mark.parametrize(("command", "options", "given"), CASES, ids=str)
def test_the_same_trees_and_weights(files, tiburon, tmp_path, command, options, given):
    from mtpipe.cli.main import execute

    (tmp_path / "text").write_text(given[0] + "\n")
    paths, made = [files.get(name, tmp_path / "text") for name in given], tmp_path / "made"
    encoding = "euc-jp" if "euc-jp" in options else "utf-8"
    assert execute(["automata", *command.split(), *map(str, paths), "-o", str(made)]) == 0
    theirs = weighted(
        tiburon(*options.split(), "-k", K, *paths[:: -1 if "backward" in command else 1], encoding=encoding)
    )
    grammar = automata.read_grammar(made, encoding=encoding)
    ours = weighted(str(automata.best(grammar, K)))
    assert [weight for _, weight in ours] == printed([weight for _, weight in theirs])
    for item, weight in theirs:  # ties come in any order, so each is looked up
        thing = item if grammar.strings else automata.parse_tree(item)
        own = [found.weight for found in automata.best(automata.intersect(grammar, thing), K)]
        assert any([one] == printed([weight]) for one in own), item


@pytest.mark.parametrize(("rules", "data", "by"), TRAINING)
def test_the_same_trained_weights(files, tiburon, rules, data, by):
    theirs = dict(weighted(tiburon("-t", 3, *["--conditional"] * (by == "conditional"), files[data], files[rules])))
    trained = automata.train(automata.read(files[rules]), files[data], iterations=3, by=by).automaton
    ours = dict(weighted(automata.dumps(trained)))
    assert theirs and [ours[rule] for rule in theirs] == printed(list(theirs.values()))
