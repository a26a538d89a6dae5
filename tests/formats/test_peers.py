"""cdec, Moses and Moses2 decode exported models as mtpipe does."""

import gzip
import os
import subprocess
from itertools import groupby, islice, pairwise

import pytest

import mtpipe
from mtpipe.grammar.formats.spelling import read_word
from tests.formats.corpus import VARIANTS, WIDE
from tests.projects import either

WORKFLOW = """
source = "ja"
target = "en"
decode.weights = { rule_count = -0.17, length_balance = -0.11 }
data.tokenized = true
data.train = [{ source = "src", target = "en", alignments = "align", trees = "trees" }]
"""
MOSES = "-v 0 -cube-pruning-pop-limit 3000 -stack 3000 -n-best-list best 1 < input.txt"
COMMANDS = {
    "cdec": "cdec -c cdec.ini --cubepruning_pop_limit 2000 -k 1 --quiet < input.txt > best",
    "moses": f"moses -f moses.ini -beam-threshold 0 {MOSES}",
    "moses2": f"moses2 -f moses2.ini {MOSES}",
    "moses2-probing": f"$(sed -n 's/^# First run: //p' moses2-probing.ini) && moses2 -f moses2-probing.ini {MOSES}",
}


@pytest.fixture(scope="module")
def real(peers, shared, client, tmp_path_factory):
    """The input is the starts of unseen sentences, less the words that training did not have."""
    folder, parts = tmp_path_factory.mktemp("real"), {}
    for part in ("src", "en", "align", "trees"):
        with gzip.open(shared / "bench" / "ja-en" / f"train.{part}.gz", "rt") as file:
            parts[part] = list(islice(file, 410))
        (folder / part).write_text("".join(parts[part][:400]))
    known = set("".join(parts["src"][:400]).split())
    lines = [" ".join([word for word in line.split() if word in known][:7]) for line in parts["src"][400:]]
    (folder / "input").write_text("\n".join(lines) + "\n")
    (folder / "workflow.toml").write_text(WORKFLOW + VARIANTS)
    mtpipe.run(folder / "workflow.toml", folder / "work", cluster=client, until="tune")
    return folder


def run_peer(decoder, model, peers):
    environment = os.environ | {"PATH": f"{peers.absolute()}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(COMMANDS[decoder], shell=True, cwd=model, env=environment, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr[-1000:]


def test_cdec_gives_lattices_the_same_scores(peers, real, tmp_path):
    lines = [" ".join(line.split()[:4]) for line in (real / "input").read_text().splitlines()]
    lattices, system = [either(*pair) for pair in pairwise(lines)], f"{real}/work:hiero"
    (tmp_path / "in.plf").write_text("\n".join(lattices))
    mtpipe.export(system, "model", tmp_path / "model", format="cdec", filter=tmp_path / "in.plf")
    run_peer("cdec", tmp_path / "model", peers)
    scores = [float(line.split("|||")[3]) for line in (tmp_path / "model" / "best").read_text().splitlines()]
    own = mtpipe.Translator.load(system, WIDE, input="plf").nbest(lattices, 1)
    assert scores == pytest.approx([best.score for (best,) in own], abs=1e-3)


@pytest.mark.parametrize("variant", ["hiero", "samt", "phrase"])
@pytest.mark.parametrize("corpus", ["real", "awkward"])
@pytest.mark.parametrize("decoder", COMMANDS)
def test_the_peer_gives_the_same_translations_and_scores(peers, request, tmp_path, decoder, corpus, variant):
    folder, toolkit = request.getfixturevalue(corpus), "cdec" if decoder == "cdec" else "moses"
    system, model = f"{folder}/work:{variant}", tmp_path / "model"
    if (variant, toolkit) == ("phrase", "cdec"):
        with pytest.raises(mtpipe.InputError, match="Give --format moses"):
            mtpipe.export(system, "model", model, format=toolkit)
        return
    mtpipe.export(system, "model", model, format=toolkit, filter=folder / "input", one_score="probing" in decoder)
    run_peer(decoder, model, peers)

    translator = mtpipe.Translator.load(system, WIDE)
    weights = translator.weights
    constant = 0 if toolkit == "cdec" or variant == "phrase" else weights["is_glue_rule"] + 2 * weights["word_count"]
    expected = translator.nbest((folder / "input").read_text().splitlines(), 5)
    lists = groupby((line.split("|||") for line in (model / "best").read_text().splitlines()), lambda line: line[0])
    for (_, found), own in zip(lists, expected, strict=True):  # Moses2's phrase search gives one more than is asked for
        _, text, _, score = next(found)[:4]
        assert float(score) - constant == pytest.approx(own[0].score, abs=1e-3)
        tied = [one.text for one in own if one.score > own[0].score - 1e-3]
        assert " ".join(read_word(word, toolkit) for word in text.split()) in tied
