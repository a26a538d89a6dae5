"""Comparing a run with the undisturbed one of the `project` fixture."""

from mtpipe.core.files import digest_file
from mtpipe.core.workdir import System
from mtpipe.stages.graph import NAMES


def results(workdir, stages=NAMES):
    """The hash of each file of each stage, as it is stored now."""
    artifacts = {stage: System.open(workdir).artifact(stage) for stage in stages}
    paths = {(stage, name): one.path / name for stage, one in artifacts.items() for name in one.files}
    return {key: digest_file(path) for key, path in paths.items()}
