"""The stages from extract to estimate, with shards and buckets so small that every shuffle has many."""

import gzip
import math
import random
import re
import shutil
from collections import Counter
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mtpipe.core.files import shards_in
from mtpipe.core.settings.workflow import Settings
from mtpipe.grammar.rules import RuleTable
from mtpipe.stages import extract, rule_shuffle
from mtpipe.text.vocabulary import read_words
from tests.grammar import twin
from tests.prepared import settings_with
from tests.stage_runner import run_stage


def run_stages(folder, texts, corpora=1, **grammar):
    """The folder of each stage's artifact. Further corpora have just the first lines of the texts."""
    folder.mkdir(exist_ok=True)
    corpora = [{name: str(folder / f"{name}-{number}") for name in texts} for number in range(corpora)]
    for number, files in enumerate(corpora):
        for name, lines in texts.items():
            Path(files[name]).write_text("".join(f"{line}\n" for line in (lines[:5] if number else lines)))
    data = {"train": corpora, "tokenized": True, "shard_words": 150}
    settings, made = Settings(source="xx", target="en", data=data, grammar=grammar), {}
    for stage in ("prepare", "parse", "align", "extract", "aggregate", "estimate"):
        made[stage] = run_stage(stage, settings, folder, **made).path
    return made


def train(folder, texts, **grammar):
    """The rule table as {(source, target, labels): row}, and the lists of words and labels."""
    made = run_stages(folder, texts, **grammar)
    table = RuleTable.from_arrow(pa.concat_tables(map(pq.read_table, shards_in(made["estimate"] / "rules"))))
    source, target, labels, links = (list(map(tuple, column.to_lists())) for column in table.rules)
    assert source == sorted(source)
    rows = pd.read_parquet(made["estimate"] / "rules").assign(links=links).to_dict("records")
    files = [made["prepare"] / "vocab" / f"{side}.parquet" for side in ("source", "target")]
    names = [read_words(path).to_pylist() for path in (*files, made["estimate"] / "labels.parquet")]
    rules = dict(zip(zip(source, target, labels, strict=True), rows, strict=True))
    assert len(rules) == len(rows)
    return rules, names


@pytest.fixture(autouse=True)
def small_buckets(monkeypatch):
    monkeypatch.setattr(extract, "WORDS_PER_BUCKET", 200)
    monkeypatch.setattr(extract, "RULES_PER_BUCKET", 2000)
    monkeypatch.setattr(rule_shuffle, "RULES_PER_TASK", 5000)


def test_the_moses_preset_gives_moses_rules_and_counts(shared, tmp_path):
    texts = {}
    for name, suffix in {"source": "src", "target": "en", "alignments": "align"}.items():
        with gzip.open(shared / f"bench/ja-en/train.{suffix}.gz", "rt") as file:
            texts[name] = [line.strip() for line in islice(file, 100)]
    rules, names = train(tmp_path, texts, kind="hiero", preset="moses")

    def side(symbols, words):
        return " ".join(words[symbol] if symbol >= 0 else f"[X,{-symbol}]" for symbol in symbols)

    lines = [
        f"[X] ||| {side(s, names[0])} ||| {side(t, names[1])} ||| {row['count']}" for (s, t, _), row in rules.items()
    ]
    with gzip.open(shared / "bench/oracles/hiero.txt.gz", "rt") as file:
        assert sorted(lines) == sorted(file.read().splitlines())


@pytest.fixture(scope="module")
def corpus():
    return random_corpus()


def random_corpus():
    chance, texts = random.Random(0), {"source": [], "target": [], "alignments": [], "trees": []}
    for _ in range(60):
        source, target = chance.choices("abc", k=chance.randint(2, 5)), chance.choices("xyz", k=chance.randint(2, 5))
        links = {(i, min(len(target) - 1, max(0, i + chance.randint(-1, 1)))) for i in range(len(source)) if i != 2}
        leaves = [f"({chance.choice('NV')} {word})" for word in target]
        lines = source, target, (f"{i}-{j}" for i, j in sorted(links)), ["(S (P", *leaves[:2], ")", *leaves[2:], ")"]
        for name, words in zip(texts, lines, strict=True):
            texts[name].append(" ".join(words))
    return texts


def test_features_equal_their_definitions(corpus, tmp_path):
    rules, (source_words, target_words, labels) = train(tmp_path, corpus, preset="moses", abstract_rules=True)
    counts = {rule: row["count"] for rule, row in rules.items()}
    pairs = [
        (
            [source_words.index(word) for word in source.split()],
            [target_words.index(word) for word in target.split()],
            [tuple(map(int, link.split("-"))) for link in links.split()],
        )
        for source, target, links, _ in zip(*corpus.values(), strict=True)
    ]
    limits = Settings(
        source="a",
        target="b",
        data={"train": [{"source": "a", "target": "b"}]},
        grammar={"preset": "moses", "abstract_rules": True},
    ).grammar
    seen = [
        (line, found) for line, pair in enumerate(pairs) for found in twin.occurrences(*pair, lambda a, b: 0, limits)
    ]
    linked, shapes = Counter((s, t, links) for _, (s, t, _, links) in seen), Counter(found[:2] for _, found in seen)

    def with_labels(side, names):
        return tuple(symbol if symbol >= 0 else ~names[1 + ~symbol] for symbol in side)

    given_lhs = twin.relative_frequency(counts, lambda s, t, names: names[0])
    given_source = twin.relative_frequency(counts, lambda s, t, names: with_labels(s, names))
    given_target = twin.relative_frequency(counts, lambda s, t, names: with_labels(t, names))
    shape_given_source = twin.relative_frequency(shapes, lambda s, t: s)
    shape_given_target = twin.relative_frequency(shapes, lambda s, t: tuple(max(symbol, -1) for symbol in t))
    lexical = twin.lexical_weight(pairs, flip=False), twin.lexical_weight(pairs, flip=True)
    ratio = sum(len(target) for _, target, _ in pairs) / sum(len(source) for source, _, _ in pairs)
    assert sum(counts.values()) == len(seen) and {rule[:2] for rule in rules} == set(shapes)  # just what Hiero covers
    for rule, row in rules.items():
        source, target, names = rule
        words = [sum(symbol >= 0 for symbol in side) for side in (source, target)]
        expected = {
            "given_lhs": given_lhs[rule],
            "given_source": given_source[rule],
            "given_target": given_target[rule],
            "shape_given_source": shape_given_source[source, target],
            "shape_given_target": shape_given_target[source, target],
            "lex_given_source": lexical[0](source, target, row["links"]),
            "lex_given_target": lexical[1](source, target, row["links"]),
            "rule_count": 1,
            "word_count": words[1],
            "is_purely_lexical": len(names) == 1,
            "is_purely_abstract": words == [0, 0],
            "is_x_rule": labels[names[0]] == "X",
            "is_reordering": [symbol for symbol in target if symbol < 0] == [~1, ~0],
            "rareness": math.exp(1 - counts[rule]),
            "length_balance": abs(ratio * words[0] - words[1]),
        }
        assert {name: row[name] for name in expected} == pytest.approx(
            {n: float(v) for n, v in expected.items()}, abs=1e-4
        )
        if shapes[source, target] == counts[rule]:  # it is the shape's only labelling
            assert linked[source, target, row["links"]] == max(n for key, n in linked.items() if key[:2] == rule[:2])
        assert any(line == row["first_line"] and found[:2] == rule[:2] for line, found in seen)


def test_pruning_follows_the_totals(corpus, tmp_path):
    everything, (words, _, _) = train(tmp_path / "all", corpus, preset="moses", kind="hiero")
    (tmp_path / "input").write_text("a b unseen c\n")
    kept, _ = train(
        tmp_path / "some",
        corpus,
        preset="moses",
        kind="hiero",
        min_count=2,
        top_rules=3,
        filter_to=[str(tmp_path / "input")],
    )
    assert kept and all(row == everything[rule] for rule, row in kept.items())
    for side in {rule[0] for rule in everything}:
        pattern = " ".join(words[symbol] if symbol >= 0 else ".+" for symbol in side)
        applies = re.search(rf"\b{pattern}\b", "a b unseen c")
        counts = [
            sorted((row["count"] for r, row in table.items() if r[0] == side), reverse=True)
            for table in (everything, kept)
        ]
        assert counts[1] == [count for count in counts[0] if count >= 2 and applies][:3]


def test_only_the_commonest_labellings_are_kept(corpus, tmp_path):
    tables = [train(tmp_path / str(top), corpus, preset="moses", top_labelings=top)[0] for top in (0, 2)]
    for shape in {rule[:2] for rule in tables[0]}:
        counts = [
            sorted((row["count"] for r, row in table.items() if r[:2] == shape), reverse=True) for table in tables
        ]
        assert counts[1] == counts[0][:2]


def test_further_features_equal_their_definitions(corpus, tmp_path):
    groups = ["unlabelled", "smoothed", "count_bins", "corpora", "monotone"]
    rules, _ = train(tmp_path / "more", corpus, corpora=2, preset="moses", features=groups)
    plain, _ = train(tmp_path / "plain", corpus, corpora=2, preset="moses")
    shapes = Counter()
    for rule, row in rules.items():
        shapes[rule[:2]] += row["count"]
    discounts = twin.good_turing(row["count"] for row in rules.values()), twin.good_turing(shapes.values())
    assert discounts[0](1) < -0.5 and {row["in_corpus_1"] for row in rules.values()} == {False, True}
    for rule, row in rules.items():
        seen = shapes[rule[:2]]
        expected = {
            **{name: plain[rule][name] + discounts[0](row["count"]) for name in ("given_source", "given_target")},
            "shape_given_source": plain[rule]["shape_given_source"] + discounts[1](seen),
            "seen_once": seen == 1,
            "seen_twice": seen == 2,
            "seen_3_to_4_times": seen in (3, 4),
            "seen_5_to_9_times": 5 <= seen <= 9,
            "in_corpus_0": True,
            "in_corpus_1": row["count"] > row["count_0"],
            "is_monotone": [symbol for symbol in rule[1] if symbol < 0] == [~0, ~1],
        }
        assert all(math.isclose(row[name], value, abs_tol=1e-4) for name, value in expected.items())
        assert "is_reordering" not in row and "is_constituent" not in row


def test_the_rules_of_several_aligners_are_pooled(corpus, tmp_path):
    links = {"given": corpus["alignments"], "first": ["0-0"] * len(corpus["alignments"])}
    made = {name: run_stages(tmp_path / name, corpus | {"alignments": links[name]}, preset="moses") for name in links}
    for name in links:
        shutil.copytree(made[name]["align"], tmp_path / "align" / "members" / name)
    pooled = made["given"] | {"align": tmp_path / "align"}
    for stage in ("extract", "aggregate", "estimate"):
        pooled[stage] = run_stage(stage, settings_with(grammar={"preset": "moses"}), tmp_path, **pooled).path
    *each, both = (
        pd.read_parquet(one["estimate"] / "rules").set_index(["source", "target", "labels"])["count"].to_dict()
        for one in (*made.values(), pooled)
    )
    assert Counter(each[0]) + Counter(each[1]) == Counter(both)
