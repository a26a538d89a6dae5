"""One small model, written as each toolkit's users have it."""

import gzip
import json
import math

import kenlm
import pytest

import mtpipe
from mtpipe.lm.bridge import build_binary

LN_10 = math.log(10)
ARPA = """\\data\\
ngram 1=6
ngram 2=2

\\1-grams:
-3\t<unk>\t0
0\t<s>\t-0.5
-1\t</s>\t0
-1\tcat\t-0.2
-1.5\tJo\t-0.3
-2\t{s}\t-0.1

\\2-grams:
-0.1\tJo {s}
-0.2\t{s} cat

\\end\\
"""
# Each scores a rule as 0.5 ln p - 0.25, a word as 0.75 and the LM's natural logarithm as 1; glue as -2, a copy as -10.
CDEC = {
    "cdec.ini": """# a comment
formalism=scfg
grammar=rules
add_pass_through_rules=true
feature_function=WordPenalty
feature_function = KLanguageModel -n LM lm
""",
    "weights": f"PhraseModel_1 0.5\nRule=-0.25\nWordPenalty {-0.75 * LN_10}\nLM {LN_10}\nGlue -2\nPassThrough -10\n",
    "rules": f"""[X] ||| gato ||| cat ||| Rule=1 {math.log(0.5)} Unweighted=3 ||| 0-0

[X] ||| Jo ||| Jo ||| Rule=1 +0
[X] ||| el ||| ||| Rule=1;0
[X] ||| [X] de [X,2] ||| [2] 's [X,1] ||| Rule=1 {math.log(0.25)}
""",
    "lm": ARPA.format(s="'s"),
}
MOSES = {
    "moses.ini": """[search-algorithm]
3
[mapping]
0 T 0
1 T 1
[max-chart-span]
10
1000
[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
PhraseDictionaryMemory name=TM num-features=2 path=rules input-factor=0 output-factor=0
PhraseDictionaryMemory num-features=1 path=glue
KENLM name=LM0 factor=0 path=lm order=2
[weight]
UnknownWordPenalty0= 0.0975
WordPenalty0= -0.75
PhrasePenalty0= -0.25
TM= 0 0.5
PhraseDictionaryMemory0= -1.75
LM0= 1
""",
    "rules": """gato [X] ||| cat [X] ||| 0 0.5 ||| 0-0 ||| 2 2 1 ||| |||
Jo [X] ||| Jo [X] ||| 1 1 ||| 0-0
el [X] ||| [X] ||| 1 1 |||
[X][X] de [X][X] [X] ||| [X][X] &apos;s [X][X] [X] ||| 1 0.25 ||| 0-2 1-1 2-0 ||| 1 4 1 ||| ||| {{Tree [X]}}
""",
    "glue": """<s> [X] ||| <s> [S] ||| 1 ||| ||| 0
[X][S] </s> [X] ||| [X][S] </s> [S] ||| 1 ||| 0-0 ||| 0
[X][S] [X][X] [X] ||| [X][S] [X][X] [S] ||| 2.718 ||| 0-0 1-1 ||| 0
""",
    "lm": ARPA.format(s="&apos;s"),
}
JOSHUA = {
    "joshua.config": f"""tm = thrax -owner pt -maxspan 10 -path rules
tm = thrax glue -1 glue
feature_function = LanguageModel -lm_type berkeleylm -lm_order 2 -lm_file lm
feature-function = WordPenalty
feature-function = OOVPenalty
feature-function = PhrasePenalty
default-non-terminal = OOV
weights-file = weights
lm_0 {LN_10}
WordPenalty {-0.75 * LN_10}
""",
    "weights": "tm_pt_0 0.5\nnamed 0.5\ntm_glue_0 -2\nOOVPenalty 0.1\nPhrasePenalty -0.25\nlm_0 7\n",
    "rules": f"""[X] ||| gato ||| cat ||| other=1 {math.log(2)} ||| 0-0 ||| 3
[X] ||| Jo ||| Jo ||| 0 ||| 3
[X] ||| el |||  ||| 0
[X] ||| [X,2] de [X,1] ||| [X,2] 's [X,1] ||| named={math.log(0.25)}
""",
    "glue": """[GOAL] ||| <s> ||| <s> ||| 0
[GOAL] ||| [GOAL,1] [X,2] ||| [GOAL,1] [X,2] ||| -1
[GOAL] ||| [GOAL,1] [OOV,2] ||| [GOAL,1] [OOV,2] ||| -1
[GOAL] ||| [GOAL,1] </s> ||| [GOAL,1] </s> ||| 0
""",
    "lm": ARPA.format(s="'s"),
}
PHRASES = {
    "moses.ini": """[mapping]
0 T 0
[distortion-limit]
6
[feature]
UnknownWordPenalty
WordPenalty
PhrasePenalty
PhraseDictionaryMemory name=TM num-features=1 path=rules input-factor=0 output-factor=0
LexicalReordering num-features=6 type=wbe-msd-bidirectional-fe-allff input-factor=0 output-factor=0 path=reordering
Distortion
KENLM name=LM0 factor=0 path=lm order=2
[weight]
UnknownWordPenalty0= 0.1
WordPenalty0= -0.75
PhrasePenalty0= -0.25
TM= 0.5
LexicalReordering0= 0.1 0.2 0.3 0.4 0.5 0.6
Distortion0= 0.05
LM0= 1
""",
    "rules": "gato ||| cat ||| 0.5 ||| 0-0 ||| 6 5 3 |||\nel ||| ||| 1\nde Jo ||| Jo &apos;s ||| 0.25 ||| 0-1 1-0\n",
    "reordering": """de Jo ||| Jo &apos;s ||| 0.2 0.1 0.7 0.6 0.1 0.3
gato ||| dog ||| 1 1 1 1 1 1
gato ||| cat ||| 0.3 0.4 0.3 0.05 0.15 0.8
""",
    "lm": ARPA.format(s="&apos;s"),
}


def written(folder, files, name="", old="", new=""):
    """Returns the config. One file may be changed."""
    assert not name or old in files[name]
    for file, text in files.items():
        (folder / file).write_text(text.replace(old, new, 1) if file == name else text)
    return folder / next(iter(files))


@pytest.mark.parametrize("files", [CDEC, MOSES, JOSHUA], ids=["cdec", "moses", "joshua"])
def test_signs_bases_gaps_glue_and_escapes(tmp_path, files):
    (tmp_path / "plain").write_text(ARPA.format(s="'s"))
    lm = kenlm.Model(str(tmp_path / "plain")).score("Jo 's cat hoy") * LN_10
    [found] = mtpipe.Translator.load(written(tmp_path, files)).nbest("el gato de Jo hoy", 1)
    assert found.text == "Jo 's cat hoy"
    assert found.score == pytest.approx(lm + 0.5 * math.log(0.125) - 4 * 0.25 + 4 * 0.75 - 2 * 2 - 10, abs=1e-3)


@pytest.mark.parametrize("both", [True, False])
def test_a_phrase_table_with_its_reordering_table(tmp_path, both):
    files = dict(PHRASES)
    if not both:
        files["moses.ini"] = files["moses.ini"].replace("bidirectional", "backward").replace(" 0.4 0.5 0.6", "")
        files["reordering"] = "".join(line.rsplit(" ", 3)[0] + "\n" for line in files["reordering"].splitlines())
    (tmp_path / "plain").write_text(ARPA.format(s="'s"))
    lm = kenlm.Model(str(tmp_path / "plain")).score("Jo 's cat hoy") * LN_10
    [found] = mtpipe.Translator.load(written(tmp_path, files)).nbest("gato de Jo hoy", 1)
    reordering = 0.3 * math.log(0.7) + 0.2 * math.log(0.4) + both * (0.5 * math.log(0.1) + 0.6 * math.log(0.8))
    assert (found.text, found.features["distortion"]) == ("Jo 's cat hoy", 1 + 3 + 2)
    assert found.score == pytest.approx(lm + 0.5 * math.log(0.125) - 3 * 0.25 + 4 * 0.75 - 10 - 0.3 + reordering)
    monotone = written(tmp_path, files, "moses.ini", "6", "0")
    assert mtpipe.Translator.load(monotone).translate("el gato de Jo hoy") == "cat Jo 's hoy"


def test_a_binary_lm_with_escapes_and_a_compressed_table(tmp_path):
    config = written(tmp_path, MOSES)
    expected = mtpipe.Translator.load(config).nbest("gato de Jo 's")
    build_binary((tmp_path / "lm").rename(tmp_path / "arpa"), tmp_path / "lm")
    (tmp_path / "rules.gz").write_bytes(gzip.compress(MOSES["rules"].encode()))
    (tmp_path / "rules").unlink()
    assert mtpipe.Translator.load(config).nbest("gato de Jo 's") == expected
    assert expected[0].features["lm_unknown"] == 0


def test_the_span_limit_is_the_config_s(tmp_path):
    config = written(tmp_path, MOSES, "moses.ini", "10\n", "2\n")
    assert mtpipe.Translator.load(config).translate("gato de Jo") == "cat de Jo"


def test_a_grammar_with_no_lm_and_no_glue(tmp_path, caplog):
    rules = ["[S] ||| [NP,1] [VP,2] ||| [1] [2]", "[VP] ||| [NP,1] [V,2] ||| [2] [1]"]
    rules += ["[NP] ||| a ||| A", "[NP] ||| b ||| B", "[V] ||| v ||| V"]
    config = "formalism=scfg\ngrammar=rules\nscfg_no_hiero_glue_grammar=true\n"
    files = {"cdec.ini": config, "rules": " ||| p=1\n".join([*rules, ""]), "weights": "p -1\n"}
    assert mtpipe.Translator.load(written(tmp_path, files)).translate("a b v") == "A V B"
    assert "no glue" in caplog.text


def test_very_many_weights_are_summed(tmp_path):
    expected = mtpipe.Translator.load(written(tmp_path, CDEC)).nbest("gato de Jo", 1)[0].score
    config = written(tmp_path, CDEC, "weights", "Glue", "".join(f"sparse{k} 1\n" for k in range(500)) + "Glue")
    [found] = mtpipe.Translator.load(config).nbest("gato de Jo", 1)
    assert found.score == pytest.approx(expected) and "rule_score" in found.features


@pytest.mark.parametrize("large", [0, 1 << 26])
def test_a_model_is_converted_once_for_its_content(tmp_path, cli, conversions, monkeypatch, large):
    monkeypatch.setattr("mtpipe.model.checking._LARGE", large)
    config, source = written(tmp_path, CDEC), tmp_path / "input"
    source.write_text("gato\n")

    def translate():
        outcome = cli("translate", config, source)
        assert "Unweighted" in outcome.err
        return outcome.out, "Converting" in outcome.err

    assert [translate(), translate()] == [("cat\n", True), ("cat\n", False)]
    next(conversions.rglob("target.bin")).unlink()
    assert translate() == ("cat\n", True)
    written(tmp_path, CDEC, "rules", "cat", "dog")
    assert translate() == ("dog\n", True)


@pytest.mark.parametrize(
    ("files", "name", "old", "new", "message"),
    [
        (CDEC, "rules", "[X] ||| Jo ||| Jo |||", "Jo", "rules, line 3: this is not a rule"),
        (CDEC, "rules", "[X] ||| Jo", "[,] ||| Jo", r"rules, line 3: '\[,\]' is not a label"),
        (CDEC, "rules", "+0", "zero", "rules, line 3: 'zero' is not a finite number"),
        (CDEC, "rules", "+0", "nan", "rules, line 3: 'nan' is not a finite number"),
        (CDEC, "rules", "||| el |||", "||| |||", "rules, line 4: the source side is empty"),
        (CDEC, "rules", "[2]", "[1]", "rules, line 5: each source gap"),
        (CDEC, "rules", "[2]", "[3]", "rules, line 5: each source gap"),
        (CDEC, "rules", "[2]", "[NP,2]", "rules, line 5: each source gap"),
        (CDEC, "rules", "[X] de [X,2]", "[X,2] de [X,1]", "rules, line 5: number the source gaps"),
        (CDEC, "rules", CDEC["rules"], "\n", "has no rules"),
        (CDEC, "weights", "Glue -2", "Glue", "weights, line 5: this is not a weight"),
        (CDEC, "cdec.ini", "=WordPenalty", "=RuleShape", "cdec.ini, line 5: mtpipe has nothing like .* RuleShape"),
        (CDEC, "cdec.ini", "=WordPenalty", "=KLanguageModel lm", "cdec.ini, line 6: .* one language model"),
        (CDEC, "cdec.ini", "=rules\n", "=absent\n", "cdec.ini, line 3: absent does not exist"),
        (CDEC, "cdec.ini", "=scfg", "=pb", "cdec.ini, line 2"),
        (CDEC, "cdec.ini", CDEC["cdec.ini"], "hello", "is not a cdec.ini"),
        (CDEC, "lm", "ngram 1=6", "ngram", "lm: KenLM cannot read"),
        (MOSES, "rules", "0-2 1-1 2-0", "0-2 1-1", "rules, line 4: each source gap"),
        (MOSES, "rules", "1-1 2-0", "1-7 2-0", "rules, line 4: '1-7' is not a link"),
        (MOSES, "rules", "1 1 ||| 0-0", "1 ||| 0-0", "rules, line 2: .* has 2 scores"),
        (MOSES, "rules", "0 0.5", "0 -0.5", "rules, line 1: '-0.5' is negative"),
        (MOSES, "rules", "Jo [X] ||| Jo [X]", "Jo ||| Jo", "rules, line 2: each side of a chart rule"),
        (MOSES, "rules", "Jo [X] |||", "Jo [NP] |||", "rules, line 2: .* source label other than X"),
        (MOSES, "rules", "Jo [X] |||", "Jo </s> [X] |||", "rules, line 2: only glue rules"),
        (MOSES, "glue", "0-0 1-1", "0-1 1-0", "glue, line 3"),
        (MOSES, "moses.ini", "3", "7", "moses.ini, line 2"),
        (MOSES, "moses.ini", "3", "0", r"rules, line 1: '\[X\]' is a label"),
        (PHRASES, "moses.ini", "wbe-msd", "hier-mslr", "line 10: .* this reordering model"),
        (PHRASES, "moses.ini", "[distortion-limit]", "[monotone-at-punctuation]", "line 3: .*monotone-at"),
        (PHRASES, "moses.ini", "0.5 0.6", "0.5", "line 10: LexicalReordering0 needs 6 weights"),
        (PHRASES, "reordering", " 0.6 0.1 0.3", "", "reordering, line 1: .* has 6 scores"),
        (PHRASES, "rules", "el ||| ||| 1", "el", "rules, line 2: this is not a rule"),
        (MOSES, "moses.ini", "1 T 1", "0 T 1", "moses.ini, line 5"),
        (MOSES, "moses.ini", "WordPenalty\nPhr", "WordPenalty\nDistortion\nPhr", "line 12: .* Distortion"),
        (MOSES, "moses.ini", "PhraseDictionaryMemory name", "ProbingPT name", "line 13: ProbingPT is a binary"),
        (MOSES, "moses.ini", "TM= 0 0.5", "TM= 0", "line 13: TM needs 2 weights"),
        (JOSHUA, "glue", "[OOV,2] ||| -1", "[OOV,2] ||| -2", "glue, line 3: .* one score"),
        (JOSHUA, "joshua.config", "OOVPenalty", "RuleShape", "joshua.config, line 5: .* RuleShape"),
        (JOSHUA, "joshua.config", " -maxspan 10", "", "joshua.config, line 1"),
    ],
)
def test_faults_are_named(tmp_path, conversions, files, name, old, new, message):
    with pytest.raises(mtpipe.InputError, match=message):
        mtpipe.Translator.load(written(tmp_path, files, name, old, new))
    assert not list(conversions.glob("*/"))


def test_a_workflow_tunes_and_scores_a_given_model(tmp_path, client):
    written(tmp_path, MOSES, "rules", "Jo [X] |||", "gato [X] ||| kitten [X] ||| 1 1 ||| 0-0\nJo [X] |||")
    (tmp_path / "source").write_text("gato de Jo hoy\nJo hoy gato de Jo\n")
    (tmp_path / "reference").write_text("Jo 's kitten hoy\nJo hoy Jo 's kitten\n")
    workflow, work, held_out = (
        tmp_path / "w.toml",
        tmp_path / "work",
        '{ source = "source", references = ["reference"] }',
    )
    workflow.write_text(f'source = "es"\ntarget = "en"\nmodel.config = "moses.ini"\ndata.test = {held_out}\n')

    def run(*overrides):
        report = mtpipe.run(workflow, work, cluster=client, overrides=overrides)
        return report, {name for name, stage in report["stages"].items() if not stage["reused"]}

    assert run()[0]["scores"]["test"]["bleu"] < 50
    as_given = mtpipe.Translator.load(tmp_path / "moses.ini").nbest("gato de Jo hoy")
    assert mtpipe.Translator.load(work).nbest("gato de Jo hoy") == as_given
    mtpipe.export(work, "model", tmp_path / "cdec", format="cdec")
    [again] = mtpipe.Translator.load(tmp_path / "cdec" / "cdec.ini").nbest("gato de Jo hoy", 1)
    assert (again.text, again.score) == (as_given[0].text, pytest.approx(as_given[0].score))

    report, made = run(f"data.dev={held_out}", "tune.method=mert")
    assert report["scores"]["test"]["bleu"] == pytest.approx(100) and not made & {"estimate", "pack", "lm"}
    written(tmp_path, MOSES)
    assert "rules changed" in mtpipe.status(work)["main"]["estimate"].detail
    assert "lm" not in run()[1] and json.loads((work / "report.json").read_text())["grammar"]["rules"] == 4
    with pytest.raises(mtpipe.InputError, match=r"data\.train is missing"):
        run("model.config=")
