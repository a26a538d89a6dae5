import math
from collections import Counter, defaultdict

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mtpipe.lm import syntax
from mtpipe.syntax.penn import read_trees
from mtpipe.text.vocabulary import encode
from tests.syntax.plain_trees import show, trees_of
from tests.syntax.test_binarize import head_place

WORDS, LABELS = ["dogs", "bark", "cats", "at"], 7
some_trees = st.lists(trees_of(["NN", "VB", "IN"], WORDS, ["S", "NP", "VP"], max_leaves=5), min_size=1, max_size=4)


def shard(texts):
    trees, words = read_trees(texts)
    return trees, encode(words, pa.array(WORDS))


def trained(folder, shards, buckets):
    counted = zip(*(syntax.count_events(*shard(texts), buckets) for texts in shards), strict=True)
    tables = [syntax.estimate_bucket(pa.concat_tables(parts)) for parts in counted]
    syntax.write_model(folder, [len(keys) for keys, _ in tables], tables, LABELS, len(WORDS))
    return syntax.SyntaxModel(folder)


def head_of(tree):
    """The tag and the word."""
    return tree if isinstance(tree[1], str) else head_of(tree[1][head_place(*tree)])


def child_events(place, head, before, above, child):
    yield "child", (place, (head, before), *above), child and (child[0], head_of(child)[0])
    if child:
        yield "word", (head_of(child)[0], (place, child[0]), (head, above[0]), above[1]), head_of(child)[1]


def events(tree, is_root=True):
    label, children = tree
    if is_root:
        yield from child_events(None, None, None, (None, None), tree)
    if not isinstance(children, str):
        at = head_place(*tree)
        yield "head", (None, label, *head_of(tree)), children[at][0]
        for side, others in enumerate((children[:at][::-1], children[at + 1 :])):
            for before, child in zip([(None,), *others], [*others, None], strict=True):
                yield from child_events((label, side), children[at][0], before[0], head_of(tree), child)
        for child in children:
            yield from events(child, False)


def slow_scores(training, tested):
    seen = defaultdict(Counter)
    for kind, contexts, outcome in (event for tree in training for event in events(("ROOT", [tree]))):
        for level in range(1, 5):
            seen[kind, contexts[:level]][outcome] += 1

    def log_probability(kind, contexts, outcome):
        p = 1 / {"head": LABELS + 1, "child": (LABELS + 1) ** 2 + 1, "word": len(WORDS) + 1}[kind]
        for level in range(1, 5):
            if counts := seen[kind, contexts[:level]]:
                unseen = syntax.DIVERSITY * len(counts)
                p = (counts[outcome] + unseen * p) / (counts.total() + unseen)
        return math.log(p)

    return [sum(log_probability(*event) for event in events(("ROOT", [tree]))) for tree in tested]


@settings(max_examples=15)
@given(some_trees, some_trees, some_trees, st.integers(1, 3))
def test_scores_equal_the_twins_however_the_text_is_split(tmp_path_factory, first, second, new, buckets):
    model = trained(tmp_path_factory.mktemp("model"), [[*map(show, first), ""], [*map(show, second)], [""]], buckets)
    scores = model.score(*shard(["", *map(show, first + new)]))
    assert scores.tolist() == pytest.approx([0, *slow_scores(first + second, first + new)], rel=1e-5)


def test_it_sees_past_words_between_a_head_and_its_dependent(tmp_path):
    sentence = "(S (NP (NP (NN {})) (PP (IN at) (NP (NN {})))) (VP (VB {})))".format
    model = trained(tmp_path, [[sentence("dogs", "cats", "bark"), sentence("cats", "cats", "at")]], 1)
    right, wrong = model.score(*shard([sentence("dogs", "dogs", "bark"), sentence("cats", "dogs", "bark")]))
    assert right > wrong
