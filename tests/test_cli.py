"""Help, completion, and mistakes in arguments."""

import re
import shlex
import shutil
import subprocess
import sys

import pytest

import mtpipe
from mtpipe.cli.examples import EXAMPLES
from mtpipe.cli.main import app, execute
from tests.projects import MTPIPE, Outcome


def commands(parent=app, chain=()):
    yield " ".join(chain)
    for name in parent:
        if not name.startswith("-"):
            yield from commands(parent[name], (*chain, name))


@pytest.fixture
def cli(capsys):
    return lambda *arguments: Outcome(execute(arguments), *capsys.readouterr())


def test_every_command_has_examples():
    assert set(commands()) == set(EXAMPLES)


@pytest.mark.parametrize("name", EXAMPLES)
def test_the_help_shows_examples_that_parse(name, cli, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    shown = [line.rstrip() for line in cli(*name.split(), "--help").out.partition("Examples:")[2].splitlines()]
    assert shown[1:] == EXAMPLES[name]
    for line in EXAMPLES[name]:
        calls = re.findall(r"\bmtpipe ([^|>)]*)", line)
        assert any(call.startswith(name) for call in calls)
        for call in calls:
            app.parse_args(shlex.split(call), exit_on_error=False, print_error=False)


def test_a_path_arrives_as_it_was_typed():
    _, bound, _ = app.parse_args(
        ["train", "s3://a/b", "none", "--source-lang=ur", "--workdir=7", "--dev", "a//b", "c/"]
    )
    assert (bound.args, bound.kwargs["workdir"], bound.kwargs["dev"]) == (("s3://a/b", "none"), "7", ["a//b", "c/"])


def test_a_typo_gets_a_suggestion_and_the_way_to_help(cli):
    assert cli("tranlsate", "model").refused('"translate"', "mtpipe --help")
    assert cli("translate", "model", "--nbets", "2").refused("--nbest", "mtpipe translate --help")
    assert cli("explain", "model", "Bu", "kitap", "yeni").refused("too many arguments: kitap yeni", "quotes")
    assert cli("translate", "model", "Bu kitap yeni.").refused("echo SENTENCE | mtpipe translate model")
    assert cli("data", "get").refused("mtpipe data get --help")


def test_help_imports_nothing_heavy():
    done = subprocess.run([sys.executable, "-X", "importtime", *MTPIPE[1:], "--help"], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "cyclopts" in imported and not imported & {"numpy", "pyarrow", "numba", "dask", "fsspec"}


def test_every_public_name_is_there():
    names = [name for name in dir(mtpipe) if not name.startswith("_")]
    assert "Translator" in names and all(getattr(mtpipe, name) for name in names)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_a_shell_accepts_its_completion(shell, cli):
    script = cli("completion", shell).out
    assert "train-parser" in script and "source-lang" in script
    if not shutil.which(shell):
        pytest.skip(f"needs {shell}")
    subprocess.run([shell, "-n"], input=script, text=True, check=True)


def test_bash_completes_commands_options_files_stages_and_settings(cli, tmp_path):
    (tmp_path / "urdu").mkdir()
    expected = {
        "transl": "translate",
        "translate urdu --nb": "--nbest",
        "translate ur": "urdu",
        "train a b --workdir ur": "urdu",
        "export urdu al": "alignments",
        "run a --until agg": "aggregate",
        "run a --set lm.ord": "lm.order",
    }
    script = cli("completion", "bash").out + f'mtpipe() {{ {shlex.join(MTPIPE)} "$@"; }}\n'
    for typed in expected:
        script += f"COMP_LINE='mtpipe {typed}' COMP_WORDS=(mtpipe {typed}) COMP_CWORD={len(typed.split())}\n"
        script += 'COMP_POINT=${#COMP_LINE} COMPREPLY=(); _mtpipe; echo "${COMPREPLY[@]}"\n'
    done = subprocess.run(["bash"], input=script, cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == list(expected.values())
