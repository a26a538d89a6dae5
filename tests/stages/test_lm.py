import gzip
import itertools
import math
import random
import tempfile
from pathlib import Path
from unittest.mock import patch

import kenlm
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from mtpipe.core.errors import InputError
from mtpipe.lm.bridge import build_binary, spell
from mtpipe.stages import lm_estimate
from tests.lm import slow_kneser_ney
from tests.prepared import read_tokens, settings_with, write_prepared
from tests.stage_runner import run_stage


def train(folder, sentences, mono=(), shard_pairs=5000, **settings):
    prepared = write_prepared(folder / "prepare", [["x"]] * len(sentences), sentences, mono, shard_pairs)
    return run_stage("lm", settings_with(lm=settings), folder, prepare=prepared)


def take(file, folder):
    return run_stage("lm", settings_with(lm={"file": str(file)}), folder, prepare=folder)


def read_arpa(path):
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines() if "\t" in line]
    entries = {tuple(row[1].split()): (10 ** float(row[0]), 10 ** float([*row, 0][2])) for row in rows}
    assert len(entries) == len(rows)
    return entries


def zipf_text(sentences, words):
    rng, vocabulary = random.Random(1), [f"w{rank}" for rank in range(words)]
    weights = [1 / (rank + 1) ** 1.5 for rank in range(words)]
    return [rng.choices(vocabulary, weights, k=rng.randint(1, 9)) for _ in range(sentences)]


def assert_matches_the_definition(folder, sentences, mono, order, bucket_words):
    with patch.multiple(lm_estimate, WORDS_PER_BUCKET=bucket_words, WORDS_PER_BATCH=2 * bucket_words):
        artifact = train(folder, sentences, mono, shard_pairs=len(sentences) // 3 + 1, order=order)
    found, expected = read_arpa(artifact.path / "lm.arpa"), slow_kneser_ney.model([*sentences, *mono], order)
    assert found.keys() == expected.keys()
    assert [x for ngram in found for x in found[ngram]] == pytest.approx(
        [x for ngram in found for x in expected[ngram]], rel=1e-5
    )
    assert_binary_is_kenlms(artifact.path / "lm.arpa", artifact.path / "lm.binary")
    return artifact


def assert_binary_is_kenlms(arpa, binary):
    build_binary(arpa, binary.with_name("kenlm.binary"))
    ours, theirs = (np.fromfile(path, np.uint8) for path in (binary, binary.with_name("kenlm.binary")))
    assert len(ours) == len(theirs)
    assert np.flatnonzero(ours != theirs)[:9].tolist() == []


def texts(letters, least):
    return st.lists(st.lists(st.sampled_from(letters), min_size=1, max_size=7), min_size=least, max_size=8)


@given(texts("abc", 1), texts("abcde", 0), st.integers(2, 6), st.sampled_from([6, 20, 1000]))
def test_small_texts_match_the_definition(tmp_path, sentences, mono, order, bucket_words):
    assert_matches_the_definition(Path(tempfile.mkdtemp(dir=tmp_path)), sentences, mono, order, bucket_words)


def test_estimated_discounts_match_the_definition(tmp_path, caplog):
    assert_matches_the_definition(tmp_path, zipf_text(400, 300), [], 3, 500)
    assert "fallback" not in caplog.text


@pytest.mark.parametrize("order", [2, 4])
def test_distributions_sum_to_one(tmp_path, order):
    text = zipf_text(300, 40)
    model = kenlm.Model(str(train(tmp_path, text, order=order).path / "lm.binary"))
    words = {"</s>", "unseen", *itertools.chain(*text)}
    for history, at_start in itertools.product([[], ["unseen"], ["w30", "w31"], *text[:20]], [True, False]):
        scores = [list(model.full_scores(" ".join([*history, w]), bos=at_start, eos=False))[-1][0] for w in words]
        assert sum(10**score for score in scores) == pytest.approx(1, abs=1e-4)


def test_fallback_discounts_are_announced_once(tmp_path, caplog):
    train(tmp_path, [["the", "same", "line"]] * 50)
    assert len([record for record in caplog.records if "fallback" in record.getMessage()]) == 1


def test_words_that_look_special_are_ordinary(tmp_path):
    words = ["<s>", "</s>", "<unk>", "<UNK>", "\\end\\", "|||", "8letters", "اردو" * 5]
    artifact = train(tmp_path, [words, words[::-1]], order=3)
    assert_binary_is_kenlms(artifact.path / "lm.arpa", artifact.path / "lm.binary")
    assert artifact.summary["ngrams"][0] == len(words) + 3
    model = kenlm.Model(str(artifact.path / "lm.binary"))
    scores = list(model.full_scores(" ".join(spell(pa.array(words)).to_pylist())))
    assert [(length, unknown) for _, length, unknown in scores] == [(2, False)] + [(3, False)] * len(words)


@pytest.mark.parametrize("order", [1, 7])
def test_an_order_that_kenlm_cannot_query_is_refused(order):
    with pytest.raises(ValidationError, match="KenLM is built for orders 2 to 6"):
        settings_with(lm={"order": order})


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return train(tmp_path_factory.mktemp("lm"), zipf_text(100, 30), order=3).path


@pytest.mark.parametrize("name", ["lm.arpa", "lm.arpa.gz", "lm.binary", "lm.binary.gz"])
def test_the_users_model_is_taken(tmp_path, trained, name):
    content = (trained / name.removesuffix(".gz")).read_bytes()
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    artifact = take(tmp_path / name, tmp_path)
    assert set(artifact.files) == {"lm.binary", name.removesuffix(".gz")}
    assert artifact.summary == {"order": 3}
    ours, theirs = (kenlm.Model(str(folder / "lm.binary")) for folder in (trained, artifact.path))
    assert ours.score("w0 w3 w1 unseen") == theirs.score("w0 w3 w1 unseen")


@pytest.mark.parametrize("name", ["lm.arpa", "lm.arpa.gz", "lm.binary", "empty", "prose", "missing"])
def test_a_bad_model_is_refused_by_name(tmp_path, trained, name):
    arpa, binary = (trained / "lm.arpa").read_bytes(), (trained / "lm.binary").read_bytes()
    whole = {
        "lm.arpa": arpa,
        "lm.arpa.gz": gzip.compress(arpa),
        "lm.binary": binary,
        "empty": b"",
        "prose": b"a\n" * 99,
    }
    if name in whole:
        (tmp_path / name).write_bytes(whole[name][: len(whole[name]) // 2])
    with pytest.raises(InputError) as refusal:
        take(tmp_path / name, tmp_path)
    assert str(tmp_path / name) in str(refusal.value)


@pytest.mark.parametrize(("pair", "perplexity"), [("ja-en", 19.73), ("ur-en", 638.3)])
def test_perplexity_is_that_of_lmplz(tmp_path, shared, pair, perplexity):
    bench = shared / "bench" / pair
    mono = read_tokens(bench / "mono.en.gz") if pair == "ur-en" else []
    artifact = train(tmp_path, read_tokens(bench / "train.en.gz"), mono)
    if pair == "ja-en":
        assert artifact.summary["ngrams"] == [6_637, 62_982, 152_595, 209_860, 223_725]
    model, dev = kenlm.Model(str(artifact.path / "lm.binary")), read_tokens(bench / "dev.en.0.gz")
    log_probability = math.fsum(model.score(" ".join(sentence)) for sentence in dev)
    assert 10 ** (-log_probability / sum(len(sentence) + 1 for sentence in dev)) == pytest.approx(perplexity, rel=0.001)
