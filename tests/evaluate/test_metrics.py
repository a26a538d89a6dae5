import json
import random

import pytest
from cyclopts import App
from sacrebleu import BLEU, CHRF, TER

from mtpipe.cli.score import score as command
from mtpipe.core.errors import InputError
from mtpipe.core.settings.evaluate import Evaluate
from mtpipe.evaluate.metrics import Scorer, score, score_files, statistics_of
from mtpipe.text.reading import read_lines

CAT, DOG = "The cat sat on the mat.", "A dog barked at it all night."


def english(hypotheses, references, tokenized=False, **settings):
    return score(hypotheses, references, Evaluate(**settings), language="en", tokenized=tokenized)


def test_scores_and_signatures_are_sacrebleus_on_real_text(shared):
    rows = zip(*(read_lines(shared / f"data/ur-en/dev.en.{i}") for i in range(4)), strict=True)
    hypotheses, *streams = zip(*[row for row in rows if all(row)][:50], strict=True)
    scores = english(hypotheses, list(zip(*streams, strict=True)))
    for name, metric in {"bleu": BLEU(), "bleu_uncased": BLEU(lowercase=True), "chrf": CHRF(), "ter": TER()}.items():
        assert scores[name] == pytest.approx(metric.corpus_score(hypotheses, streams).score)
        assert scores["signature" if name == "bleu" else f"{name}_signature"] == str(metric.get_signature())


def test_each_sentences_statistics_are_sacrebleus():
    rng, pieces = random.Random(0), [*"aaAbé中12    ..,-(", "&amp;", "\t", "the "]

    def text():
        return "".join(rng.choices(pieces, k=rng.randrange(25)))

    hypotheses = [text() for _ in range(200)]
    references = [[f"{text()}a{text()}" for _ in range(rng.randint(1, 3))] for _ in hypotheses]
    table = Scorer(Evaluate(), "en", False).statistics(hypotheses, references)
    for name, metric in {"bleu": BLEU(), "bleu_uncased": BLEU(lowercase=True), "chrf": CHRF(), "ter": TER()}.items():
        for row, hypothesis, texts in zip(statistics_of(table, name), hypotheses, references, strict=True):
            assert [row.tolist()] == metric._extract_corpus_statistics([hypothesis], [[one] for one in texts])


def test_an_empty_reference_is_a_missing_one():
    scores = english(["The", DOG, "anything"], [[" ", CAT], [DOG, DOG], ["", ""]])
    assert scores["bleu"] == pytest.approx(BLEU().corpus_score(["The", DOG], [[None, DOG], [CAT, DOG]]).score)
    assert (scores["sentences"], scores["without_reference"]) == (2, 1)
    assert scores["signature"].startswith("nrefs:var|")


def test_brevity_penalties():
    arguments = ["a b c d e"], [["a b", "a b c d e f"]]
    ibm, nist = english(*arguments), english(*arguments, brevity="shortest")
    assert (ibm["length_ratio"], nist["length_ratio"]) == (5 / 6, 5 / 2)
    assert ibm["bleu"] < nist["bleu"] == pytest.approx(100)
    assert "bp:shortest" in nist["signature"]


def test_case_and_tokens():
    assert english([CAT.upper()], [[CAT]])["bleu"] < 20
    lowered = english([CAT.upper()], [[CAT]], lowercase=True)
    assert [lowered["bleu"], lowered["chrf"], lowered["ter"]] == pytest.approx([100, 100, 0])
    split = [CAT.replace(".", " .")]
    assert english(split, [[CAT]], tokenized=True)["bleu"] < 70 < english(split, [[CAT]])["bleu"]


@pytest.mark.parametrize("language", ["zh-TW", "ja"])
def test_languages_without_spaces_are_scored_by_character(language):
    scores = score(["我今天去学校了"], [["我今天去学校吧"]], Evaluate(), language=language, tokenized=False)
    assert scores["bleu"] > 70 and scores["ter"] == pytest.approx(100 / 7)


@pytest.mark.parametrize(
    ("references", "message"), [([[CAT], [DOG]], "1 translations .* 2 sentences"), ([CAT], "list"), ([[""]], "empty")]
)
def test_wrong_references_are_refused(references, message):
    with pytest.raises(InputError, match=message):
        english([CAT], references)


def test_files_must_be_equally_long_but_for_blank_lines_at_the_end(tmp_path):
    for name, text in {"out": f"{CAT}\n\n", "ref": f"{CAT}\r\n{DOG}\r\n\r\n\r\n", "short": CAT}.items():
        (tmp_path / name).write_text(text)
    assert score_files(tmp_path / "out", tmp_path / "ref")["sentences"] == 2
    with pytest.raises(InputError, match=r"short and .*ref have 1 and 2 lines"):
        score_files(tmp_path / "short", tmp_path / "ref")
    with pytest.raises(InputError, match="at least one reference"):
        score_files(tmp_path / "out")


def test_the_command(tmp_path, capsys):
    def run(*options):
        function, bound, _ = App(default_command=command).parse_args([*map(str, files), *options])
        function(*bound.args, **bound.kwargs)
        return capsys.readouterr().out

    files = [tmp_path / name for name in ("out", "ref0", "ref1")]
    for path, text in zip(files, [CAT.lower(), DOG, CAT], strict=True):
        path.write_text(text)
    assert run("--lowercase").startswith("BLEU 100.00  nrefs:2|case:lc|eff:no|tok:13a|")
    expected = english([CAT.lower()], [[DOG, CAT]], tokenized=True, brevity="shortest")
    assert json.loads(run("--json", "--tokenized", "--brevity", "shortest")) == expected
