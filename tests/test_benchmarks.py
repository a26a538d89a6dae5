"""The benchmarks run, on a small project and with no peers."""

import json
from contextlib import nullcontext
from xml.etree import ElementTree

import pytest

import mtpipe
from benchmarks.__main__ import app
from benchmarks.corpus import renamed_copies
from tests.projects import write_project


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_project(tmp_path_factory.mktemp("benchmarks")).parent


@pytest.fixture
def benchmark(folder, client, monkeypatch, capsys):
    """Runs one, with its workflows on the shared cluster, and returns its rows."""
    run = mtpipe.run
    monkeypatch.setattr(mtpipe, "run", lambda *given, **more: run(*given, **more | {"cluster": client}))
    monkeypatch.setattr("benchmarks.corpus.connect", lambda profile: nullcontext(client))

    def rows(name, *options):
        arguments = [
            name,
            folder / "workflow.toml",
            "--scratch",
            folder / "scratch",
            "--set",
            "tune.rounds=1",
            *options,
        ]
        app(list(map(str, arguments)), exit_on_error=False, result_action="return_value")
        return [line.split(" | ") for line in capsys.readouterr().out.splitlines()]

    return rows


@pytest.mark.parametrize(
    "command, rows",
    [("grammar --kind samt --every 2", 1), ("align", 1), ("length --words 20", 5), ("workers --stages extract", 1)],
)
def test_each_row_has_a_time(benchmark, command, rows):
    found = benchmark(*command.split())
    assert len(found) == rows and all(row[1].startswith("mtpipe ") and row[1].endswith(" s") for row in found)


def test_decoding_gives_curves_to_plot(benchmark, tmp_path):
    assert len(benchmark("decode", "--sentences", "3", "--curves", tmp_path / "curves.json")) == 2
    assert set(json.loads((tmp_path / "curves.json").read_text())["curves"]) == {"multi-pass", "single-pass"}
    app(["plot", str(tmp_path / "curves.json"), "--output", str(tmp_path / "plot.svg")], result_action="return_value")
    assert len(ElementTree.parse(tmp_path / "plot.svg").findall(".//{*}polyline")) == 2


def test_copies_share_no_word_and_keep_their_trees():
    first, second = renamed_copies(["a cat"], 2)
    assert not set(first.split()) & set(second.split())
    assert list(renamed_copies(["(NP (DT a) (NN cat))"], 2, trees=True)) == [
        "(NP (DT {}) (NN {}))".format(*copy.split()) for copy in (first, second)
    ]
