"""Small grammars and language models, written out or drawn at random."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mtpipe.core.ragged import Ragged
from mtpipe.grammar.packed import Grammar
from mtpipe.grammar.packing import PARTS, write_header
from mtpipe.grammar.rules import Rules, RuleTable


class Rule(NamedTuple):
    source: tuple  # word ids, and ~k for gaps
    target: tuple
    labels: tuple  # the left-hand side's, then the gaps'
    features: tuple = ()


def pack(rules, folder: Path, names, labelled=True, buckets=2):
    """Returns the packed grammar, and the rules in the order of their ids."""
    rules = sorted(rules, key=lambda rule: (rule.source, rule.target, rule.labels[1:], rule.labels))
    sides = sorted({rule.source for rule in rules})
    folder.mkdir(parents=True)
    tables = [folder / f"{bucket}.parquet" for bucket in range(buckets)]
    for bucket, path in enumerate(tables):
        part = [rule for rule in rules if sides.index(rule.source) * buckets // len(sides) == bucket]
        columns = [Ragged.from_lists(rule[field] for rule in part) for field in range(3)]
        features = {name: np.array([rule.features[k] for rule in part], np.float32) for k, name in enumerate(names)}
        pq.write_table(RuleTable(Rules(*columns, Ragged.from_lists([] for _ in part)), features).to_arrow(), path)
    for write in PARTS.values():
        write(folder, tables, names)
    write_header(folder, folder, {"features": names, "labelled": labelled})
    return Grammar.open(folder), rules


def random_arpa(path: Path, words, order, random):
    """A model with the n-grams of some random sentences, and random scores. Returns the vocabulary."""
    grams = Counter([("<unk>",), ("<s>",), ("</s>",), *((word,) for word in words[:-1])])  # it lacks the last word
    for _ in range(12):
        sentence = ["<s>", *random.choices(words[:-1], k=random.randint(1, 7)), "</s>"]
        grams.update(tuple(sentence[i : i + n]) for n in range(1, order + 1) for i in range(len(sentence) - n + 1))
    by_length = [[gram for gram in grams if len(gram) == n] for n in range(1, order + 1)]
    lines = ["\\data\\", *(f"ngram {n}={len(found)}" for n, found in enumerate(by_length, 1))]
    for n, found in enumerate(by_length, 1):
        lines += ["", f"\\{n}-grams:"]
        for gram in found:
            backoff = "" if n == order or gram[-1] == "</s>" else f"\t{random.choice([0, -random.random()]):.3f}"
            lines.append(f"{-2 * random.random():.3f}\t{' '.join(gram)}{backoff}")
    path.write_text("\n".join([*lines, "", "\\end\\", ""]))
    return pa.array(words)
