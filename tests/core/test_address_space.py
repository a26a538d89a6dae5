import json
import subprocess
import sys
from pathlib import Path

from mtpipe import Translator
from mtpipe.cli.main import execute

MODEL = Path(__file__).parents[1] / "stored" / "format-1" / "model"


def test_translating_fits_under_a_limit_on_address_space_and_gives_the_same():
    sentences = list(json.loads((MODEL.parent / "translations.json").read_text())["samt"])
    expected = Translator.load(MODEL).translate(sentences)  # first, so that compiling is not limited
    command = ["sh", "-c", 'ulimit -v 1500000; exec "$@"', "sh", sys.executable, "-m", "mtpipe", "translate", MODEL]
    done = subprocess.run(command, input="\n".join(sentences), capture_output=True, encoding="utf-8")
    assert done.stdout.splitlines() == expected, done.stderr


def test_running_out_of_memory_is_one_line(monkeypatch, capsys):
    monkeypatch.setattr(Translator, "load", lambda *_, **__: bytearray(1 << 62))
    assert execute(["translate", str(MODEL)]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("mtpipe: Out of memory")
