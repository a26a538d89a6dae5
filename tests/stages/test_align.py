import random

import numpy as np
import pytest

from mtpipe.align.quality import measure, read_gold
from mtpipe.core.files import shard_name, shards_in
from mtpipe.core.ragged import Ragged
from mtpipe.stages import align, align_hmm
from mtpipe.text.pairs import LINK_SHIFT, read_links, write_links
from tests.prepared import read_tokens, settings_with, write_prepared
from tests.stage_runner import run_stage

PAIRS, SHARD_PAIRS = 300, 60


def run(prepared, **settings):
    return run_stage("align", settings_with(align=settings), prepared.parent, prepare=prepared)


def rows_of(artifact):
    return [row for shard in shards_in(artifact.path) for row in read_links(shard).to_lists()]


@pytest.fixture
def mirrored(tmp_path):
    """A corpus whose target side is its source side backwards, and its true links. Words repeat within a sentence."""
    rng = random.Random(1)
    sentences = [rng.choices(range(30), k=rng.randint(1, 9)) for _ in range(PAIRS)]
    sources, targets = [[f"s{n}" for n in s] for s in sentences], [[f"t{n}" for n in s[::-1]] for s in sentences]
    truth = [[i << LINK_SHIFT | len(s) - 1 - i for i in range(len(s))] for s in sentences]
    return write_prepared(tmp_path / "prepare", sources, targets, shard_pairs=SHARD_PAIRS), truth


def test_the_hmm_learns_word_order_and_model_1_does_not(mirrored):
    prepared, truth = mirrored
    artifact = run(prepared)
    assert rows_of(artifact) == truth
    assert artifact.summary == {"links": sum(map(len, truth)), "trained": True}
    assert rows_of(run(prepared, hmm_iterations=0)) != truth


def test_batches_and_parts_do_not_change_the_model(mirrored, monkeypatch):
    unsure = {"model1_iterations": 2, "hmm_iterations": 2, "threshold": 0.1, "symmetrize": "union"}
    whole = rows_of(run(mirrored[0], **unsure))
    monkeypatch.setattr(align, "CELLS_PER_BATCH", 3000)
    monkeypatch.setattr(align_hmm, "BATCHES_PER_PART", 2)
    assert rows_of(run(mirrored[0], **unsure)) == whole != mirrored[1]


def test_given_links_pass_through_beside_learnt_ones(mirrored):
    prepared, truth = mirrored
    given = [[0], []] * (SHARD_PAIRS // 2)
    write_links(prepared / "links" / shard_name(1), Ragged.from_lists(given))
    assert rows_of(run(prepared)) == truth[:SHARD_PAIRS] + given + truth[2 * SHARD_PAIRS :]


def test_nothing_is_trained_when_all_links_are_given(mirrored):
    for index in range(PAIRS // SHARD_PAIRS):
        write_links(mirrored[0] / "links" / shard_name(index), Ragged.from_lists([[0]] * SHARD_PAIRS))
    artifact = run(mirrored[0])
    assert artifact.summary == {"links": PAIRS, "trained": False}
    assert rows_of(artifact) == [[0]] * PAIRS


def test_a_corpus_of_one_word_pair_is_linked(tmp_path):
    assert rows_of(run(write_prepared(tmp_path / "prepare", [["a"]], [["b"]]))) == [[0]]


@pytest.mark.parametrize(("language", "limit"), [("ja", 55), ("ro", 34)])
def test_error_rate_on_gold_links(tmp_path, shared, language, limit):
    folder = shared / "data/gold-alignments"
    sources, targets = (read_tokens(folder / f"{language}-en.{side}") for side in (language, "en"))
    if language == "ja":
        sources += read_tokens(shared / "bench/ja-en/train.src.gz")
        targets += read_tokens(shared / "bench/ja-en/train.en.gz")
    gold = read_gold(folder / f"{language}-en.gold", first_position=1)
    links = read_links(run(write_prepared(tmp_path / "prepare", sources, targets)).path / shard_name(0))
    assert measure(links.take(np.arange(gold.sure.rows)), gold).error_rate < limit
