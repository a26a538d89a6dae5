"""An exported model is checked as it opens, needs nothing else, and answers each line as it comes."""

import json
import os
import pty
import select
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations
from pathlib import Path

import pytest

import mtpipe
from mtpipe.core.store import FORMAT
from mtpipe.model import checking
from tests.projects import MTPIPE, contents

STORED = Path(__file__).parent / "stored" / f"format-{FORMAT}"
ANSWERS = {
    line: text for line, (text, _) in json.loads((STORED / "translations.json").read_bytes())["samt"].items() if line
}
DAMAGE = {
    "missing": Path.unlink,
    "empty": lambda path: path.write_bytes(b""),
    "cut": lambda path: os.truncate(path, path.stat().st_size // 2),
    "altered": lambda path: path.write_bytes(bytes([*(data := path.read_bytes())[:-1], data[-1] ^ 1])),
}


@pytest.fixture
def model(tmp_path):
    return shutil.copytree(STORED / "model", tmp_path / "model")


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_to_any_file_is_refused(model, damage):
    for name, data in contents(model).items():
        if data or damage == "missing":
            DAMAGE[damage](model / name)
            with pytest.raises(mtpipe.InputError, match=r"is damaged .* Copy it"):
                mtpipe.Translator.load(model)
            (model / name).write_bytes(data)
    mtpipe.Translator.load(model)


@pytest.mark.parametrize("header", ["[]", "{}", '{"format": "one"}', '{"format": 1, "weights": {}, "decode": {}}'])
def test_so_is_a_changed_header(model, header):
    (model / "model.json").write_text(header)
    with pytest.raises(mtpipe.InputError, match="damaged"):
        mtpipe.Translator.load(model)


def test_the_command_names_the_file_or_asks_for_an_upgrade(model, cli):
    DAMAGE["altered"](model / "grammar/nodes.bin")
    assert cli("translate", model, os.devnull).refused("damaged", "grammar/nodes.bin")
    (model / "model.json").write_text(json.dumps({"format": FORMAT + 1}))
    assert cli("translate", model, os.devnull).refused(f"format {FORMAT + 1}", "Upgrade mtpipe")
    assert cli("translate", model / "text", os.devnull).refused("holds no model")


def test_a_work_directory_that_was_cut_short_is_refused(tmp_path):
    work = shutil.copytree(STORED / "work", tmp_path / "work")
    for path in work.rglob("nodes.bin"):
        DAMAGE["cut"](path)
    with pytest.raises(mtpipe.InputError, match="stage pack is missing or cut short"):
        mtpipe.Translator.load(work)


def test_a_large_file_is_read_again_only_after_a_change(model, tmp_path, monkeypatch):
    monkeypatch.setattr(checking, "_LARGE", 0)
    monkeypatch.setenv("MTPIPE_CACHE", str(tmp_path / "cache"))
    checking.check_export(model)
    mtpipe.export(STORED / "work", "model", tmp_path / "new")
    with monkeypatch.context() as patch:
        patch.delattr(checking, "digest_file")
        checking.check_export(model)
        checking.check_export(tmp_path / "new")
    DAMAGE["altered"](model / "lm.binary")
    with pytest.raises(ValueError, match=r"lm\.binary"):
        checking.check_export(model)


@pytest.mark.parametrize(("connect", "options"), [(os.pipe, []), (os.pipe, ["--workers=2"]), (pty.openpty, [])])
def test_each_answer_comes_before_the_next_line_and_without_dask(model, tmp_path, connect, options):
    theirs, ours = connect() if connect is os.pipe else connect()[::-1]
    command = [MTPIPE[0], "-X", "importtime", *MTPIPE[1:], "translate", model, *options]
    with (
        (tmp_path / "stderr").open("w") as stderr,
        subprocess.Popen(command, stdin=theirs, stdout=subprocess.PIPE, stderr=stderr) as process,
        os.fdopen(ours, "wb", buffering=0) as keyboard,
    ):
        for line, answer in ANSWERS.items():
            keyboard.write(f"{line}\n".encode())
            assert select.select([process.stdout], [], [], 300)[0]
            assert process.stdout.readline().decode() == f"{answer}\n"
        keyboard.write(b"\x04") if keyboard.isatty() else keyboard.close()
        assert process.wait(300) == 0
    os.close(theirs)
    imported = {line.rpartition("|")[2].strip() for line in (tmp_path / "stderr").read_text().splitlines()}
    assert "numba" in imported and not imported & {"dask", "distributed"}


@pytest.mark.parametrize("variant", ["samt", "ghkm", "phrase"])
def test_many_threads_get_what_one_does(variant):
    lines = [" ".join(words) for words in permutations(["Ali", "çay", "içti.", "Zorro", "çayı", "doktor"], 3)]
    alone, shared = (mtpipe.Translator.load(f"{STORED / 'work'}:{variant}", glossary={"doktor": "GP"}) for _ in "12")
    expected, together = alone.nbest(lines, 3), threading.Barrier(8)

    def agrees(first):
        together.wait()
        return all(shared.nbest(lines[at], 3) == expected[at] for at in range(first, len(lines), 4))

    with ThreadPoolExecutor(8) as threads:
        assert all(threads.map(agrees, range(8)))
