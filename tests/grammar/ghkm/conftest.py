"""A made-up language with the verb last, and a string-to-tree system trained on it."""

from itertools import product

import pytest

import mtpipe

NOUNS = {"inu": "dog", "neko": "cat", "tori": "bird", "kakko": "("}
VERBS = {"miru": "sees", "ou": "chases"}
WORKFLOW = """\
source = "xx"
target = "en"

[data]
tokenized = true
train = [{ source = "train.xx", target = "train.en", alignments = "train.links", trees = "train.trees" }]
dev = { source = "dev.xx", references = ["dev.en"] }
test = { source = "test.xx", references = ["test.en"] }
shard_words = 200

[grammar]
kind = "ghkm"

[tune]
rounds = 2
"""


def pair(subject, verb, thing):
    english = NOUNS[subject], VERBS[verb], NOUNS[thing]
    tree = "(S (NP (DT the) (NN {})) (VP (VBZ {}) (NP (DT a) (JJ big) (NN {}))) (. .))"
    return {
        "xx": f"{subject} ga ookii {thing} o {verb} .",
        "en": "the {} {} a big {} .".format(*english),
        "links": "0-1 2-4 3-5 5-2 6-6",
        "trees": tree.format(*(word.replace("(", "-LRB-") for word in english)),
    }


@pytest.fixture(scope="session")
def system(tmp_path_factory, client):
    """Its work directory, beside its files."""
    folder, pairs = tmp_path_factory.mktemp("ghkm"), [pair(*words) for words in product(NOUNS, VERBS, NOUNS)]
    test = [*pairs[1:3], {"xx": "neko", "en": "cat"}]
    for name, some in {"train": pairs[5:], "dev": pairs[3:5], "test": test}.items():
        for key in some[-1]:
            (folder / f"{name}.{key}").write_text("".join(one[key] + "\n" for one in some))
    (folder / "workflow.toml").write_text(WORKFLOW)
    mtpipe.run(folder / "workflow.toml", folder / "work", cluster=client)
    return folder / "work"
