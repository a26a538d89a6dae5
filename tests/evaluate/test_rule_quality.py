import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtpipe.core.errors import InputError
from mtpipe.core.settings.ghkm import MINIMAL
from mtpipe.evaluate.rule_quality import score_rules
from mtpipe.grammar.ghkm.derivation import count_rules
from tests.grammar.ghkm.test_extract import parsed_pairs
from tests.syntax.plain_trees import leaves, show

FILES = {
    "source": ["f g h"],
    "target": ["a b c"],
    "gold_links": ["1-1 2-2 3-3 3?1"],
    "links": ["0-0 1-2 2-1"],
    "gold_trees": ["(S (NP-SBJ (DT a) (NN b)) (VB c) (NP (-NONE- *)))"],
    "trees": ["(S (DT a) (VP (NN b) (VB c)))"],
}


def written(folder, files):
    for name, lines in files.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines))
    return {name: folder / name for name in files}


def arguments(folder, **changes):
    source, target, *options = written(folder, {k: v for k, v in (FILES | changes).items() if v}).items()
    return "rules", source[1], target[1], *(f"--{name.replace('_', '-')}={path}" for name, path in options)


@settings(max_examples=15)
@given(st.lists(parsed_pairs(), min_size=1, max_size=3))
def test_scores_equal_those_of_rules_matched_pair_by_pair(tmp_path_factory, corpus):
    gold_trees, sources, gold_links = zip(*corpus, strict=True)
    trees = {"gold": map(show, gold_trees), "automatic": (show(("S", leaves(tree))) for tree in gold_trees)}
    trees = {name: list(some) for name, some in trees.items()}
    links = {"gold": gold_links, "automatic": [sorted(some)[-2:] for some in gold_links]}
    files = {"source": map(" ".join, sources), "target": (" ".join(w for _, w in leaves(t)) for t in gold_trees)}
    for prefix, name in (("gold_", "gold"), ("", "automatic")):
        files[f"{prefix}trees"] = trees[name]
        files[f"{prefix}links"] = [" ".join(f"{i}-{j}" for i, j in some) for some in links[name]]

    def rules(which_links, which_trees):
        pairs = zip(trees[which_trees], sources, links[which_links], strict=True)
        return [count_rules([tree], [source], [some], MINIMAL) for tree, source, some in pairs]

    gold = rules("gold", "gold")
    for score in score_rules(**written(tmp_path_factory.mktemp("rules"), files), gold_from=0):
        found = rules(score.links, score.trees)
        right = sum((one & other).total() for one, other in zip(found, gold, strict=True))
        assert score.rules == sum(one.total() for one in found)
        assert score.precision == pytest.approx(100 * right / score.rules)
        assert score.recall == pytest.approx(100 * right / sum(one.total() for one in gold))


def test_the_four_pairings(cli, tmp_path):
    scores = json.loads(cli("score", *arguments(tmp_path), "--json").out)
    assert [(one["links"][0], one["trees"][0], one["rules"], round(one["f_score"])) for one in scores] == [
        ("g", "g", 6, 100),
        ("g", "a", 6, 67),
        ("a", "g", 5, 36),
        ("a", "a", 6, 33),
    ]


def test_without_gold_trees_only_the_links_are_scored(cli, tmp_path):
    _, *rows = cli("score", *arguments(tmp_path, gold_trees=None)).out.splitlines()
    assert [row.split()[:2] for row in rows] == [["gold", "automatic"], ["automatic", "automatic"]]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"links": ["0-0", "0-0"]}, "2 sentences"),
        ({"links": ["0-7"]}, "out of range"),
        ({"trees": ["(S (DT a))"]}, "this tree has 1 words"),
        ({"gold_trees": ["(())"]}, "give no rule"),
        ({"gold_trees": None, "links": None}, "Give gold links"),
    ],
)
def test_files_that_do_not_fit_are_refused(cli, tmp_path, changes, words):
    assert cli("score", *arguments(tmp_path, **changes)).refused(words)


def test_a_misspelt_set_of_rules_is_refused():
    with pytest.raises(InputError, match="minimal, moses, default"):
        score_rules("source", "target", gold_links="gold", links="links", rules="minmal")
