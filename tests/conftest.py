import shutil
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.projects import Outcome, write_project

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
# A shell ignores SIGINT in a background job, and the runs that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and oracles beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "bench").is_dir():
        pytest.skip("needs the corpora and oracles in ../shared, which are not part of the repository")
    return folder


@pytest.fixture(scope="session")
def client():
    """One local cluster of two workers, for all the tests that run workflows."""
    from mtpipe.workflow.cluster import Profile, connect

    with connect(Profile(workers=2)) as client:
        yield client


@pytest.fixture
def cli(client, capsys):
    """Runs a command in this process. One that runs a workflow does so on the shared cluster."""
    from mtpipe.cli.main import execute

    def command(name, *arguments):
        cluster = ["--cluster", client.scheduler.address] if name in ("run", "train", "demo", "compare") else []
        capsys.readouterr()
        status = execute([name, *map(str, arguments), *([] if "--cluster" in arguments else cluster)])
        return Outcome(status, *capsys.readouterr())

    return command


@pytest.fixture(scope="session")
def _trained(tmp_path_factory, client):
    import mtpipe

    folder = tmp_path_factory.mktemp("trained") / "project"
    mtpipe.run(write_project(folder), folder / "work", cluster=client)
    shutil.copytree(folder, folder.with_name("original"), symlinks=True)
    return folder


@pytest.fixture
def project(_trained):
    """A folder with a slice of the demo corpus, workflow.toml and, in work/, a finished run. A test may change it."""
    yield _trained
    shutil.rmtree(_trained)
    shutil.copytree(_trained.with_name("original"), _trained, symlinks=True)
