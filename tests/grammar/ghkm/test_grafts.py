import sys

from tests.grammar.ghkm.conftest import pair
from tests.grammar.test_stages import train

# It finds a name on its first run only, as a tagger that crashes or times out now and then would.
TAGGER = """\
import os, sys
first = not os.path.exists(sys.argv[1])
open(sys.argv[1], "a").write("ran")
for line in sys.stdin:
    print(*({"big": "B-PER", "cat": "I-PER"}.get(word, "O") if first else "O" for word in line.split()))
"""


def test_rules_come_from_the_very_trees_that_were_labelled(tmp_path):
    one, runs = pair("inu", "miru", "neko"), tmp_path / "runs"
    texts = {"source": [one["xx"]], "target": [one["en"]], "alignments": [one["links"]], "trees": [one["trees"]]}
    graft = {"command": [sys.executable, "-IS", "-c", TAGGER, str(runs)]}
    rules, (_, words, labels) = train(tmp_path, texts, kind="ghkm", graft=graft, ghkm={"unary": True})
    name = words.index("big"), words.index("cat")
    assert runs.read_text() == "ran"
    assert {labels[lhs] for _, target, (lhs, *_) in rules if target == name} == {"NP-PER"}
