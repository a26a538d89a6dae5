import itertools
from collections import Counter

import kenlm
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from mtpipe.core.errors import InputError
from mtpipe.lm.model import LanguageModel
from mtpipe.stages import lm, lm_estimate
from tests.prepared import settings_with
from tests.stage_runner import run_stage
from tests.stages.test_lm import assert_binary_is_kenlms, zipf_text
from tests.stages.test_lm import train as train_on

TEXT = zipf_text(600, 300)
TEXTS = {"train_1": TEXT[:50], "train_2": TEXT[50:250], "mono_1": TEXT[250:500], "mono_2": TEXT[500:]}


@pytest.fixture(scope="module")
def train(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    for name, text in TEXTS.items():
        (folder / name).write_text("".join(" ".join(sentence) + "\n" for sentence in text))
    paths = [str(folder / name) for name in TEXTS]
    corpora = [{"source": path, "target": path} for path in paths[:2]]
    data = {"train": corpora, "monolingual": paths[2:], "tokenized": True, "shard_words": 500}
    prepared = run_stage("prepare", settings_with(data=data), folder).path
    return lambda **more: run_stage("lm", settings_with(lm={"order": 3} | more), folder, prepare=prepared)


def total(model, history, words):
    return sum(10 ** list(model.full_scores(" ".join([*history, word]), eos=False))[-1][0] for word in words)


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"mono": [name for name in TEXTS if name.startswith("mono")]}),
        ({"monolingual": False}, {}),
        ({"per_text": True}, {name: [name] for name in TEXTS}),
        ({"per_text": True, "max_texts": 2}, {"mono_1": ["mono_1"], "train_2": ["train_2"]}),
        (
            {"per_text": True, "max_texts": 1, "groups": {"news": ["mono_1", "train_1"]}},
            {"news": ["mono_1", "train_1"], "train_2": ["train_2"]},
        ),
    ],
)
def test_each_further_model_is_a_distribution_from_its_own_texts(train, settings, expected):
    artifact = train(**settings)
    assert set(artifact.files) == {
        "lm.arpa",
        "lm.binary",
        *(f"more/{name}.{end}" for name in expected for end in ("binary", "npy")),
    }
    vocabulary = set(itertools.chain(*TEXT))
    for name, texts in expected.items():
        model = kenlm.Model(str(artifact.path / "more" / f"{name}.binary"))
        own = {word for text in texts for sentence in TEXTS[text] for word in sentence}
        assert {word for word in vocabulary if word in model} == own
        assert total(model, TEXT[0], [*vocabulary, "</s>", "unseen"]) == pytest.approx(1, abs=1e-4)


def test_the_class_model_knows_rare_words_as_unk(train):
    more = train(classes=10, class_order=4).path / "more"
    table = pq.read_table(more / "classes.parquet")

    assert set(table["word"].to_pylist()) == {word for word, n in Counter(itertools.chain(*TEXT)).items() if n > 1}
    model, names = kenlm.Model(str(more / "class.binary")), set(table["class"].to_pylist())
    assert (model.order, len(names)) == (4, 10)
    assert next(model.full_scores("<unk>"))[1] == 2
    for history in ([], ["c0", "<unk>"], ["c1", "c0", "c0"]):
        assert total(model, history, [*names, "</s>", "<unk>"]) == pytest.approx(1, abs=1e-4)


def test_a_text_of_rare_words_only_has_no_classes(tmp_path):
    artifact = train_on(tmp_path, [["a", "b"]], classes=5)
    assert pq.read_table(artifact.path / "more/classes.parquet").num_rows == 0


def test_further_binaries_are_those_that_kenlm_builds(train, monkeypatch):
    def with_arpa(job, text, order, binary, arpa=None):
        return lm_estimate.estimate(job, text, order, binary, f"{binary}.arpa")

    monkeypatch.setattr(lm, "estimate", with_arpa)
    more = train(classes=10, groups={"small": ["train_1"]}).path / "more"
    for name in ("class", "small"):
        assert_binary_is_kenlms(more / f"{name}.binary.arpa", more / f"{name}.binary")


def test_further_models_stand_beside_a_given_one(train):
    given = train(order=2).path / "lm.arpa"
    artifact = train(file=str(given), groups={"all": list(TEXTS)})
    assert (artifact.summary["order"], artifact.summary["more"]["all"]["order"]) == (2, 3)


@pytest.mark.parametrize("given", [False, True])
def test_indices_of_the_main_model_are_mapped_to_those_of_the_others(train, given):
    small = train(groups={"small": ["train_1"]}).path / "more/small.binary"
    artifact = train(classes=5, groups={"news": ["mono_2"]}, file=str(small) if given else None)
    main, news, classes = (
        LanguageModel(artifact.path / f"{name}.binary", pa.array(["w0"])) for name in ("lm", "more/news", "more/class")
    )
    words = sorted(set(itertools.chain(*(TEXTS["train_1"] if given else TEXT))))
    class_of = dict(zip(*pq.read_table(artifact.path / "more/classes.parquet").to_pydict().values(), strict=True))
    for name, model, spelt in (("news", news, words), ("class", classes, [class_of.get(w, "rare") for w in words])):
        index_of = np.load(artifact.path / "more" / f"{name}.npy")
        assert len(index_of) == len(words) + 4
        assert index_of[[0, main.begin, main.end]].tolist() == [0, model.begin, model.end]
        assert index_of[main.indices(words)].tolist() == model.indices(spelt).tolist()


def test_a_group_of_a_text_that_is_not_there_is_refused(train):
    with pytest.raises(InputError, match=r"mono_3.*train_1, train_2, mono_1, mono_2"):
        train(groups={"news": ["mono_3"]})


@pytest.mark.parametrize("groups", [{"a b": ["mono_1"]}, {"class": ["mono_1"]}, {"a": []}, {"a": ["news.en"]}])
def test_bad_groups_are_refused(groups):
    with pytest.raises(ValidationError):
        settings_with(lm={"groups": groups})
