"""A small project to run workflows on, and ways to look at what a run did."""

import json
import sys
import time
from importlib.resources import files
from typing import NamedTuple

MTPIPE = [sys.executable, "-m", "mtpipe"]
LINES = {"train": 160, "dev": 20, "test": 20}
WORKFLOW = """\
source = "tr"
target = "en"

[data]
train = [{ source = "train.tr", target = "train.en" }]
dev = { source = "dev.tr", references = ["dev.en"] }
test = { source = "test.tr", references = ["test.en"] }
shard_words = 700

[align]
model1_iterations = 2
hmm_iterations = 1

[tune]
rounds = 2
"""


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    def refused(self, *words):
        """Whether the command ended as a user's mistake should, with these words in its one line."""
        message = self.err.partition("mtpipe: ")[2]
        assert self.status == 2 and len(message.splitlines()) == 1 and "Traceback" not in self.err, self
        assert all(word in message for word in words), message
        return True


def write_project(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, count in LINES.items():
        for language in ("tr", "en"):
            lines = (files("mtpipe") / "demo" / f"{name}.{language}").read_bytes().splitlines(keepends=True)
            (folder / f"{name}.{language}").write_bytes(b"".join(lines[:count]))
    (folder / "workflow.toml").write_text(WORKFLOW)
    return folder / "workflow.toml"


def run_args(project):
    return "run", project / "workflow.toml", "--workdir", project / "work"


def report_of(workdir):
    return json.loads((workdir / "report.json").read_text(encoding="utf-8"))


def made(report):
    """The stages that the run computed."""
    return {stage for stage, entry in report["stages"].items() if not entry["reused"]}


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def either(one, other):
    """A lattice in PLF that has, at each place, one line's word, the other's, or none."""
    nodes = zip(one.split(), other.split(), strict=False)
    return repr(tuple(((first, -0.1, 1), (second, -0.7, 1), ("*EPS*", -9, 1)) for first, second in nodes))
