import itertools
import random

import numpy as np
import pytest

from mtpipe.syntax.penn import read_trees
from mtpipe.syntax.samt import label_spans


def random_tree(chance, start, end, spans):
    """Also lists each span's labels, from the lowest."""
    if end - start == 1:
        text = "w"
    else:
        cuts = sorted({start, end, *chance.choices(range(start + 1, end), k=chance.randint(1, 4))})
        text = " ".join(random_tree(chance, *span, spans) for span in itertools.pairwise(cuts))
    spans[start, end] = chance.choices("ABC", k=chance.randint(1, 2))
    for label in spans[start, end]:
        text = f"({label} {text})"
    return text


def plain_label(node, length, start, end):
    inner = range(start + 1, end)
    choices = [
        ("{}", [(start, end)]),
        *(("{}+{}", [(start, k), (k, end)]) for k in inner),
        *(("{}/{}", [(start, k), (end, k)]) for k in range(end + 1, length + 1)),
        *(("{}\\{}", [(k, end), (k, start)]) for k in reversed(range(start))),
        *(("{}+{}+{}", [(start, j), (j, k), (k, end)]) for j, k in itertools.combinations(inner, 2)),
    ]
    return next((form.format(*map(node.get, spans)) for form, spans in choices if set(spans) <= node.keys()), "X")


@pytest.mark.parametrize("seed", range(20))
def test_labels_equal_their_definition(seed):
    chance, spans, top = random.Random(seed), {}, bool(seed % 2)
    length = chance.randint(1, 14)
    trees, _ = read_trees(["(())", random_tree(chance, 0, length, spans)])
    table, names = label_spans(trees, np.array([0, 2, 2 + length]), 6, top)
    node = {span: labels[-1 if top else 0] for span, labels in spans.items()}
    assert not table[:2].any()  # the sentence without a tree is all X
    for start, size in itertools.product(range(length), range(1, 7)):
        expected = plain_label(node, length, start, start + size) if start + size <= length else "X"
        assert names[table[2 + start, size - 1]] == expected


def test_a_shard_without_trees_is_all_x():
    table, names = label_spans(read_trees([""])[0], np.array([0, 3]), 4, True)
    assert names == ["X"] and table.shape == (3, 4) and not table.any()
