import os
from pathlib import Path

import pytest

import mtpipe
from tests.formats.corpus import write_awkward_project


@pytest.fixture(autouse=True)
def conversions(tmp_path, monkeypatch):
    """Keeps converted models out of the user's cache, which the kernels still use."""
    monkeypatch.setattr("mtpipe.model.imported.cache_folder", lambda: tmp_path / "cache")
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def awkward(tmp_path_factory, client):
    """A folder whose work/ has the variants hiero, samt and phrase, over words and labels that look like syntax."""
    folder = tmp_path_factory.mktemp("awkward")
    mtpipe.run(write_awkward_project(folder), folder / "work", cluster=client, until="tune")
    return folder


@pytest.fixture(scope="session")
def peers():
    if not os.environ.get("MTPIPE_PEERS"):
        pytest.skip("set MTPIPE_PEERS to a folder with the programs cdec, moses, moses2 and CreateProbingPT")
    return Path(os.environ["MTPIPE_PEERS"])
