import json
import re
from collections import Counter
from itertools import pairwise

import pyarrow as pa
import pytest

import mtpipe
from mtpipe.grammar.ghkm.fragments import Fragment, Gap
from mtpipe.model.lookup import RuleBook, find_rules
from mtpipe.syntax.penn import write_trees
from tests.grammar.ghkm.conftest import pair
from tests.projects import report_of
from tests.syntax.plain_trees import read, show, words_of

NEW = pair("inu", "miru", "inu")
ODD = ["", "zzz", "inu zzz ga", "ookii neko", "miru . miru .", "kakko ga ookii zzz o ou .", "o ga", ". inu ga ookii"]


def test_it_builds_the_english_tree(system, cli, tmp_path):
    (tmp_path / "in").write_text(NEW["xx"] + "\n")
    trees = cli("translate", system, tmp_path / "in", "--format", "tree", "--nbest", 3).out.rstrip().split("\t")
    assert trees[0] == f"(ROOT {NEW['trees']})" and len(set(trees)) == 3


def test_the_report_counts_whole_sentences(system):
    assert report_of(system)["decode"]["top_s_without_glue"] == 2


def slow_tree(book, steps):
    """Substitutes fragments recursively, with * for every word."""

    def filled(part, wanted):
        if isinstance(part, Gap):
            return step(part.label)
        if isinstance(part.children[0], str):
            return [(part.label, "*")]
        children = [node for child in part.children for node in filled(child, child.label)]
        hidden = part.label.lstrip("@") == "ROOT" or part.label[0] == wanted[0] == "@"
        return children if hidden or not children else [(part.label.lstrip("@"), children)]

    def step(wanted):
        rule, written = steps.pop(0)
        return filled(book.rule(rule).fragment, wanted) if rule >= 0 else [("X", "*")] * written

    pieces = []
    while steps:
        pieces += step("X")
    return "ROOT", pieces


@pytest.mark.parametrize("copied", [0, 1, 2])
@pytest.mark.parametrize("overrides", [["decode.matching=strict"], ["decode.weights.mismatch=0"]])
def test_output_trees_equal_the_twins(system, overrides, copied):
    """Each copy is taken to write so many words, as an offer may."""
    translator, book = mtpipe.Translator.load(system, overrides), RuleBook(system)
    for _, _, found, _ in translator.decode([NEW["xx"], *ODD], 15):
        found = found._replace(written=found.written * copied)
        steps = list(zip(found.rules, found.written, strict=True))
        expected = [slow_tree(book, steps[start:end]) for start, end in pairwise(found.first_rule)]
        words = pa.array([words_of(tree) for tree in expected], pa.list_(pa.string()))
        assert write_trees(translator.model.trees.trees(found), words) == [show(t) if t[1] else "" for t in expected]


def test_scores_add_up_and_trees_have_the_words(system):
    translator = mtpipe.Translator.load(system, ["decode.weights.syntax_lm=0.5", "decode.max_length=5"])
    for line, translations in zip(ODD, translator.nbest(ODD, 5), strict=True):
        assert translations[0].text == translator.translate(line)
        assert translations == sorted(translations, key=lambda one: -one.score)
        for one in translations:
            assert words_of(read(one.tree)) == one.text.split() and (one.features["syntax_lm"] < 0) == bool(line)
            assert one.score == pytest.approx(sum(translator.weights[k] * v for k, v in one.features.items()), abs=1e-3)


def test_an_exported_model_keeps_its_trees_and_its_syntax_model(system, tmp_path):
    mtpipe.export(system, "model", tmp_path / "model")
    one, other = (mtpipe.Translator.load(model).nbest(NEW["xx"], 3) for model in (system, tmp_path / "model"))
    assert one == other


def test_probabilities_given_the_root_and_the_fragment_sum_to_one(system):
    by_fragment, rules = Counter(), find_rules(system, label="NP")
    for rule in rules:
        by_fragment[rule.fragment] += rule.probabilities["given_fragment"]
    assert sum(rule.probabilities["given_lhs"] for rule in rules) == pytest.approx(1, abs=1e-4)
    assert list(by_fragment.values()) == pytest.approx([1] * len(by_fragment)) and len(rules) > len(by_fragment)


def plain(side):
    return " ".join("x0" if isinstance(symbol, Gap) else json.dumps(symbol) for symbol in side)


@pytest.mark.parametrize("contains", [False, True])
def test_lookup_equals_a_scan(system, contains):
    book = RuleBook(system)
    rules = [book.rule(number) for number in range(report_of(system)["grammar"]["rules"])]
    for key, text_of in {"source": lambda r: plain(r.source), "target": lambda r: plain(r.fragment.leaves())}.items():
        texts = list(map(text_of, rules))
        for query in texts[:: len(rules) // 8]:
            expected = [n for n, text in enumerate(texts) if (query in text if contains else query == text)]
            assert sorted(rule.number for rule in book.find(**{key: query}, contains=contains)) == expected


def test_lookup_by_labels_equals_a_scan_in_order_whatever_the_blocks(system, monkeypatch):
    book = RuleBook(system)
    rules = list(book.find(target="x0", contains=True))
    monkeypatch.setattr("mtpipe.model.lookup._BLOCK", 2)
    monkeypatch.setattr("mtpipe.model.lookup._SCANNED", 7)
    assert list(book.find(target="x0", contains=True)) == rules
    for label in ("NP", "NN", "VP"):
        expected = [rule for rule in rules if any(getattr(part, "label", "") == label for part in rule.source)]
        assert expected and list(book.find(source=f"x0:{label}", contains=True)) == expected
    expected = [rule for rule in rules if re.search(r"(^|[( ])DT\(\"the\"\)", str(rule.fragment))]
    assert expected and list(book.find(fragment='DT("the")', target="x0", contains=True)) == expected


def test_the_rules_command(system, cli):
    header, *lines = cli("rules", system, "--fragment", "NP(DT(the) NN(cat))", "--source", "neko ga").out.splitlines()
    assert header.split() == ["p|source", "p|target", "p|root", "p|fragment", "score", "rule"]
    assert len(lines) == 1 and lines[0].endswith('NP(DT("the") NN("cat")) -> "neko" "ga"')
    found = cli("rules", system, "--fragment", 'NN("(")', "--contains", "--json", "--limit", 3)
    assert ['NN("(")' in json.loads(line)["rule"] for line in found.out.splitlines()] == [True] * 3
    assert "more than these 3" in found.err
    assert not find_rules(system, source="ookii x0:VP") and find_rules(system, source="ookii x0:NN")
    assert "No rule matches" in cli("rules", system, "--source", "zzz").err
    assert cli("rules", system).refused("source, target")
    assert cli("rules", system, "--fragment", "NP(DT(the)").refused("is not a fragment")


def test_rules_of_other_kinds_have_flat_fragments(project):
    (rule,) = find_rules(project / "work", source="x0 .", target="x0 .", limit=1)
    assert isinstance(rule.fragment, Fragment) and rule.fragment.children[1:] == (".",)
    assert str(rule).endswith('".") -> x0 "."') and 0 < rule.probabilities["given_source"] <= 1
