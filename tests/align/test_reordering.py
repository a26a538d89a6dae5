import itertools
import random
from collections import Counter
from statistics import mean

import numpy as np
import pytest

from mtpipe.align.events import FIRST_STEM, Stems, index_pairs
from mtpipe.align.reordering import KEEP_PRIOR, Siblings, Swaps, in_text_order, reordered
from mtpipe.core.arrays import offsets_of
from mtpipe.core.ragged import Ragged
from mtpipe.syntax.penn import read_trees
from mtpipe.text.pairs import LINK_MASK, LINK_SHIFT


def random_tree(rng, words):
    if len(words) == 1:
        return rng.choice("AB"), words, []
    cuts = [0, *sorted(rng.sample(range(1, len(words)), rng.randint(1, min(3, len(words) - 1)))), len(words)]
    return rng.choice("PQ"), words, [random_tree(rng, words[a:b]) for a, b in itertools.pairwise(cuts)]


def written(tree):
    return f"({tree[0]} {' '.join(map(written, tree[2])) or 'w'})"


def count_swaps(tree, links, swapped, seen):
    for left, right in itertools.combinations(tree[2], 2):
        one, other = ([link >> LINK_SHIFT for link in links if link & LINK_MASK in n[1]] for n in (left, right))
        if one and other and mean(one) != mean(other):
            swapped[tree[0], left[0], right[0]] += mean(one) > mean(other)
            seen[tree[0], left[0], right[0]] += 1
    for child in tree[2]:
        count_swaps(child, links, swapped, seen)


def new_order(tree, swapped, seen):
    label, words, children = tree
    before, after = [0.0] * len(children), [0.0] * len(children)
    for a, b in itertools.combinations(range(len(children)), 2):
        key = label, children[a][0], children[b][0]
        after[a] += swapped[key] / (seen[key] + KEEP_PRIOR)
        before[b] += 1 - swapped[key] / (seen[key] + KEEP_PRIOR)
    order = sorted(range(len(children)), key=lambda child: after[child] + before[child])
    return [word for child in order for word in new_order(children[child], swapped, seen)] or list(words)


@pytest.mark.parametrize("seed", range(10))
def test_words_move_as_sorting_each_nodes_children_moves_them(seed):
    rng, swapped, seen = random.Random(seed), Counter(), Counter()
    lengths = [rng.randint(1, 9) for _ in range(30)]
    trees = [random_tree(rng, range(n)) if rng.random() < 0.8 else ("", range(n), []) for n in lengths]
    links = [sorted({rng.randrange(5) << LINK_SHIFT | rng.randrange(n) for _ in range(n)}) for n in lengths]
    for tree, own in zip(trees, links, strict=True):
        count_swaps(tree, own, swapped, seen)
    parts = [slice(0, 12), slice(12, None)]
    texts = [f"(ROOT {written(tree)})" if tree[0] else "" for tree in trees]
    siblings = [Siblings.of(read_trees(texts[part])[0], offsets_of(np.array(lengths[part]))) for part in parts]
    swaps = Swaps.total(s.count_swaps(Ragged.from_lists(links[part])) for s, part in zip(siblings, parts, strict=True))
    for own, part in zip(siblings, parts, strict=True):
        starts = zip(own.offsets, trees[part], strict=False)
        expected = [start + word for start, tree in starts for word in new_order(tree, swapped, seen)]
        assert np.argsort(own.new_places(swaps)).tolist() == expected


def test_a_reordered_batch_is_that_of_the_reordered_text():
    stems, source = Stems(*[np.arange(9, dtype=np.int32) + FIRST_STEM] * 2), Ragged.from_lists([[0, 1], [2]])
    batch, [keys] = index_pairs(source, Ragged.from_lists([[3, 4, 5], [6, 7]]), stems, 1)
    expected, [expected_keys] = index_pairs(source, Ragged.from_lists([[5, 3, 4], [7, 6]]), stems, 1)
    places = np.array([1, 2, 0, 4, 3])
    found = reordered(batch, places)
    assert keys[found.cells].tolist() == expected_keys[expected.cells].tolist()
    assert found.target_classes.tolist() == expected.target_classes.tolist()
    assert in_text_order(np.float32([[5, 3, 4, 15, 13, 14, 7, 6]]), found, places).tolist() == [
        [3, 4, 5, 13, 14, 15, 6, 7]
    ]
