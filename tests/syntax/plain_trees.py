"""Trees as nested tuples, (label, word) or (label, [children]): the slow twin of the array code."""

import re

from hypothesis import strategies as st

BRACKETS = {"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"}


def trees_of(tags, words, labels, max_leaves=10):
    leaf = st.tuples(st.sampled_from(tags), st.sampled_from(words))
    return st.recursive(
        leaf,
        lambda kids: st.tuples(st.sampled_from(labels), st.lists(kids, min_size=1, max_size=4)),
        max_leaves=max_leaves,
    )


def show(tree):
    label, below = tree
    return f"({label} {below if isinstance(below, str) else ' '.join(map(show, below))})"


def read(text):
    """Raises if the text is not one well-formed tree."""
    tokens = re.findall(r"[()]|[^() \t\n\r]+", text)

    def node():
        assert tokens.pop(0) == "("
        label = "" if tokens[0] in ("(", ")") else tokens.pop(0)
        below = [] if tokens[0] in ("(", ")") else tokens.pop(0)
        while tokens[0] == "(":
            assert isinstance(below, list)
            below.append(node())
        assert tokens.pop(0) == ")"
        return label, below

    tree = node()
    assert not tokens
    return tree


def leaves(tree):
    """(tag, word) for each word."""
    return [tree] if isinstance(tree[1], str) else [leaf for child in tree[1] for leaf in leaves(child)]


def words_of(tree):
    return [re.sub("|".join(BRACKETS), lambda match: BRACKETS[match[0]], word) for _, word in leaves(tree)]


def phrases(tree, start=0):
    """(label, start, end) for each node above the tags, in pre-order."""
    if isinstance(tree[1], str):
        return []
    found = [(tree[0], start, start + len(leaves(tree)))]
    for child in tree[1]:
        found += phrases(child, start)
        start += len(leaves(child))
    return found
