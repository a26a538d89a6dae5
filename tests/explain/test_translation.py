import json

import pytest

import mtpipe
from mtpipe.model.training import training_pairs
from mtpipe.report.explanations import translation_text
from mtpipe.workflow.explaining import explain

WHOLE = ("lm", "syntax")


def sentence(project, number=1):
    return (project / "test.tr").read_text(encoding="utf-8").splitlines()[number]


def check_shares(found, translator, text):
    assert found.translation.text == translator.translate(text)
    shares = [*found.rules, found.glue, found.language_model]
    assert sum(share.score for share in shares) == pytest.approx(found.translation.score, abs=1e-3)
    assert all(name.startswith(WHOLE) for name in found.language_model.features)
    assert not any(name.startswith(WHOLE) for share in shares[:-1] for name in share.features)
    covered = [at for rule in found.rules if not rule.depth for at in range(rule.start, rule.end)]
    words = [symbol for rule in found.rules for symbol in rule.rule.source if isinstance(symbol, str)]
    assert sorted(covered) == list(range(len(found.source))) and sorted(words) == sorted(found.source)


@pytest.mark.parametrize("kind", ["samt", "hiero", "ccg", "ghkm", "phrase"])
def test_shares_add_up_and_lines_have_the_rule(project, client, kind):
    if kind != "samt":
        changes = {"grammar.kind": kind, "tune.rounds": 1}
        mtpipe.run(project / "workflow.toml", project / "work", cluster=client, overrides=changes, until="tune")
    text = sentence(project) + " zzz " + sentence(project, 0)
    found = explain(project / "work", text, lines=4)
    check_shares(found, mtpipe.Translator.load(project / "work"), text)
    originals = (project / "train.en").read_text(encoding="utf-8").lower().replace(" ", "").splitlines()
    stored = [rule for rule in found.rules if rule.kind == "grammar"]
    assert any(len(rule.lines) > 1 for rule in stored) and len(stored) < len(found.rules)
    for rule in stored:
        assert 1 <= len(rule.lines) <= min(4, rule.count)
        for line in rule.lines:
            assert line.target_file.endswith("train.en")
            assert line.target.lower().replace(" ", "") == originals[line.line - 1]
            for side, text in ((rule.rule.source, line.source), (rule.rule.fragment.leaves(), line.target)):
                tokens = iter(text.split())
                assert all(word in tokens for word in side if isinstance(word, str))


@pytest.mark.parametrize("change", ["decode.max_length=4", "decode.mbr=20", "decode.segmentations=true"])
def test_other_ways_to_decode(project, change):
    found = explain(project / "work", sentence(project), lines=0, overrides=[change])
    check_shares(found, mtpipe.Translator.load(project / "work", [change]), sentence(project))
    assert not any(rule.lines for rule in found.rules)


def test_an_exported_model_says_what_it_lacks(project, tmp_path):
    mtpipe.export(project / "work", "model", tmp_path / "model")
    found, whole = (explain(model, sentence(project)) for model in (tmp_path / "model", project / "work"))
    assert [rule.score for rule in found.rules] == [rule.score for rule in whole.rules] and not whole.note
    assert "has no corpus" in translation_text(found) and "train.tr:" in translation_text(whole)


def test_the_commands(project, cli, tmp_path):
    work = project / "work"
    found = json.loads(cli("explain", work, sentence(project), "--json").out)
    assert found["rules"][0]["rule"] in cli("explain", work, sentence(project), "--features").out
    assert cli("explain", work, " ").refused("one sentence")
    pairs = list(training_pairs(work))
    shown = cli("explain", "pair", work, "--line", 7, "--html", tmp_path / "pair.html").out
    assert len(pairs) == 160 and " ".join(pairs[6].source) in shown and "<svg" in (tmp_path / "pair.html").read_text()
    given = "--source", " ".join(pairs[6].source), "--tree", pairs[6].tree, "--links", pairs[6].links
    assert cli("explain", "pair", *given).out == shown
    assert cli("explain", "pair", work, "--limit", 20).out.startswith("20 pairs")
    assert cli("explain", "pair", work, "--line", 161).refused("no pair 161")
    assert cli("explain", "pair", "--source", "a").refused("--tree")
