"""Profiles for the tests, and ways to look at a grid's processes."""

import json
from contextlib import suppress

import psutil
import tomli_w

from mtpipe.stages.graph import NAMES
from tests.projects import contents


def write_profile(folder, kind="slurm", **keys):
    keys |= {} if kind == "local" else {"interface": "lo"}
    (folder / "profile.toml").write_text(tomli_w.dumps({"kind": kind} | keys))
    return folder / "profile.toml"


def record_of(workdir):
    """Empty until the run has a cluster."""
    return next((json.loads(path.read_text()) for path in workdir.glob("cluster/*/cluster.json")), {})


def processes_of(workdir):
    """The jobs whose command lines name the run's folder, and all that they have started."""
    (name,), found = {path.parent.name for path in workdir.glob("cluster/*/cluster.json")}, set()
    for process in psutil.process_iter(["cmdline"]):
        with suppress(psutil.NoSuchProcess):
            if any(name in word for word in process.info["cmdline"] or ()):
                found |= {process, *process.children(recursive=True)}
    return found


def alive(processes):
    def runs(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(runs, processes))


def assert_same_results(workdir, other):
    for stage in NAMES[1:]:  # prepare notes where its input files are
        one, two = (contents(folder / "latest" / stage) for folder in (workdir, other))
        del one["_manifest.json"], two["_manifest.json"]  # it has the times
        assert one and one == two, stage
