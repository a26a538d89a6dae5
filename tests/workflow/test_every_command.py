"""Awkward input, followed beyond `prepare`: through training, export and the commands that read text."""

import gzip
import json
import subprocess
import sys
import unicodedata
from pathlib import Path
from statistics import mode

import pytest

from tests.projects import report_of

PAIRS = [
    ("le chat préfère le café noir", "the cat likes the black café"),
    ("le chien préfère le thé", "the dog likes the tea"),
]
RESERVED = ["|||", "[X]", "[X,1]", "[]", "<s>", "</s>", "<unk>", "(", ")", "&amp;", "&#124;", "-lsb-", "*EPS*"]
CONFIGS = {"moses": "moses.ini", "cdec": "cdec.ini", "joshua": "joshua.config"}
WORKFLOW = """\
source = "fr"
target = "en"
data.tokenized = true
data.train = [{ source = "fr", target = "en", alignments = "links", trees = "trees" }]
"""


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


def write(path, lines):
    path.write_bytes(text_of(lines).encode())
    return path


def write_corpus(folder, pairs):
    """Word for word, under flat trees. Returns the arguments that run it."""
    folder.mkdir(exist_ok=True)
    sources, targets = zip(*pairs, strict=True)
    leaves = [target.replace("(", "-LRB-").replace(")", "-RRB-").split() for target in targets]
    write(folder / "fr", sources)
    write(folder / "en", targets)
    write(folder / "links", (" ".join(f"{k}-{k}" for k in range(len(words))) for words in leaves))
    write(folder / "trees", (f"(NP {' '.join(f'(NN {word})' for word in words)})" for words in leaves))
    return "run", write(folder / "workflow.toml", [WORKFLOW]), "--workdir", folder / "work"


@pytest.mark.parametrize("kind", ["samt", "hiero", "ccg", "ghkm", "phrase"])
def test_reserved_tokens_are_words_in_every_grammar_and_export(cli, tmp_path, monkeypatch, kind):
    monkeypatch.setattr("mtpipe.model.imported.cache_root", lambda: tmp_path)
    # Each is translated to another, so that copying cannot pass for translating.
    others = [*RESERVED[1:], RESERVED[0]]
    pairs = [(f"le {word}", f"the {other}") for word, other in zip(RESERVED, others, strict=True)]
    assert cli(*write_corpus(tmp_path, pairs), "--set", f"grammar.kind={kind}").status == 0
    work, models = tmp_path / "work", [tmp_path / "work", tmp_path / "model"]
    assert cli("export", work, "model", "-o", models[1]).status == 0
    for format in ["moses"] if kind == "phrase" else CONFIGS:
        assert cli("export", work, "model", "-o", tmp_path / format, "--format", format).status == 0
        assert cli("export", work, "grammar", "-o", tmp_path / f"{format}.rules", "--format", format).status == 0
        rules = (tmp_path / f"{format}.rules").read_text(encoding="utf-8").splitlines()
        separators = [rule.split().count("|||") for rule in rules]
        assert max(separators) == mode(separators)
        models.append(tmp_path / format / CONFIGS[format])
    text = write(tmp_path / "in", [*RESERVED, "[Y]"])
    for model in models:  # the other toolkits' configs would let a known word be copied
        assert cli("translate", model, text, "--set", "decode.pass_through=unknown").out == text_of([*others, "[Y]"])
    assert '"|||"' in cli("rules", work, "--target", "[X]").out
    assert json.loads(cli("explain", work, "le |||", "--json").out)["rules"][0]["lines"]


def untidy(lines):
    """With every difference that must change nothing."""
    spaces = ["\r", "\u2028", "\x85", "\x0b", "\x0c", "\0", "\xa0", "\t", " \u200e "]
    lines = [line.replace(" ", spaces[at % len(spaces)], 1) for at, line in enumerate(lines)]
    return gzip.compress(unicodedata.normalize("NFD", "\r\n".join(lines)).encode("utf-8-sig"))


def test_commands_read_untidy_files_under_an_odd_path_as_clean_ones(cli, tmp_path):
    folder = tmp_path / 'it\'s "a" $HOME::[x]*? %20 é;#1'
    assert cli(*write_corpus(folder, PAIRS * 5)).status == 0
    for name, lines in zip(("fr", "en"), zip(*PAIRS * 5, strict=True), strict=True):
        (folder / f"{name}.gz").write_bytes(untidy(lines))
        (folder / f"{name}.16").write_bytes(text_of(lines).encode("utf-16"))
    assert cli("export", folder / "work", "model", "-o", folder / "model").status == 0
    for side, *command in (["fr", "translate", folder / "model"], ["en", "parse"], ["en", "score", folder / "en"]):
        clean = cli(*command, folder / side)
        assert clean.status == 0 and clean.out and cli(*command, folder / f"{side}.gz").out == clean.out
        assert cli(*command, folder / f"{side}.16").refused(f"{side}.16, line 1", "--encoding")
    assert cli("translate", folder / "model", folder / "fr").out == (folder / "en").read_text(encoding="utf-8")
    assert "100.00" in cli("score", folder / "en.16", folder / "en.16", "--encoding", "utf-16").out


def test_empty_and_very_long_lines_are_tuned_on_and_scored(cli, tmp_path):
    (source, target), run = PAIRS[1], write_corpus(tmp_path, PAIRS)
    write(tmp_path / "in", [source, "", source, " ".join([source] * 400)])
    write(tmp_path / "ref1", ["", "", target, " ".join([target] * 400)])
    write(tmp_path / "ref2", [target, "", "", ""])
    sets = [f'--set=data.{name}={{source="in",references=["ref1","ref2"]}}' for name in ("dev", "test")]
    assert cli(*run, *sets, "--set=tune.rounds=1").status == 0
    scores = report_of(tmp_path / "work")["scores"]["test"]
    assert (scores["sentences"], scores["without_reference"]) == (3, 1) and scores["bleu"] > 90


def test_score_matches_nist_references_by_their_ids(cli, tmp_path):
    def documents(name, order):
        return [f'<doc docid="{at}" sysid="{name}"><seg id="1">{PAIRS[at][1]}</seg></doc>' for at in order]

    hypothesis = write(tmp_path / "out.sgm", documents("ours", [0, 1]))
    references = write(tmp_path / "ref.sgm", documents("a", [1, 0]) + documents("b", [1, 0]))
    assert cli("score", hypothesis, references).out.startswith("BLEU 100.00  nrefs:2")


@pytest.mark.parametrize(
    "header",
    ["\\data\\\n" + text_of(f"ngram {order}=1" for order in range(1, 8)), "mmap lm".ljust(88) + "\7"],
    ids=["arpa", "binary"],
)
def test_a_given_model_of_too_high_an_order_is_refused_before_training(cli, tmp_path, header):
    write(tmp_path / "lm", [header])
    outcome = cli(*write_corpus(tmp_path, PAIRS), "--set", "lm.file=lm")
    assert outcome.refused("order 7", "lm.file") and "prepare" not in outcome.err


def test_huge_input_is_refused_under_a_memory_cap(cli, tmp_path):
    if not Path("/proc/self/statm").exists():
        pytest.skip("needs Linux, to learn how much memory a process has")
    assert cli(*write_corpus(tmp_path, PAIRS)).status == 0
    command = [sys.executable, "-m", "tests.workflow.capped", tmp_path]
    done = subprocess.run(command, capture_output=True, text=True, cwd=Path(__file__).parents[2], check=False)
    assert done.returncode == 0, done.stderr
