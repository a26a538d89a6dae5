import os
import random
import subprocess
from pathlib import Path

import kenlm
import numpy as np
import pyarrow as pa
import pytest

from mtpipe.core.errors import InputError
from mtpipe.core.jit import bare_kernel
from mtpipe.lm.bridge import build_binary, is_binary, spell
from mtpipe.lm.model import LanguageModel
from mtpipe.lm.state import STATE, join, start
from tests.toy import random_arpa

WORDS = list("abcd")


@bare_kernel
def score_in_order(lm, indices, joins, states):
    total = 0.0
    for position, word in enumerate(indices):
        total += start(lm, states[position], word)
    for left, right in joins:
        total += join(lm, states[left], states[right])
    return total


def check_every_order(path, chance):
    model, reference = LanguageModel(path, pa.array(WORDS)), kenlm.Model(str(path))
    for _ in range(150):
        sentence = ["d", *chance.choices(WORDS, [5, 5, 5, 1], k=chance.randint(1, 12))]  # "d" is unknown, and closes it
        starts, joins = list(range(len(sentence))), []
        while len(starts) > 1:
            at = chance.randrange(1, len(starts))
            joins.append((starts[at - 1], starts.pop(at)))
        indices, states = model.indices(sentence).astype(np.int64), np.zeros(len(sentence), STATE)
        found = score_in_order(model.scorer(), indices, np.array(joins), states)
        assert found == pytest.approx(reference.score(" ".join(sentence), bos=False, eos=False), abs=1e-4)


@pytest.mark.parametrize("order", range(2, 7))
def test_a_sentence_gets_kenlms_score_in_any_order(order, tmp_path):
    chance = random.Random(order)
    random_arpa(tmp_path / "lm.arpa", WORDS, order, chance)
    build_binary(tmp_path / "lm.arpa", tmp_path / "lm.binary")
    assert is_binary(tmp_path / "lm.binary") and not is_binary(tmp_path / "lm.arpa")
    check_every_order(tmp_path / "lm.binary", chance)


@pytest.mark.parametrize("options", ["trie", "-q 8 trie", "-a 64 trie", "-a 64 -q 8 trie", "-r LOWER probing"])
def test_every_kind_of_kenlm_binary(options, tmp_path):
    program = Path(os.environ.get("MTPIPE_PEERS", "none"), "build_binary")
    if not program.exists():
        pytest.skip("needs KenLM's build_binary in the folder that MTPIPE_PEERS names")
    chance = random.Random(0)
    for order in (2, 3):
        random_arpa(tmp_path / f"{order}.arpa", WORDS, order, random.Random(0))
    unigrams = "".join(f"{-chance.random()}\t{word}\n" for word in ["<unk>", "<s>", "</s>", *WORDS[:-1]])
    (tmp_path / "1.arpa").write_text(f"\\data\\\nngram 1=6\n\n\\1-grams:\n{unigrams}\n\\end\\\n")
    arguments = [option.replace("LOWER", "1.arpa 2.arpa") for option in options.split()]
    subprocess.run([program, *arguments, "3.arpa", "lm.binary"], cwd=tmp_path, check=True, capture_output=True)
    check_every_order(tmp_path / "lm.binary", chance)


def test_words_that_look_like_the_models_symbols_stay_distinct_words():
    spelled = spell(pa.array(["<s>", "\\<s>", "</s>", "<unk>", "<b>"])).to_pylist()
    assert spelled == ["\\<s>", "\\\\<s>", "\\</s>", "\\<unk>", "<b>"]


def test_a_file_that_is_no_model_is_refused(tmp_path):
    (tmp_path / "notes.txt").write_text("not a model\n")
    with pytest.raises(InputError, match=r"notes\.txt: KenLM cannot read"):
        build_binary(tmp_path / "notes.txt", tmp_path / "lm.binary")
