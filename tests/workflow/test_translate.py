"""The `translate` command, and a Translator in a program."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import mtpipe
from tests.projects import MTPIPE


@pytest.fixture
def translate(project, cli):
    def command(lines, *options):
        (project / "input").write_bytes("".join(f"{line}\n" for line in lines).encode())
        status, out, err = cli("translate", project / "work", project / "input", *options)
        assert status == 0, err
        return out.split("\n")[:-1]

    return command


@pytest.fixture
def sentences(project):
    return (project / "test.tr").read_text(encoding="utf-8").splitlines()


def test_gives_what_the_decode_stage_gave(project, translate, sentences):
    assert translate(sentences) == (project / "work/latest/decode/test.txt").read_text(encoding="utf-8").splitlines()


@pytest.mark.parametrize("format", ["text", "json", "tree"])
def test_one_line_out_for_each_line_in(translate, sentences, format):
    long = " ".join((" ".join(sentences).split() * 40)[:2000])
    out = translate(
        ["", sentences[0], " \t", "a\u2028b\rc\x0bd", long, "( [X] ||| <s>", ""], "--format", format, "--nbest", 2
    )
    texts = [json.loads(line)["translations"][0]["text"] for line in out] if format == "json" else out
    assert [bool(text) for text in texts] == [False, True, False, True, True, True, False]
    assert len(texts[4].split()) > 1500
    assert translate([], "--format", format) == []


def test_the_formats_agree(project, translate, sentences):
    found = json.loads(translate(sentences[:1], "--nbest", 5, "--format", "json")[0])["translations"]
    texts, scores = [one["text"] for one in found], [one["score"] for one in found]
    assert len(set(texts)) == 5 and scores == sorted(scores, reverse=True)
    assert translate(sentences[:1], "--nbest", 5) == ["\t".join(texts)] and translate(sentences[:1]) == texts[:1]
    assert translate(sentences[:1], "--format", "tree") == [found[0]["tree"]]
    weights = mtpipe.Translator.load(project / "work").weights
    assert sum(weights[name] * value for name, value in found[0]["features"].items()) == pytest.approx(
        scores[0], abs=1e-2
    )


def test_workers_and_a_cluster_keep_the_order(translate, sentences, client):
    lines = [*sentences, ""] * 5
    expected = translate(lines)
    assert translate(lines, "--workers", 3) == expected
    assert translate(lines, "--cluster", client.scheduler.address) == expected


def test_settings_can_be_overridden(translate, sentences):
    assert len("".join(translate(sentences, "--set", "decode.weights.word_count=30"))) > len(
        "".join(translate(sentences))
    )


def test_threads_can_share_a_translator(project, sentences):
    translator = mtpipe.Translator.load(project / "work")
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(translator.translate, sentences * 4)) == translator.translate(sentences) * 4


@pytest.mark.parametrize("options", [(), ("--workers", 2)])
def test_lines_before_a_bad_one_are_translated(project, cli, options):
    (project / "input").write_bytes(b"bir\n" * 40 + b"\xff\n")
    outcome = cli("translate", project / "work", project / "input", *options)
    assert outcome.refused("line 41") and outcome.out.count("\n") == 40


def test_mistakes(project, cli):
    model, text = project / "work", project / "test.tr"
    assert cli("translate", project / "gone", text).refused("gone")
    assert cli("translate", model, project / "gone").refused("gone")
    assert cli("translate", model, text, "--nbest", 0).refused("nbest")
    assert cli("translate", model, text, "--format", "xml").refused("xml")
    assert cli("translate", model, text, "--encoding", "klingon").refused("klingon")
    assert cli("translate", model, text, "--set", "lm.order=3").refused("only decode settings")


def test_a_pipe_gets_each_answer_at_once_and_may_close_early(project, sentences):
    command = [MTPIPE[0], "-X", "importtime", *MTPIPE[1:], "translate", project / "work"]
    expected = mtpipe.Translator.load(project / "work").translate(sentences[:2])
    with (
        (project / "stderr").open("w") as stderr,
        subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr, encoding="utf-8"
        ) as process,
    ):
        for sentence, translation in zip(sentences, expected, strict=False):
            print(sentence, file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{translation}\n"
        process.stdout.close()
        print(sentences[0], file=process.stdin, flush=True)
    messages = (project / "stderr").read_text().splitlines()
    assert all(line.startswith("import time:") for line in messages)
    imported = {line.rpartition("|")[2].strip() for line in messages}
    assert "numba" in imported and not imported & {"dask", "distributed", "pandas.core", "sacrebleu"}
