import pytest

from mtpipe.core.errors import InputError
from mtpipe.text.holdout import HELD_OUT, hold_out
from mtpipe.text.reading import read_lines


def held(folder, source, target, encoding="utf-8"):
    for name, lines in (("mine.fr", source), ("mine.en", target)):
        (folder / name).write_text("".join(f"{line}\n" for line in lines), encoding)
    paths = hold_out(str(folder / "mine.fr"), str(folder / "mine.en"), folder / "sets", encoding)
    return {name: list(read_lines(path, encoding)) for name, path in paths.items()}


def test_sets_are_apart_from_training_and_lines_keep_their_numbers(tmp_path):
    source = [f"été {n}." for n in range(2000)] + [f"Été  {n} ." for n in range(0, 2000, 2)]
    source += [f"vide {n}" for n in range(500)] + [f"long {n} " * 50 for n in range(100)]
    target = ["" if line.startswith("vide") else f"of {line}" for line in source]
    files = held(tmp_path, source, target, "cp1252")
    assert files == held(tmp_path, source, target)

    def keys(lines):
        return {line.lower().replace(" ", "") for line in lines}

    dev, test, train = (keys(files[f"{name}.source"]) for name in ("dev", "test", "train"))
    assert not dev & test and not (dev | test) & train
    for name in ("dev", "test"):
        assert 90 <= len(files[f"{name}.source"]) <= 180
        assert files[f"{name}.target"] == [f"of {line}" for line in files[f"{name}.source"]]
        assert all(line.startswith("été") for line in files[f"{name}.source"])
    assert files["train.source"].count(HELD_OUT) <= 360
    assert all(kept in (line, HELD_OUT) for kept, line in zip(files["train.target"], target, strict=True))


def test_sets_stop_at_a_thousand(tmp_path):
    lines = [f"word {n}" for n in range(25_000)]
    files = held(tmp_path, lines, lines)
    assert len(files["dev.source"]) == len(files["test.target"]) == 1000


@pytest.mark.parametrize("lines", [[f"a {n}" for n in range(19)], ["a", "b", "c"] * 100])
def test_a_tiny_or_repetitive_corpus_spares_nothing(tmp_path, lines):
    assert held(tmp_path, lines, lines) == {"train.source": lines, "train.target": lines}


def test_errors_name_the_users_files(tmp_path):
    with pytest.raises(InputError, match=r"mine\.fr and .*mine\.en have 2 and 1 lines"):
        held(tmp_path, ["a", "b"], ["a"])
    with pytest.raises(InputError, match=r"mine\.en are empty"):
        held(tmp_path, [], [])
