"""Workflow files as people save and type them."""

import os

import pytest

from mtpipe.core.errors import InputError
from mtpipe.core.settings.loading import load_workflow

CLEAN = 'source = "ur"\ntarget = "en"\n[data]\ntrain = [{ source = "a.ur", target = "a.en" }]\n'


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides, encoding="utf-8"):
        (tmp_path / "workflow.toml").write_bytes(text.encode(encoding))
        return load_workflow(tmp_path / "workflow.toml", overrides).systems["main"]

    return load


@pytest.mark.parametrize("end", ["\r\n", "\r", " # é\n"])
def test_line_ends_comments_and_a_byte_order_mark_change_nothing(load, end):
    assert load(CLEAN.replace("\n", end), encoding="utf-8-sig") == load(CLEAN)


def test_other_names_of_a_language_get_its_rules(load):
    assert load(CLEAN, "source=Urdu", "target=eng") == load(CLEAN)
    assert [load(CLEAN, f"source={code}").source for code in ("urd_Arab", "pt-BR", "tur")] == [
        "ur_Arab",
        "pt-BR",
        "tur",
    ]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"ur"', '"ur."', "source = 'ur.': give a language code"),
        ('"ur"', '"\uff55\uff52"', "give a language code"),
        ('"ur"', "“ur”", "line 1.*Retype the left double quotation mark"),
        ('= "ur"', '=\xa0"ur"', "line 1.*Retype the no-break space"),
        ("a.ur", r"C:\Users\a.ur", "line 4.*'single quotes'"),
        ("a.ur", r"a\u0000", "rename the file"),
        ('"ur"', "9" * 5000, "not valid TOML"),
        ('"ur"', "[" * 100_000, "nested too deep"),
        ("[data]", "[" + "a." * 100_000 + "a]", "nested too deep"),
        ("[data]", "#" * 5_000_000, "over 4 MB"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_a_mistake_is_refused_with_its_remedy(load, old, new, message):
    with pytest.raises(InputError, match=message):
        load(CLEAN.replace(old, new))


def test_a_corpus_cannot_be_a_pipe(load, tmp_path):
    os.mkfifo(tmp_path / "a.ur")
    with pytest.raises(InputError, match="this is a pipe"):
        load(CLEAN)
