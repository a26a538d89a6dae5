"""Gives huge input to the readers of the commands, in a process that may grow by less than the size of that input.

Its argument is a folder with a small trained system.
"""

import gzip
import io
import os
import resource
import sys
from contextlib import redirect_stderr
from pathlib import Path

import pytest

from mtpipe import Translator
from mtpipe.cli.main import execute
from mtpipe.core.errors import InputError
from mtpipe.core.settings.workflow import Settings
from tests.projects import Outcome
from tests.stage_runner import run_stage

ROOM = 80 << 20


def write_huge(name, unit, start=b""):
    """100 MB, once it is unpacked."""
    Path(name).write_bytes(gzip.compress(start) + gzip.compress(unit * (1_000_000 // len(unit))) * 100)


def command(line):
    with redirect_stderr(io.StringIO()) as messages:
        return Outcome(execute(line.split()), "", messages.getvalue())


def prepare(**files):
    data = {"train": [{"source": "fr", "target": "en", **files}]}
    run_stage("prepare", Settings.model_validate({"source": "fr", "target": "en", "data": data}), Path())


def main():
    os.chdir(sys.argv[1])
    write_huge("line.gz", b"a ")
    write_huge("open.gz", b" (NN %s)\n" % (b"a" * 90), b"(S\n")
    write_huge("open.csv.gz", b"a" * 99 + b"\n", b'"')
    with Path("line").open("wb") as file:
        file.write(b"a" * 2_000_000)
        file.truncate(100_000_000)
    Path("deep").write_text("(A " * 100_000 + "a" + ")" * 100_000)
    Path("deep.plf").write_text("(" * 100_000 + ")" * 100_000)

    translator = Translator.load("work")  # once, since a model is not what is being measured
    Translator.load = lambda *_, **__: translator
    assert all(command(line).status == 0 for line in ("translate work fr", "parse en", "score en en"))
    command("explain pair fr trees links")
    command("automata best deep.plf")
    prepare(trees="trees")
    limit = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + ROOM
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))

    readers = ["translate work {}", "translate work {} --input plf", "parse {}", "score {} en", "automata best {}"]
    for line in readers:
        for name in ("line", "line.gz", "-"):
            with Path("line").open() as sys.stdin:
                assert command(line.format(name)).refused("line 1", "1,000,000 characters")
    for line, words in {
        "translate work deep.plf": "brackets",
        "explain pair fr deep links": "1000 deep",
        "explain pair fr open.gz links": "does not end",
        "score open.csv.gz#1 en": "not CSV",
    }.items():
        assert command(line).refused("line 1", words)
    keys = ("source", "target", "alignments", "trees", "supertags", "entities")
    for key, name in [*((key, "line.gz") for key in keys), ("trees", "open.gz"), ("trees", "deep")]:
        with pytest.raises(InputError, match=f"{name}, line 1: "):
            prepare(**{key: name})


if __name__ == "__main__":
    main()
