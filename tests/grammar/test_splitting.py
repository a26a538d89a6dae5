"""However buckets are split, and whatever the memory, the rule table and the packed grammar are the same."""

from importlib.resources import files

import pyarrow as pa
import pytest

import mtpipe
from mtpipe.core.files import shards_in
from mtpipe.core.workdir import System
from mtpipe.grammar import piles
from mtpipe.grammar.rules import read_row_groups
from mtpipe.model.packing import pack
from mtpipe.stages import extract, relay, rule_shuffle
from mtpipe.workflow.cluster import Profile, connect
from tests.grammar.test_stages import random_corpus, run_stages
from tests.projects import contents

SMALL = {"max_span": 4, "features": ["sides", "unaligned", "unlabelled", "smoothed", "corpora"]}


def results(estimated, packed):
    """The row groups, the whole table and the packed files."""
    pack(packed, estimated, shards_in(estimated / "rules"))
    groups = list(read_row_groups(shards_in(estimated / "rules")))
    return groups, pa.concat_tables(groups), contents(packed)


def trained(folder, corpus, **grammar):
    return results(run_stages(folder, corpus, **grammar)["estimate"], folder / "packed")


@pytest.fixture(scope="module")
def skewed():
    """Two words on each side and many labels, so that a few sides, and a few shapes, have most of the rules."""
    same = str.maketrans("cz", "ax")
    corpus = {name: [line.translate(same) for line in lines[:15]] for name, lines in random_corpus().items()}
    for line in range(70):
        pair = "a b", "x y", "0-0 1-1" if line % 7 else "0-0 0-1 1-1", f"(S{line % 55} (N{line % 50} x) (V y))"
        for lines, text in zip(corpus.values(), pair, strict=True):
            lines.append(text)
    return corpus


@pytest.mark.parametrize(
    "grammar",
    [
        {"top_rules": 3, "top_labelings": 2, "corpora": 2},
        {"top_rules": 0, "top_labelings": 0},
        {"top_rules": 4, "top_labelings": 0, "min_count": 2},
        {"kind": "hiero", "top_rules": 5},
        {"kind": "ghkm", "top_labelings": 3},
        {"kind": "phrase"},
    ],
    ids=str,
)
def test_sides_that_do_not_fit_in_memory_are_split(grammar, skewed, tmp_path, monkeypatch):
    _, *whole = trained(tmp_path / "whole", skewed, **SMALL, **grammar)
    taken, read = [], piles.Pile.whole
    monkeypatch.setattr(piles.Pile, "whole", lambda pile: taken.append(pile.bucket.size) or read(pile))
    monkeypatch.setattr(relay, "PIECE_BYTES", 700)
    groups, *split = trained(tmp_path / "split", skewed, **SMALL, **grammar)
    assert split == whole
    assert max(taken) <= 700 and len(groups) > 3


@pytest.mark.parametrize("text", ["b b a", "unseen"])
def test_a_filter_applies_to_pieces(text, skewed, tmp_path, monkeypatch):
    (tmp_path / "input").write_text(text)
    _, *whole = trained(tmp_path / "whole", skewed, **SMALL, filter_to=[str(tmp_path / "input")])
    monkeypatch.setattr(relay, "PIECE_BYTES", 3000)
    _, *split = trained(tmp_path / "split", skewed, **SMALL, filter_to=[str(tmp_path / "input")])
    assert split == whole and bool(len(split[0])) == (text != "unseen")


def test_files_are_combined_until_a_task_reads_few(tmp_path, monkeypatch):
    _, *whole = trained(tmp_path / "whole", random_corpus(), **SMALL)
    opened, read = [], rule_shuffle.read_piles
    monkeypatch.setattr(rule_shuffle, "read_piles", lambda paths, *rest: opened.append(paths) or read(paths, *rest))
    monkeypatch.setattr(extract, "WORDS_PER_BUCKET", 1)
    monkeypatch.setattr(extract, "RULES_PER_BUCKET", 100)
    monkeypatch.setattr(rule_shuffle, "RULES_PER_TASK", 200)
    monkeypatch.setattr(relay, "MAX_FILES", 2)
    monkeypatch.setattr(relay, "COMBINED_BYTES", 20_000)
    _, *split = trained(tmp_path / "split", random_corpus(), **SMALL)
    assert split == whole
    assert len(opened) > 8 and max(map(len, opened)) == 2


def test_a_run_ends_within_a_small_memory_limit(client, tmp_path):
    def run(name, cluster):
        workflow, overrides = str(files("mtpipe") / "demo" / "workflow.toml"), ["grammar.kind=hiero"]
        mtpipe.run(workflow, tmp_path / name, cluster=cluster, overrides=overrides, until="estimate")
        return results(System.open(tmp_path / name).artifact("estimate").path, tmp_path / f"{name}-packed")

    few, *whole = run("roomy", client)
    with connect(Profile(workers=1, memory="330MB")) as small:
        many, *split = run("small", small)
    assert split == whole
    assert len(many) > 4 * len(few)
