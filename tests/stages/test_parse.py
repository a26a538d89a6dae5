import sys

import pyarrow as pa
import pytest
from pydantic import ValidationError

from mtpipe.core.errors import InputError
from mtpipe.core.files import shard_name, shards_in
from mtpipe.core.settings.base import InputPath
from mtpipe.core.settings.parse import Parse
from mtpipe.syntax.parser import Parser
from mtpipe.syntax.penn import read_trees, write_trees
from mtpipe.syntax.training import train_parser
from mtpipe.syntax.trees import Trees
from tests.prepared import settings_with, write_prepared
from tests.stage_runner import run_stage

TEXT = [line.split() for line in ("cats nap .", "the dog ( a pug ) barked", "cats nap .", "water", "he left")]

# Flat trees, except for the sentences that tell it to misbehave.
FICKLE_PARSER = """
import os, sys, time
for line in sys.stdin:
    words = line.split()
    if "crash" in words: os._exit(3)
    if "quit" in words: break
    if "hang" in words: time.sleep(100)
    if "lose" in words: continue
    if "chatter" in words: sys.stdout.buffer.write(b"a stray line \\xff\\n")
    if "alter" in words: words[0] = "other"
    tree = "(())" if "fail" in words else "( (S %s) )" % " ".join(f"(W {word})" for word in words)
    sys.stdout.buffer.write(tree.encode() + b"\\n")
    if "flush" in sys.argv: sys.stdout.buffer.flush()
"""


def python(code, *arguments):
    return [sys.executable, "-IS", "-c", code, *arguments]


def parsed(folder, text=TEXT, shard_pairs=3, own=None, **sections):
    prepared = write_prepared(folder / "prepare", [["x"]] * len(text), text, shard_pairs=shard_pairs)
    if own:
        read_trees(own)[0].write(prepared / "trees" / shard_name(1))
    artifact = run_stage("parse", settings_with(**sections), folder, prepare=prepared)
    trees = Trees.from_arrow(pa.concat_tables(Trees.read(path).to_arrow() for path in shards_in(artifact.path)))
    return write_trees(trees, pa.array(text)), artifact.summary


def test_english_is_parsed_whatever_the_shards(tmp_path):
    trees, summary = parsed(tmp_path / "a")
    assert trees == Parser.load().bracket(TEXT) == parsed(tmp_path / "b", shard_pairs=1)[0]
    assert summary == {"sentences": 5, "given": 0, "parsed": 5, "failed_trees": 0, "failed_lines": []}


def test_the_users_trees_win_for_their_corpus(tmp_path):
    trees, summary = parsed(tmp_path, own=["(MINE water)", "(())"])
    assert trees == [*Parser.load().bracket(TEXT[:3]), "(ROOT (MINE water))", ""]
    assert summary == {"sentences": 5, "given": 1, "parsed": 3, "failed_trees": 1, "failed_lines": [4]}


@pytest.mark.parametrize("sections", [{"grammar": {"kind": "hiero"}}, {"target": "de", "grammar": {"kind": "samt"}}])
def test_without_a_need_or_a_parser_only_given_trees_pass(tmp_path, sections, caplog):
    trees, summary = parsed(tmp_path, own=["(MINE water)", "(())"], **sections)
    assert trees == ["", "", "", "(ROOT (MINE water))", ""]
    assert (summary["parsed"], summary["failed_trees"]) == (0, 1)
    assert ("no parser for 'de'" in caplog.text) == ("target" in sections)


def test_ones_own_model_is_used_and_reloaded_when_it_changes(tmp_path):
    for tag in ("OLD", "NEW"):
        (tmp_path / "bank").write_text(f"({tag} a)")
        train_parser([tmp_path / "bank"], tmp_path / "model", epochs=1)
        trees, _ = parsed(tmp_path / tag, target="de", parse={"model": str(tmp_path / "model")})
        assert trees[3] == f"(ROOT ({tag} water))"


def assert_only_these_fail(folder, faults, *arguments, **settings):
    text = [[f"w{line}", faults.get(line, "(;$x)")] for line in range(30)]
    trees, summary = parsed(folder, text, 20, parse={"command": python(FICKLE_PARSER, *arguments)} | settings)
    bad = [line for line, fault in faults.items() if fault != "chatter"]
    words = [word.replace("(;$x)", "-LRB-;$x-RRB-") for _, word in text]
    assert trees == ["" if n in bad else f"(ROOT (S (W w{n}) (W {words[n]})))" for n in range(30)]
    assert (summary["failed_trees"], summary["failed_lines"], summary["parsed"]) == (len(bad), bad, 30 - len(bad))


@pytest.mark.parametrize("buffering", ["flush", "hold"])
def test_a_commands_faults_cost_only_their_sentences(tmp_path, buffering):
    faults = {0: "crash", 3: "lose", 4: "chatter", 7: "fail", 11: "crash", 12: "alter", 19: "lose", 23: "quit"}
    assert_only_these_fail(tmp_path, faults, buffering)


def test_a_hang_costs_only_its_sentence(tmp_path):
    assert_only_these_fail(tmp_path, {5: "hang"}, "flush", timeout=1)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["no such parser -x"], "cannot start 'no such parser -x'"),
        (python("import sys; sys.exit('no grammar')"), "status 1, and said 'no grammar'"),
        (python("import sys; print(sys.stdin.read())"), "wrote 'w0'"),
        (python("import time; time.sleep(100)"), "parse.timeout"),
    ],
)
def test_a_useless_command_is_the_users_mistake(tmp_path, command, message):
    timeout = 0.05 if "timeout" in message else 60
    with pytest.raises(InputError, match=message):
        parsed(tmp_path, [[f"w{n}"] for n in range(40)], 40, parse={"command": command, "timeout": timeout})


def test_so_it_is_on_a_tiny_corpus(tmp_path):
    with pytest.raises(InputError, match="no tree at all"):
        parsed(tmp_path, parse={"command": python("")})


def test_settings(tmp_path):
    assert [Parse().available(code) for code in ("en", "en-GB", "EN_us", "de", "enm")] == [True] * 3 + [False] * 2
    assert Parse(command=["p"]).available("de") and Parse(model="m").available("de")
    for wrong in ({"command": "java -jar p.jar"}, {"command": ["p"], "model": "m"}):
        with pytest.raises(ValidationError):
            Parse(**wrong)
    (tmp_path / "p.jar").touch()
    command = Parse.model_validate({"command": ["java", "p.jar", "0.5"]}, context={"root": str(tmp_path)}).command
    assert command == ("java", str(tmp_path / "p.jar"), "0.5") and isinstance(command[1], InputPath)
