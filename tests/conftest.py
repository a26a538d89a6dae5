from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=60, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real corpora and oracles beside the checkout."""
    folder = Path(__file__).parents[2] / "shared"
    if not (folder / "bench").is_dir():
        pytest.skip("needs the corpora and oracles in ../shared, which are not part of the repository")
    return folder
